"""Time imvc's methods beside iMML's and mvlearn's, in one run, on the same masks and threads.

    python benchmarks/peers.py daimc pimvc --data buaa,msrc --cases 1 --clock cpu
    python benchmarks/peers.py sumo --data suite,field --clock cpu --cache results/peers.jsonl
    python benchmarks/peers.py --results results/suite

Both sides start from dense arrays with NaN rows, after a warm-up. Our time is the whole fit on the
raw values. The peer's leaves out the start of Octave and its preparation: empty cells filled, a
field set's counts normalised for depth and logged, and its scaling.

With --cache, a peer's run is kept and not repeated, and a peer is not started on a set that has
at least the samples and the columns of one on which it was stopped. With --results nothing runs:
finished `imvc bench` folders are compared with the accuracies in $IMVC_DATA/peers.csv.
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
from scipy.stats import gmean
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import minmax_scale, normalize, scale

import imvc
from imvc.commands.options import parse_settings
from imvc.distributed.pools import as_finished
from imvc.evaluation.scores import accuracy
from imvc.report import terminal
from imvc.studies.journal import append_entry, read_journal

DATA = Path(os.environ.get("IMVC_DATA", "")).absolute()
PEERS = {
    "auto": "imml.cluster:NEMO",
    "nemo": "imml.cluster:NEMO",
    "daimc": "imml.cluster:DAIMC",
    "opimc": "imml.cluster:OPIMC",
    "pimvc": "imml.cluster:PIMVC",
    "ee-imvc": "imml.cluster:EEIMVC",
    "lf-imvc": "imml.cluster:LFIMVC",
    "mkkm-ik": "imml.cluster:MKKMIK",
    "imsc-agl": "imml.cluster:IMSCAGL",
    "omvc": "imml.cluster:OMVC",
    "imsr": "imml.cluster:IMSR",
    "simc-adc": "imml.cluster:SIMCADC",
    "os-lf-imvc": "imml.cluster:OSLFIMVC",
    "sumo": "imml.cluster:SUMO",
    "mlmf": "imml.cluster:MLMF",
    "monet": "peer_models:Monet",
    "mrgcn": "peer_models:Mrgcn",
    "integrao": "peer_models:Integrao",
    "mofa": "peer_models:Mofa",
    "cotrain": "mvlearn.cluster:MultiviewSpectralClustering",
    "coreg-pairwise": "mvlearn.cluster:MultiviewCoRegSpectralClustering",
}
UNDER_OCTAVE = {"mkkm-ik", "imsc-agl", "omvc", "os-lf-imvc", "mlmf"}
COLLECTIONS = ("suite", "field")
ON_COMPLETE_DATA = {name for name, peer in PEERS.items() if peer.startswith("mvlearn")}
WARM = set()  # What this worker process has already run once.


class Task(NamedTuple):
    method: str
    dataset: str
    case: int
    is_peer: bool


class Timing(NamedTuple):
    accuracy: float = np.nan
    seconds: float = np.nan
    problem: str = ""


def standard_scaling(rows):
    if rows.min() >= 0 and np.count_nonzero(rows) < 0.1 * rows.size:
        return TfidfTransformer().fit_transform(rows).toarray()
    return normalize(scale(rows))


def non_negative_scaling(rows):
    scaled = standard_scaling(rows)
    return scaled if scaled.min() >= 0 else normalize(minmax_scale(rows))


SCALINGS = {
    "l2": normalize,
    "std": standard_scaling,
    "non-negative": non_negative_scaling,
    "z-scores": scale,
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


@cache
def shape_of(name):
    """A set's numbers of samples and of columns."""
    with open_set(name) as stored:
        _, n_samples, n_views = stored["masks"].shape
        return n_samples, sum(stored[f"view_{v}"].shape[1] for v in range(n_views))


def sets_named(text):
    """The sets in a list of sets and collections, the fewest samples first."""
    names = [[p.stem for p in (DATA / part).glob("*.npz")] or [part] for part in text.split(",")]
    return sorted({name for each in names for name in each}, key=shape_of)


