"""Time imvc's methods beside iMML's and mvlearn's, in one run, on the same masks and threads.

    python benchmarks/peers.py
    python benchmarks/peers.py daimc pimvc --data buaa,msrc --cases 1
    python benchmarks/peers.py auto --clock wall --threads 2

Both sides start from dense arrays with NaN rows, after a warm-up, and end with labels. Our time is
the whole fit on the raw values. The peer's leaves out the start of Octave and its preparation:
empty cells filled, a field set's counts normalised for depth and logged, and its scaling, which on
the suite is the better of two by the true labels. Each method has six sets of a size at which its
peer takes from a fraction of a second to half a minute.
"""

import argparse
import os
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import process_executor
from markdown_tables import show
from peer_models import standard_scaling
from scipy.stats import gmean
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import minmax_scale, normalize

import imvc
from imvc.distributed.pools import as_finished
from imvc.evaluation.scores import accuracy

DATA = Path(os.environ.get("IMVC_DATA", "")).absolute()
COLLECTIONS = ("suite", "field")
WARM = set()  # What this worker process has already run once.
# A peer's imports would count as a leak, and each fit would then pay for a new worker.
process_executor._MAX_MEMORY_LEAK_SIZE = 4e9

LARGE = "reuters,leaves100,handwritten,bdgp,citeseer,scene15"
MIDDLE = "sources416,prokaryotic,cub,snare_cellmix,reuters,patchseq_m1"
DENSE = "msrc,tcga_brca348,prokaryotic,cub,snare_cellmix,patchseq_m1"
SMALL = "nci60,tcga_acc,buaa,tara_oceans,cll,breast"
SMALLEST = "nutrimouse,nci60,tcga_acc,buaa,covid,tara_oceans"
EXACT_KERNELS = {"gaussian-kernel.rank": "full"}


class Pair(NamedTuple):
    """A method, its peer, and the settings that switch off our approximations, if it has any.

    `settings` replace our defaults, for a comparison at more like accuracy.
    """

    method: str
    peer: str
    sets: str
    exact: dict | None = None
    engine: str | None = None
    settings: dict | None = None


PAIRS = {
    "nemo": Pair("nemo", "imml.cluster:NEMO", LARGE, {"scaling": "normalize"}),
    "ee-imvc": Pair("ee-imvc", "imml.cluster:EEIMVC", LARGE, EXACT_KERNELS),
    "lf-imvc": Pair("lf-imvc", "imml.cluster:LFIMVC", LARGE, EXACT_KERNELS),
    "opimc": Pair("opimc", "imml.cluster:OPIMC", LARGE),
    "daimc": Pair("daimc", "imml.cluster:DAIMC", SMALL),
    "pimvc": Pair(
        "pimvc", "imml.cluster:PIMVC", "tcga_gbm,bbcsport,cub,snare_cellmix,bdgp,scene15"
    ),
    "simc-adc": Pair("simc-adc", "imml.cluster:SIMCADC", MIDDLE),
    "imsr": Pair("imsr", "imml.cluster:IMSR", DENSE, {"pca.n_components": 10**6}),
    "mlmf": Pair("mlmf", "imml.cluster:MLMF", DENSE, engine="octave"),
    "mlmf-python": Pair("mlmf", "imml.cluster:MLMF", DENSE, engine="python"),
    "os-lf-imvc": Pair("os-lf-imvc", "imml.cluster:OSLFIMVC", MIDDLE, EXACT_KERNELS, "octave"),
    "mkkm-ik": Pair(
        "mkkm-ik",
        "imml.cluster:MKKMIK",
        "msrc,breast,tcga_brca348,dermatology,sources416,prokaryotic",
        EXACT_KERNELS,
        "octave",
    ),
    "omvc": Pair("omvc", "imml.cluster:OMVC", SMALL, engine="octave"),
    "imsc-agl": Pair("imsc-agl", "imml.cluster:IMSCAGL", SMALLEST, engine="octave"),
    "sumo": Pair(
        "sumo",
        "imml.cluster:SUMO",
        "nutrimouse,nci60,scmt,buaa,covid,tara_oceans",
        {"n_runs": 60, "max_iter": 500},
    ),
    "mrgcn": Pair("mrgcn", "peer_models:Mrgcn", SMALL, {"epochs": 100}),
}
ON_REQUEST = {
    "mrgcn-short": PAIRS["mrgcn"]._replace(exact=None, settings={"epochs": 30}),
    "opimc-short": PAIRS["opimc"]._replace(settings={"init": "paper", "max_iter": 3}),
    "sumo-plain": PAIRS["sumo"]._replace(exact=None, settings={"scaling": "normalize"}),
    "monet": Pair("monet", "peer_models:Monet", SMALLEST),
    "integrao": Pair("integrao", "peer_models:Integrao", SMALLEST, {"epochs": 1000}),
    "auto": Pair("auto", "imml.cluster:NEMO", "handwritten,bdgp,citeseer,scene15"),
    "mofa": Pair("mofa", "peer_models:Mofa", SMALL),
    "cotrain": Pair("cotrain", "mvlearn.cluster:MultiviewSpectralClustering", "handwritten"),
    "coreg-pairwise": Pair(
        "coreg-pairwise", "mvlearn.cluster:MultiviewCoRegSpectralClustering", "handwritten"
    ),
}


