"""Time and peak memory of methods on synthetic shapes, and how they grow with n and d.

    python benchmarks/scaling.py concat daimc --shapes 30000x5,wide
    python benchmarks/scaling.py kernel --shapes small,twelve-views --growth n,d

Each fit has a fresh process, so its peak holds only the interpreter, the data and the fit. A growth
exponent is the log-log slope of CPU time or added memory, over a quarter, half and the full size.
"""

import argparse
import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

import imvc
from imvc.commands.options import parse_settings
from imvc.distributed.pools import as_finished
from imvc.evaluation.scores import accuracy
from imvc.report import terminal
from imvc.studies.resources import measured
from imvc.studies.trial import Limits, TimeIsUpError, killed_trial, within

FRACTIONS = (0.25, 0.5, 1)
WORDS_PER_ROW = 60


@dataclass(frozen=True)
class Shape:
    """With `counts`, the first view is a sparse matrix of word counts."""

    n: int
    widths: tuple[int, ...]
    k: int = 10
    missing: float = 0.3
    counts: bool = False
    first_is_complete: bool = False

    def scaled(self, along, fraction):
        if along == "n":
            return replace(self, n=round(self.n * fraction))
        return replace(self, widths=tuple(round(width * fraction) for width in self.widths))

    def sample(self):
        widths = self.widths[1:] if self.counts else self.widths
        sizes = np.bincount(np.arange(self.n) % self.k)
        views, _, labels = imvc.make_blobs(sizes, widths, separation=7)
        if self.counts:
            views.insert(0, word_counts(labels, self.widths[0], self.k))
        mask = imvc.simulate_missing((self.n, len(views)), self.missing).mask
        mask = mask | (self.first_is_complete & (np.arange(len(views)) == 0))
        return imvc.as_views(views, mask), labels


SHAPES = {
    "small": Shape(2_000, (64, 128, 32)),
    "30000x5": Shape(30_000, (64, 128, 32, 100, 50)),
    "tall": Shape(100_000, (64, 128, 32), k=20),
    "wide": Shape(1_000, (50_000, 50)),
    "sparse": Shape(100_000, (50_000, 50), counts=True),
    "small-sparse": Shape(4_000, (20_000, 50), counts=True),
    "twelve-views": Shape(2_000, (40,) * 12),
    "hundred-clusters": Shape(3_000, (64, 128, 32), k=100),
    "thousand-patterns": Shape(4_000, (20,) * 10, missing=0.5),
}


def word_counts(labels, n_words, k):
    """Draw Zipf-like documents, half of whose words come from their cluster's own ranking."""
    rng = np.random.default_rng(0)
    ranks = (n_words ** rng.random((len(labels), WORDS_PER_ROW))).astype(np.int32)
    shifts = (labels[:, None] + 1) * (n_words // (k + 1)) * (rng.random(ranks.shape) < 0.5)
    words = ((ranks + shifts) % n_words).ravel().astype(np.int32)
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), WORDS_PER_ROW)
    return sparse.csr_array((np.ones(len(words)), (rows, words)), shape=(len(labels), n_words))


def fit(args, task):
    method, shape = task
    warnings.simplefilter("ignore")
    try:
        model = imvc.make(method, shape.k, random_state=0, **parse_settings(args.set))
        views, truth = shape.sample()
        with within(Limits(args.timeout, owns_process=True)), measured() as cost:
            model.fit(views)
    except TimeIsUpError:
        return {"message": f"over {args.timeout:g} s"}
    except imvc.ImvcError as error:
        return {"message": str(error)[:90]}
    return cost | {"accuracy": 100 * accuracy(truth, model.labels_)}


def fit_in_fresh_process(args, method, shape):
    def killed(task, seconds):
        return killed_trial(Limits(args.timeout, owns_process=True), task, seconds)[0]

    tasks = [(method, shape)]
    return dict(as_finished(fit, tasks, args, threads=args.threads, if_killed=killed))[0]


def exponents(args, method, shape, along, full):
    if "message" in full:
        return [None, None]
    runs = [fit_in_fresh_process(args, method, shape.scaled(along, f)) for f in FRACTIONS[:-1]]
    costs = [[r.get(key, np.nan) for key in ("cpu_seconds", "added_memory_mb")] for r in runs]
    costs.append([full["cpu_seconds"], full["added_memory_mb"]])
    if np.isnan(costs).any():
        return [None, None]
    return list(np.polyfit(np.log(FRACTIONS), np.log(np.maximum(costs, [1e-3, 1])), 1)[0])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="+", help="methods, families, recipes, or all")
    parser.add_argument("--shapes", default=",".join(SHAPES), help="by default: %(default)s")
    parser.add_argument("--growth", choices=["n", "d", "n,d"], help="also fit these exponents")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one fit")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    args = parser.parse_args()
    if unknown := set(args.shapes.split(",")) - set(SHAPES):
        parser.error(f"there is no shape named {', '.join(sorted(unknown))}")
    methods = []
    for name in args.methods:
        methods += [m.name for m in imvc.list_methods() if name in ("all", m.family)] or [name]
    axes = args.growth.split(",") if args.growth else []
    keys = ["accuracy", "seconds", "cpu_seconds", "peak_memory_mb", "added_memory_mb"]
    growth = [f"{cost} in {along}" for along in axes for cost in ("time", "memory")]
    for name in args.shapes.split(","):
        shape, rows = SHAPES[name], []
        for method in methods:
            full = fit_in_fresh_process(args, method, shape)
            slopes = [s for along in axes for s in exponents(args, method, shape, along, full)]
            rows.append([method, *map(full.get, keys), *slopes, full.get("message")])
        title = f"{name}: {shape.n:,} samples, widths {shape.widths}, {shape.k} clusters"
        terminal.print_table(["method", *keys, *growth, "note"], rows, title)


if __name__ == "__main__":
    main()
