"""The default method without a number of clusters: a made-up atlas, and real sets.

    python benchmarks/tree.py atlas [--cells N] [--scanpy] [--million]
    python benchmarks/tree.py real

`real` reads the folder that IMVC_DATA names. Times are on the clock.
"""

import argparse
import runpy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from evidence import suite_cases
from scipy import sparse

import imvc
from imvc.evaluation.scores import contingency
from imvc.studies.resources import measured

N_TYPES, N_LINEAGES, RAREST = 30, 5, 0.001
FOUND_ABOVE = 0.8
# Columns, typical depth, and the share of columns that mark a type.
ASSAYS = ((2_000, 500, 0.05), (80, 700, 0.1))


def atlas(rng, n):
    """Return overdispersed RNA and protein counts, the mask of a mosaic, and the cells' types."""
    shares = np.geomspace(160 * RAREST, RAREST, N_TYPES)
    types = rng.choice(N_TYPES, n, p=shares / shares.sum())
    mask = np.array([[1, 1], [1, 0], [0, 1]], dtype=bool)[rng.choice(3, n, p=[0.5, 0.35, 0.15])]
    views = []
    for observed, (width, depth, marking) in zip(mask.T, ASSAYS, strict=True):

        def programs(count, share, width=width):
            folds = rng.choice([-1.5, 1, 2], (count, width))
            return folds * (rng.random((count, width)) < share)

        logs = programs(N_LINEAGES, 3 * marking)[np.arange(N_TYPES) % N_LINEAGES]
        rates = np.exp(logs + programs(N_TYPES, marking)) * rng.gamma(0.8, size=width)
        rates /= rates.sum(axis=1, keepdims=True)
        blocks = []
        for cells in np.array_split(np.arange(n), 1 + n // 5_000):
            depths = observed[cells] * rng.gamma(4, depth / 4, len(cells))
            means = rates[types[cells]] * depths[:, None]
            counts = rng.negative_binomial(4, 4 / (4 + means))
            blocks.append(sparse.csr_array(counts.astype(np.float32)))
        views.append(sparse.vstack(blocks, format="csr"))
    return views, mask, types


def with_imvc(views, mask):
    return imvc.make(random_state=0).fit_predict(views, mask=mask)


def with_scanpy(views, mask):
    import scanpy as sc

    cells = sc.AnnData(sparse.csr_matrix(views[0][mask[:, 0]]))
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.pca(cells)
    sc.pp.neighbors(cells)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"].cat.codes.to_numpy()


def timed(method, views, mask, types):
    with measured() as cost:
        labels = method(views, mask)
    types = types if len(labels) == len(types) else types[mask[:, 0]]
    table = contingency(types, labels)
    scores = 2 * table / (table.sum(axis=0) + table.sum(axis=1)[:, None])
    size = sum(view.data.nbytes + view.indices.nbytes for view in views)
    print(
        f"{method.__name__:>12}, {len(mask):>9,} cells: {cost['seconds']:5.1f} s "
        f"({cost['cpu_seconds']:.1f} s of CPU), {len(set(labels))} clusters, "
        f"{np.sum(scores.max(axis=1) > FOUND_ABOVE)} types found, "
        f"ARI {imvc.score(types, labels)['ari']:.3f}, "
        f"{cost['added_memory_mb'] * 1e6 / size:.2f} more copies of the input",
        flush=True,
    )
    return cost["seconds"]


def run_atlas(options):
    """Both sides first run on a part, so that neither is timed importing or compiling."""
    make = runpy.run_path(options.generators)["atlas"] if options.generators else atlas
    views, mask, types = make(np.random.default_rng(options.seed), options.cells)
    seconds = []
    for method in [with_imvc] + [with_scanpy] * options.scanpy:
        method([view[:12_000] for view in views], mask[:12_000])
        seconds.append(timed(method, views, mask, types))
    if options.scanpy:
        print(f"{seconds[1] / seconds[0]:.1f}x faster than scanpy")
    if options.million:
        large = timed(with_imvc, *make(np.random.default_rng(options.seed), 1_000_000))
        print(f"A million cells take {large / seconds[0]:.1f}x as long")


def run_real(options):
    rows = []
    for folder in ("field", "suite"):
        for name, case, views, classes in suite_cases(3, folder):
            model = imvc.make(random_state=case).fit(views)
            scores = [imvc.score(classes, labels)["ari"] for _, labels in model.hierarchy_.items()]
            k, ari = model.state_.n_clusters, imvc.score(classes, model.labels_)["ari"]
            row = {"group": folder, "set": name, "k": k, "ARI": ari, "best level": max(scores)}
            if case == 0:
                kept = np.random.default_rng(0).random(views.n_samples) < 0.9
                fewer = imvc.make(random_state=0).fit(views.take(np.flatnonzero(kept)))
                row["same k, other seed"] = (
                    k == imvc.make(random_state=9).fit(views).state_.n_clusters
                )
                row["same k, 90% of samples"] = k == fewer.state_.n_clusters
                row["ARI with that fit"] = imvc.score(model.labels_[kept], fewer.labels_)["ari"]
            rows.append(row)
    by_set = (
        pd.DataFrame(rows).set_index(["group", "set"]).astype(float).groupby(level=[0, 1]).mean()
    )
    print(by_set.round(2).to_string())
    print(by_set.groupby("group").mean().round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["atlas", "real"])
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scanpy", action="store_true", help="time scanpy in the same run")
    parser.add_argument("--million", action="store_true", help="go on to a million cells")
    parser.add_argument("--generators", type=Path, help="a file with another atlas(rng, n)")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    {"atlas": run_atlas, "real": run_real}[arguments.part](arguments)