class Task(NamedTuple):
    name: str
    pair: Pair
    dataset: str
    case: int
    side: str


class Timing(NamedTuple):
    accuracy: float = np.nan
    seconds: float = np.nan
    problem: str = ""


def non_negative_scaling(rows):
    scaled = standard_scaling(rows)
    return scaled if scaled.min() >= 0 else normalize(minmax_scale(rows))


SCALINGS = {
    "l2": normalize,
    "std": standard_scaling,
    "non-negative": non_negative_scaling,
    "raw": np.asarray,
}
# For sets without a recorded scaling. iMML's MLMF returns NaN on signed values.
USUAL_SCALING = {"mlmf": "non-negative"}


@cache
def recorded():
    """The peers' recorded results, by method and data set. `auto` stands beside NEMO."""
    table = pd.read_csv(DATA / "peers.csv")
    beside_auto = table[table["method"] == "nemo"].assign(method="auto")
    return pd.concat([table, beside_auto]).set_index(["method", "dataset"]).sort_index()


def open_set(name):
    return np.load(next(p for c in COLLECTIONS if (p := DATA / c / f"{name}.npz").exists()))


def load_case(name, case, complete=False):
    with open_set(name) as stored:
        mask, order = stored["masks"][case], stored["orders"][case]
        views = [stored[f"view_{v}"].astype(float) for v in range(mask.shape[1])]
        return hidden(views, mask | complete, order), stored["labels"][order]


def hidden(views, mask, order=slice(None)):
    return [np.where(mask[:, [v]], view, np.nan)[order] for v, view in enumerate(views)]


def prepare_for_peer(views, dataset, scaling):
    """In place, do to the observed rows what an analyst would do before calling the peer."""
    with open_set(dataset) as stored:
        value_types = stored.get("value_types", [""] * len(views))
    for view, value_type in zip(views, value_types, strict=True):
        observed = ~np.isnan(view).all(axis=1)
        rows = SimpleImputer(keep_empty_features=True).fit_transform(view[observed])
        if "counts" in value_type:
            rows = np.log1p(normalize(rows, "l1") * np.median(rows.sum(axis=1)))
        view[observed] = SCALINGS[scaling](rows)


def cpu_seconds():
    """The CPU time of this process and of its descendants, such as Octave, living or not."""
    me = psutil.Process()
    total = time.process_time() + sum(me.cpu_times()[2:4])
    for child in me.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


@contextmanager
def stopped_after(seconds, clock):
    """End this worker process, and Octave with it, if the block takes too long."""
    finished, start = threading.Event(), clock()

    def watch():
        while not finished.wait(1):
            if clock() - start > seconds:
                for child in psutil.Process().children(recursive=True):
                    child.kill()
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def build(task, n_clusters):
    pair = task.pair
    if task.side == "peer":
        engine = {"engine": pair.engine} if pair.engine else {}
        return resolve_name(pair.peer)(n_clusters=n_clusters, random_state=task.case, **engine)
    settings = pair.exact if task.side == "exact" else pair.settings or {}
    return imvc.make(pair.method, n_clusters, random_state=task.case, **settings)


def warm_up(task, complete):
    views, mask, _ = imvc.make_blobs((20, 20, 20))
    model = build(task, 3)
    if hasattr(model, "n_epochs"):
        model.n_epochs = 2
    # Some peers fail on these values, and have loaded their code by then.
    with suppress(Exception):
        model.fit_predict(hidden(views, mask | complete))


