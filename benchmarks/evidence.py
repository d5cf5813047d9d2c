"""How right, and how costly, the evidence without labels is.

    python benchmarks/evidence.py structure synthetic suite patterns cost basis report

`structure`, `suite`, `cost` and `basis` read the folder that IMVC_DATA names.
Times are CPU times.
"""

import argparse
import os
import resource
import runpy
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from no_structure import without_structure
from scipy.optimize import linear_sum_assignment

import imvc
from imvc.evaluation.basis import find_basis
from imvc.evaluation.scores import contingency
from imvc.evaluation.structure import structure_behind
from imvc.inputs.schema import convert
from imvc.io import read_dataset, write_csv
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import neighbor_graph, normalized_affinity, scatter_graphs, symmetrize
from imvc.numerics.neighbors import nearest_neighbors
from imvc.report import terminal

MAX_COUNT = 15
WIDTHS = [(12, 20, 16), (50, 100), (5, 8, 6), (30, 10, 20, 40)]
NOISES = ["standard_normal", "random", "exponential"]
CLUSTER = "import sys, imvc.cli, imvc.report.outputs as outputs; {} imvc.cli.main()"
WITHOUT_REPORT = (
    "import imvc.evaluation.structure as s; s._test = lambda *_: s.Structure('untested', 1); "
    "outputs.write_outputs = lambda *_: None; sys.argv.append('--no-refits');"
)


def suite_cases(n_cases, folder="suite"):
    for path in sorted(Path(os.environ["IMVC_DATA"], folder).glob("*.npz")):
        data = read_dataset(path)
        for seed, (mask, order) in enumerate(zip(data.masks[:n_cases], data.orders, strict=False)):
            yield path.stem, seed, data.views.hide(mask).take(order), data.labels[order]


def structure(options):
    """The verdicts after a fit. The test was tuned on the seeds below 300."""
    verdicts = defaultdict(Counter)

    def judge(kind, views, k, seed):
        model = imvc.make("auto", k, random_state=seed).fit(views)
        verdicts[kind][structure_behind(model, views).verdict] += 1

    for seed in range(options.first_seed, options.first_seed + options.sets_without):
        kind, views = without_structure(seed)
        judge(f"none: {kind}", views, 2 + seed % 3, seed)
    for name, seed, views, truth in suite_cases(options.cases, "field"):
        judge(name, views, len(np.unique(truth)), seed)
    for make in runpy.run_path(options.generators)["EASY"] if options.generators else ():
        for seed in range(10, 20):
            views, truth = make(np.random.default_rng(seed))
            judge(f"easy: {make.__name__}", imvc.as_views(views), int(truth.max()) + 1, seed)
    names = ["clusters", "continuum", "noise"]
    rows = [[kind, *(counts[name] for name in names)] for kind, counts in verdicts.items()]
    terminal.print_table(["data", *names], rows)


def synthetic(options):
    right = silent = 0
    for seed in range(options.trials):
        rng, k, widths = np.random.default_rng(seed), 2 + seed % 11, WIDTHS[seed % 4]
        views, mask, _ = imvc.make_blobs(rng.integers(15, 90, k), widths, separation=12, seed=seed)
        choice = imvc.choose_k(imvc.make(random_state=seed), views, mask=mask)
        right += choice.has_structure and choice.n_clusters == k
        n, draw = rng.integers(80, 500), getattr(rng, NOISES[seed % 3])
        mask = imvc.simulate_missing((n, len(widths)), 0.3, random_state=seed).mask
        noise = [draw(size=(n, width)) for width in widths]
        silent += not imvc.choose_k(imvc.make(random_state=seed), noise, mask=mask).has_structure
    terminal.say(f"Of {options.trials} trials: the right k in {right}; no structure in {silent}.")


def eigengap(model, views):
    """The k after which the spectrum of the fused neighbour graph falls most."""
    for stage in model.stages_[: model.state_.n_leading]:
        views = stage.apply(views)
    found = [nearest_neighbors(view.values, 10)[0] for view in views]
    graphs = [symmetrize(neighbor_graph(each, np.ones(each.shape))) for each in found]
    fused = scatter_graphs(graphs, [view.rows for view in views], views.n_samples)
    values, _ = top_eigen(normalized_affinity(fused), MAX_COUNT + 1, floor=-1)
    return 2 + int(np.argmin(np.diff(values[1:])))


def errors_by_half(truth, model):
    classes, clusters = (np.unique(each, return_inverse=True)[1] for each in (truth, model.labels_))
    matched = dict(zip(*linear_sum_assignment(-contingency(clusters, classes)), strict=True))
    wrong = np.array([matched.get(cluster) for cluster in clusters]) != classes
    return [half.mean() for half in np.array_split(wrong[np.argsort(-model.confidence_)], 2)]