def load_case(task):
    with open_set(task.dataset) as stored:
        mask, order = stored["masks"][task.case], stored["orders"][task.case]
        shown = mask | (task.method in ON_COMPLETE_DATA)
        views = [stored[f"view_{v}"].astype(float) for v in range(mask.shape[1])]
        return hidden(views, shown, order), stored["labels"][order]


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


def build(args, task, n_clusters):
    if task.is_peer:
        return resolve_name(PEERS[task.method])(n_clusters=n_clusters, random_state=task.case)
    return imvc.make(task.method, n_clusters, random_state=task.case, **parse_settings(args.set))


def warm_up(args, task):
    views, mask, _ = imvc.make_blobs((20, 20, 20))
    model = build(args, task, 3)
    if hasattr(model, "n_epochs"):
        model.n_epochs = 2
    model.fit_predict(views if task.method in ON_COMPLETE_DATA else hidden(views, mask))


def cache_key(args, task):
    return [task.method, task.case, args.scaling, args.clock, args.threads]


def known_timing(args, task):
    """Return what the cache says of a peer's run, if anything."""
    entries = read_journal(args.cache) if args.cache and task.is_peer else []
    runs = {e["set"]: Timing(*e["timing"]) for e in entries if e["key"] == cache_key(args, task)}
    stopped = [name for name, run in runs.items() if run.problem == "time-out"]
    if task.dataset in runs and task.dataset not in stopped:
        return runs[task.dataset]
    stopped = [name for name in stopped if runs[name].seconds >= args.timeout]
    if task.dataset in stopped:
        return runs[task.dataset]
    if any(np.less_equal(shape_of(name), shape_of(task.dataset)).all() for name in stopped):
        return Timing(problem="not started")
    return None


def time_fit(args, task):
    warnings.simplefilter("ignore")
    os.chdir(tempfile.gettempdir())  # Octave dumps its workspace where it is stopped.
    clock = cpu_seconds if args.clock == "cpu" else time.perf_counter
    # Listing the child processes takes milliseconds, which would swamp a quick fit.
    with_octave = task.is_peer and task.method in UNDER_OCTAVE
    stopwatch = time.process_time if args.clock == "cpu" and not with_octave else clock
    if known := known_timing(args, task):
        return known
    try:
        if not with_octave and (task.method, task.is_peer) not in WARM:
            warm_up(args, task)
            WARM.add((task.method, task.is_peer))
        views, truth = load_case(task)
        if task.is_peer:
            usual = USUAL_SCALING.get(task.method, "std")
            listed = recorded()["scaling"].get((task.method, task.dataset), usual)
            prepare_for_peer(views, task.dataset, args.scaling or listed)
        model = build(args, task, len(set(truth)))
        with stopped_after(args.timeout, stopwatch):
            start = stopwatch()
            labels = model.fit_predict(views)
            seconds = stopwatch() - start
        return Timing(100 * accuracy(truth, labels), seconds)
    except Exception as error:
        return Timing(problem=f"{type(error).__name__}: {error}"[:80])


