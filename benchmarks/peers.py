"""Time imvc's methods beside iMML's and mvlearn's, in one run, on the same masks and threads.

    python benchmarks/peers.py daimc pimvc --data buaa,msrc --cases 1 --clock cpu
    python benchmarks/peers.py --results results/suite

Both sides start from dense arrays with NaN rows, after a warm-up. Our time is the whole fit on the
raw values. The peer's leaves out its scaling and the start of Octave. With --results nothing runs:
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
from sklearn.preprocessing import normalize, scale

import imvc
from imvc.commands.options import parse_settings
from imvc.distributed.pools import as_finished
from imvc.evaluation.scores import accuracy
from imvc.report import terminal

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
    "cotrain": "mvlearn.cluster:MultiviewSpectralClustering",
    "coreg-pairwise": "mvlearn.cluster:MultiviewCoRegSpectralClustering",
}
UNDER_OCTAVE = {"mkkm-ik", "imsc-agl", "omvc"}
ON_COMPLETE_DATA = {name for name, peer in PEERS.items() if peer.startswith("mvlearn")}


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


SCALINGS = {"l2": normalize, "std": standard_scaling, "z-scores": scale, "raw": np.asarray}


@cache
def recorded():
    """The peers' recorded results, by method and data set. `auto` stands beside NEMO."""
    table = pd.read_csv(DATA / "peers.csv")
    beside_auto = table[table["method"] == "nemo"].assign(method="auto")
    return pd.concat([table, beside_auto]).set_index(["method", "dataset"]).sort_index()


def load_case(task):
    with np.load(DATA / "suite" / f"{task.dataset}.npz") as stored:
        mask, order = stored["masks"][task.case], stored["orders"][task.case]
        shown = mask | (task.method in ON_COMPLETE_DATA)
        views = [stored[f"view_{v}"].astype(float) for v in range(mask.shape[1])]
        return hidden(views, shown, order), stored["labels"][order]


def hidden(views, mask, order=slice(None)):
    return [np.where(mask[:, [v]], view, np.nan)[order] for v, view in enumerate(views)]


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


def time_fit(args, task):
    warnings.simplefilter("ignore")
    os.chdir(tempfile.gettempdir())  # Octave dumps its workspace where it is stopped.
    clock = cpu_seconds if args.clock == "cpu" else time.perf_counter
    # Listing the child processes takes milliseconds, which would swamp a quick fit.
    with_octave = task.is_peer and task.method in UNDER_OCTAVE
    stopwatch = time.process_time if args.clock == "cpu" and not with_octave else clock
    try:
        if not with_octave:
            views, mask, _ = imvc.make_blobs((20, 20, 20))
            warm_up = views if task.method in ON_COMPLETE_DATA else hidden(views, mask)
            build(args, task, 3).fit_predict(warm_up)
        views, truth = load_case(task)
        if task.is_peer:
            listed = recorded()["scaling"].get((task.method, task.dataset), "std")
            for view in views:
                observed = ~np.isnan(view).all(axis=1)
                view[observed] = SCALINGS[args.scaling or listed](view[observed])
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
        datasets = args.data.split(",")
    else:
        datasets = ["handwritten"] if method in ON_COMPLETE_DATA else recorded().loc[method].index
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
    runs = pd.DataFrame([tasks[p]._asdict() | timing._asdict() for p, timing in timings])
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
    if len(counted):
        bound = "at least " * bool((peer["problem"][counted.index] == "time-out").any())
        terminal.say(
            f"Speed ratio, geometric mean over the {len(counted)} sets where the peer takes over "
            f"{args.threshold:g} s: {bound}{gmean(counted):.1f}x\n"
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
    parser.add_argument("--data", metavar="A,B", help="by default the sets in peers.csv")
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