def suite(options):
    rows = []
    for name, seed, views, truth in suite_cases(options.cases, options.folder):
        k = len(np.unique(truth))
        model = imvc.make(n_clusters=k, random_state=seed).fit(views)
        check = model.pattern_check_
        row = [name, k, *errors_by_half(truth, model), check["cramers_v"], int(check["follows"])]
        if k <= options.up_to:
            choice = imvc.choose_k(model, views)
            gap = eigengap(model, convert(model.schema_, views))
            fits = model, choice.model, imvc.make(n_clusters=gap, random_state=seed).fit(views)
            row += [choice.n_clusters, gap, int(choice.has_structure)]
            row += [imvc.score(truth, fit.labels_)["ari"] for fit in fits]
        rows.append(row + [None] * (12 - len(row)))
    figures = np.ma.masked_invalid(np.array([row[1:] for row in rows], dtype=float))
    means = figures.mean(axis=0).tolist()
    columns = "set, k, error (sure), error (unsure), V, warned, chosen, eigengap, structure, "
    columns += "ARI (true k), ARI (chosen), ARI (eigengap)"
    terminal.print_table(columns.split(", "), [*rows, ["mean", *means]])


def patterns(options):
    """Half of 400 samples of noise lack a view: always the second, or either of the two."""
    rows = []
    for widths in [(20, 20), (100, 5)]:
        for lacking in ("second", "either"):
            fired = np.zeros(4, dtype=int)
            for seed in range(10):
                views, _, _ = imvc.make_blobs([400], widths, seed=seed)
                mask = np.ones((400, 2), dtype=bool)
                mask[np.arange(200), 1 if lacking == "second" else np.arange(200) % 2] = False
                fits = imvc.make("concat", random_state=seed).fit_each(
                    views, (2, 3, 5, 8), mask=mask
                )
                fired += [fit.pattern_check_["follows"] for fit in fits]
            rows.append([str(widths), lacking, *fired])
    terminal.print_table(["columns", "lacking", "k=2", "k=3", "k=5", "k=8"], rows, "Warnings in 10")


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def cost(options):
    """A single fit costs the mean over the range's two ends and its middle."""
    views, mask, _ = imvc.make_blobs([20_000] * 5)
    cases = [(name, data) for name, _, data, _ in suite_cases(1) if name in options.sets]
    rows = []
    imvc.choose_k(imvc.make(), cases[0][1], [2])
    for name, data in [*cases, ("synthetic", imvc.as_views(views, mask))]:
        one = np.mean([seconds(imvc.make("auto", k, random_state=0).fit, data) for k in (2, 7, 12)])
        search = seconds(imvc.choose_k, imvc.make(random_state=0), data, range(2, 13))
        rows.append([name, data.n_samples, one, search, search / one])
    terminal.print_table(["set", "samples", "one fit", "choosing in 2..12", "ratio"], rows)


def basis(options):
    """What the report's test for clusters and its refits cost, in fits."""
    rows = []
    for name, _, views, truth in [*suite_cases(1), *suite_cases(1, "field")]:
        if views.n_samples <= 1_500:
            model = imvc.make("auto", len(np.unique(truth)), random_state=0)
            one = min(seconds(model.fit, views) for _ in range(2))
            found = structure_behind(model, views)
            test = min(seconds(structure_behind, model, views) for _ in range(2))
            rest = min(seconds(find_basis, model, views, found, True) for _ in range(2))
            rows.append([name, len(views), one, test / one, rest / one, (test + rest) / one])
    terminal.print_table(["set", "views", "one fit", "test", "refits", "both"], rows)


def process_seconds(code, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report(options):
    views, mask, _ = imvc.make_blobs([20_000] * 5)
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/view{number}.csv" for number in range(len(views))]
        for file, values, shown in zip(files, views, mask.T, strict=True):
            ids = np.char.add("s", np.flatnonzero(shown).astype(str))
            write_csv(file, {"sample": ids, "x": values[shown].round(4)})
        arguments = ["cluster", *files, "-k", "5", "-o", f"{folder}/out", "--force"]
        bare, whole = (
            min(process_seconds(CLUSTER.format(patch), *arguments) for _ in range(2))
            for patch in (WITHOUT_REPORT, "")
        )
    terminal.say(f"imvc cluster, 100,000 samples: {whole:.2f} s; without the report {bare:.2f} s.")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (structure, synthetic, suite, patterns, cost, basis, report)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--trials", type=int, default=44)
    parser.add_argument("--sets-without", type=int, default=200, help="sets with no structure")
    parser.add_argument("--first-seed", type=int, default=2_000)
    parser.add_argument(
        "--generators", help="a file whose EASY lists functions rng -> views, labels"
    )
    parser.add_argument("--cases", type=int, default=3, help="masks of each set")
    parser.add_argument("--folder", default="suite", help="the sets of the part `suite`")
    parser.add_argument("--up-to", type=int, default=MAX_COUNT, help="choose k if truly no larger")
    parser.add_argument("--sets", nargs="+", default=["breast", "msrc", "reuters", "handwritten"])
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    for name in chosen.parts:
        parts[name](chosen)