def compare(args, method):
    if args.data:
        datasets = sets_named(args.data)
    elif method in ON_COMPLETE_DATA:
        datasets = ["handwritten"]
    else:
        datasets = (
            recorded().loc[method].index if method in recorded().index else sets_named("suite")
        )
    tasks = [
        Task(method, dataset, case, is_peer)
        for dataset in datasets
        for case in range(args.cases)
        for is_peer in (False, True)
    ]

    def killed(task, seconds):
        if seconds < args.timeout:
            return Timing(problem="the process died")
        return Timing(seconds=args.timeout, problem="time-out")

    timings = as_finished(time_fit, tasks, args, threads=args.threads, if_killed=killed)
    rows = []
    for position, timing in timings:
        task = tasks[position]
        rows.append(task._asdict() | timing._asdict())
        # An error is not kept, since it may be the installation's.
        is_result = timing.problem in ("", "time-out")
        if args.cache and task.is_peer and is_result and not known_timing(args, task):
            entry = {"key": cache_key(args, task), "set": task.dataset, "timing": timing}
            append_entry(args.cache, entry)
    runs = pd.DataFrame(rows)
    sides = runs.groupby(["is_peer", "dataset"], sort=False).agg(
        accuracy=("accuracy", lambda values: values.mean(skipna=False)),
        seconds=("seconds", lambda values: values.mean(skipna=False)),
        problem=("problem", "max"),
    )
    ours, peer = sides.loc[False], sides.loc[True]
    ratios = (peer["seconds"] / ours["seconds"]).where(ours["problem"] == "")
    notes = ("ours: " + ours["problem"]).where(ours["problem"] != "", peer["problem"])
    columns = [ours["accuracy"], peer["accuracy"], ours["seconds"], peer["seconds"], ratios, notes]
    terminal.print_table(
        ["set", "our accuracy", "peer's", "our seconds", "peer's", "speed ratio", "note"],
        zip(ours.index, *columns, strict=True),
        f"{method} beside {PEERS[method]} ({args.clock} clock, threads: {args.threads})",
    )
    both = (ours["accuracy"] + peer["accuracy"]).notna()
    terminal.say(
        f"Mean accuracy over the {both.sum()} sets that both finished: "
        f"{ours['accuracy'][both].mean():.1f}, and the peer {peer['accuracy'][both].mean():.1f}"
    )
    counted = ratios[peer["seconds"] > args.threshold].dropna()
    finished = counted[peer["problem"][counted.index] == ""]
    if len(finished):
        terminal.say(
            f"Speed ratio, geometric mean over the {len(finished)} sets where the peer takes over "
            f"{args.threshold:g} s and finishes: {gmean(finished):.1f}x, and the lowest "
            f"{finished.min():.1f}x"
        )
    if len(counted) > len(finished):
        terminal.say(
            f"With the {len(counted) - len(finished)} on which it was stopped, counted at the "
            f"limit: at least {gmean(counted):.1f}x"
        )
    return gmean(counted) if len(counted) else np.nan


def compare_recorded(folders, methods):
    means = imvc.StudyResults.read(*folders).means()
    means = means[(means["protocol"] == "file") & (means["finished"] == means["runs"])]
    peers = recorded()[recorded().index.isin(methods or means["method"], level="method")]
    table = peers.join(100 * means.set_index(["method", "dataset"])["mean"])
    rows = []
    for method, part in table.groupby("method"):
        both = part.dropna(subset="mean")
        ours, theirs = both["mean"].mean(), both["acc"].mean()
        rows.append((method, f"{len(both)}/{len(part)}", ours, theirs, ours - theirs))
    title = "Mean accuracy over the sets where the peer has the same method (NEMO for auto)"
    terminal.print_table(["method", "sets", "ours", "peer's", "difference"], rows, title)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="*", help=f"by default all: {', '.join(PEERS)}")
    parser.add_argument(
        "--data", metavar="A,B", help="sets, suite or field; by default peers.csv's"
    )
    parser.add_argument("--cache", type=lambda text: Path(text).absolute(), metavar="FILE")
    parser.add_argument("--cases", type=int, choices=[1, 2, 3], default=3)
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one fit")
    parser.add_argument("--threshold", type=float, default=0.2, help="peer seconds that count")
    parser.add_argument("--scaling", choices=SCALINGS, help="the peer's; by default as recorded")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="a parameter of ours")
    parser.add_argument("--results", nargs="+", metavar="DIR", help="compare these; run nothing")
    args = parser.parse_args()
    if not (DATA / "peers.csv").exists():
        parser.error("set IMVC_DATA to the folder that holds peers.csv and suite/")
    if args.results:
        compare_recorded(args.results, args.methods)
        return
    if unknown := set(args.methods) - set(PEERS):
        parser.error(f"no peer has {', '.join(sorted(unknown))}")
    ratios = pd.Series([compare(args, method) for method in args.methods or PEERS]).dropna()
    if len(ratios) > 1:
        terminal.say(f"Geometric mean over {len(ratios)} methods: {gmean(ratios):.1f}x")


if __name__ == "__main__":
    # Workers must import this module by name, as its cached functions cannot be sent by value.
    import peers

    peers.main()