def time_fit(args, task):
    warnings.simplefilter("ignore")
    os.chdir(tempfile.gettempdir())  # Octave dumps its workspace where it is stopped.
    pair, is_peer = task.pair, task.side == "peer"
    complete, with_octave = pair.peer.startswith("mvlearn"), is_peer and pair.engine == "octave"
    # Listing the child processes takes milliseconds, which would swamp a quick fit.
    cpu_clock = cpu_seconds if with_octave else time.process_time
    clock = cpu_clock if args.clock == "cpu" else time.perf_counter
    try:
        if not with_octave and (pair.method, is_peer) not in WARM:
            warm_up(task, complete)
            WARM.add((pair.method, is_peer))
        views, truth = load_case(task.dataset, task.case, complete)
        if is_peer:
            usual = USUAL_SCALING.get(pair.method, "std")
            scaling = recorded()["scaling"].get((pair.method, task.dataset), usual)
            prepare_for_peer(views, task.dataset, scaling)
        model = build(task, len(set(truth)))
        with stopped_after(args.timeout, clock):
            start = clock()
            labels = model.fit_predict(views)
            seconds = clock() - start
        return Timing(100 * accuracy(truth, labels), seconds)
    except Exception as error:
        return Timing(problem=type(error).__name__)


def run(args, pairs):
    """Return every side's runs, by the pair's name."""
    tasks = [
        Task(name, pair, dataset, case, side)
        for name, pair in pairs.items()
        for dataset in (args.data or pair.sets).split(",")
        for case in range(args.cases)
        for side in ["peer", "ours", *["exact"] * bool(pair.exact)]
    ]

    def killed(task, seconds):
        return Timing(problem="died" if seconds < args.timeout else "time-out")

    timings = as_finished(time_fit, tasks, args, threads=args.threads, if_killed=killed)
    runs = pd.DataFrame([tasks[at]._asdict() | timing._asdict() for at, timing in timings])
    return runs.groupby("name", sort=False)


def compare(pair, runs):
    """Return a row for each set, of means over the masks on which every side finished."""
    names = runs.dataset.unique()
    runs = runs.set_index(["dataset", "case", "side"])[list(Timing._fields)].unstack()
    done = runs[(runs.problem == "").all(axis=1)]
    scores, seconds = (done[key].groupby("dataset").mean() for key in ("accuracy", "seconds"))
    exact = "exact" if pair.exact else "ours"
    problems = runs.problem.stack().loc[lambda each: each != ""].reset_index(name="what")
    return pd.DataFrame(
        {
            "masks": done.groupby("dataset").size(),
            "accuracy": scores.ours,
            "peer's": scores.peer,
            "speed": seconds.peer / seconds.ours,
            "exact accuracy": scores[exact],
            "exact speed": seconds.peer / seconds[exact],
            "seconds": seconds.ours,
            "peer's seconds": seconds.peer,
            "failures": (problems.side + ": " + problems.what).groupby(problems.dataset).last(),
        }
    ).reindex(pd.Index(names, name="set"))


def summary(pair, table):
    done = table.dropna(subset="masks")
    means = {key: done[key].mean() for key in ("accuracy", "peer's")}
    speeds = {"speed": gmean(done.speed), "lowest": done.speed.min()}
    exact = {"exact accuracy": done["exact accuracy"].mean()}
    exact["exact speed"] = gmean(done["exact speed"])
    runs = {"runs": f"{done.masks.sum():.0f} on {len(done)} sets"}
    return means | speeds | exact | runs | {"peer runs in": (pair.engine or "python").title()}


def main():
    known = PAIRS | ON_REQUEST
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="*", help=f"by default iMML's; of: {', '.join(known)}")
    parser.add_argument("--data", metavar="A,B", help="other sets")
    parser.add_argument("--cases", type=int, choices=[1, 2, 3], default=3)
    parser.add_argument("--clock", choices=["wall", "cpu"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one fit")
    args = parser.parse_args()
    if not (DATA / "peers.csv").exists():
        parser.error("set IMVC_DATA to the folder that holds peers.csv and suite/")
    if unknown := set(args.methods) - set(known):
        parser.error(f"no peer has {', '.join(sorted(unknown))}")
    finished = run(args, {name: known[name] for name in args.methods or PAIRS})
    tables = {name: compare(known[name], runs) for name, runs in finished}
    rows = {name: summary(known[name], table) for name, table in tables.items()}
    title = f"Accuracy, and the peer's time over ours ({args.clock} clock, threads: {args.threads})"
    show(pd.DataFrame(rows).T.rename_axis("method"), title)
    digits = {"masks": 0, "seconds": 3, "peer's seconds": 2}
    show(pd.concat(tables, names=["method"]), "By set", digits)


if __name__ == "__main__":
    # Workers must import this module by name, as its cached functions cannot be sent by value.
    import peers

    peers.main()
