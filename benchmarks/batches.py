"""Batches and the round trip, beside harmonypy and scanpy, which must be installed with igraph.

    python benchmarks/batches.py generated   # ARI on made-up batches, with fresh seeds
    python benchmarks/batches.py real        # the field sets that name batches, and asap-batches
    python benchmarks/batches.py mixing      # Leiden of the embedding against the missing pattern
    python benchmarks/batches.py scanpy      # the tutorial with scanpy itself; the graph's cost

Harmony runs with its defaults. It takes the place of `correct-batches` in `auto`, on each view's
scores; on asap-batches it also runs as an analyst would, between log-ratios and k-means.
"""

import argparse
import contextlib
import os
import re
import runpy
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import anndata
import harmonypy
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import normalized_mutual_info_score as nmi

import imvc
from imvc.numerics.neighbors import nearest_neighbors

N_CASES, FRESH_SEEDS = 3, 100
ROOT = Path(__file__).parents[1]
MADE = runpy.run_path(ROOT / "tests/plugins/common/batch_situations.py")
WITH_BATCHES = ("daily_sports", "patchseq_m1", "snare_cortex", "tara_oceans")
MOSAICS = ("cite_pbmc10k", "pairedtag_h3k4me3", "snare_cellmix", "snare_cortex")


class Harmony(imvc.Representation):
    corrects_batches = True

    def fit(self, views, context):
        return views.with_values(self._corrected(v.values, views.batch[v.rows]) for v in views)

    def _corrected(self, values, batch):
        if len(set(batch)) < 2:
            return values
        found = harmonypy.run_harmony(values, {"b": batch}, "b", verbose=False, ncores=1)
        return np.asarray(found.Z_corr, dtype=values.dtype)


def stored_case(name, case):
    stored = np.load(Path(os.environ["IMVC_DATA"], "field", f"{name}.npz"))
    mask = stored["masks"][case]
    views = imvc.as_views([stored[f"view_{v}"] for v in range(mask.shape[1])], mask)
    return views, stored["labels"], stored.get("batch")


def sides(classes, batch, seed):
    """Yield each side's name, its model, and the batch that it is told."""
    model = imvc.make("auto", len(set(classes)), random_state=seed)
    yield "uncorrected", model, None
    yield "imvc", model, batch
    yield "Harmony", model.set_params(stages=[model.stages[0], Harmony(), *model.stages[1:]]), batch


def scored(name, side, model, views, classes, batch, told):
    start = time.process_time()
    labels = model.fit_predict(views, batch=told)
    scores = {"ARI": ari(classes, labels), "NMI with batch": nmi(batch, labels)}
    return {"set": name, "side": side, **scores, "seconds": time.process_time() - start}


def compared(name, views, classes, batch, seed):
    views = imvc.as_views(views)
    for side, model, told in sides(classes, batch, seed):
        yield scored(name, side, model, views, classes, batch, told)


def show(records):
    table = pd.DataFrame(records).groupby(["set", "side"], sort=False).mean().unstack(sort=False)
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(2).to_string())


def generated():
    records = []
    for name, make in MADE["SITUATIONS"].items():
        for seed in range(FRESH_SEEDS, FRESH_SEEDS + N_CASES):
            records += compared(name, *make(np.random.default_rng(seed)), seed)
    show(records)


def real():
    folder = Path(os.environ["IMVC_DATA"], "studies", "asap-batches")
    views = imvc.read(folder / "protein.csv")
    cells = pd.read_csv(folder / "cells.csv", index_col=0).loc[views.sample_ids]
    classes, batch = cells["coarse_cluster"].to_numpy(), cells["batch"].to_numpy()
    by_hand = ["log-ratios", "standardize", {"pca": {"n_components": 20}}, Harmony()]
    records = []
    for seed in range(N_CASES):
        for name in WITH_BATCHES:
            records += compared(name, *stored_case(name, seed), seed)
        records += compared("asap-batches", views, classes, batch, seed)
        model = imvc.Pipeline(
            [*by_hand, "mean-fill", "concatenate", "kmeans"], 4, random_state=seed
        )
        records.append(scored("asap-batches", "by hand", model, views, classes, batch, batch))
    show(records)
    for name in sorted(set(batch)):
        rows = np.flatnonzero(batch == name)
        labels = imvc.make("auto", 4, random_state=0).fit_predict(views.take(rows))
        print(f"asap-batches, {name} alone: ARI {ari(classes[rows], labels):.2f}")


def leiden(embedding):
    import scanpy as sc

    data = anndata.AnnData(np.asarray(embedding))
    sc.pp.neighbors(data, use_rep="X")
    sc.tl.leiden(data, flavor="igraph", n_iterations=2)
    return data.obs["leiden"].cat.codes


def mixing():
    cases = {name: stored_case(name, 1)[:2] for name in MOSAICS}
    views, classes, _ = MADE["mosaic"](MADE["counts"](np.random.default_rng(0), [[300] * 4] * 3, 0))
    cases["generated counts"] = imvc.as_views(views), classes
    rows = {}
    for name, (views, classes) in cases.items():
        model = imvc.make("auto", len(set(classes)), random_state=1)
        found = {"fit": model.fit_transform(views), "transform": model.transform(views)}
        with patch.object(model.stages_[-1], "mixing_", []):
            found["unmixed"] = model.transform(views)
        pattern = np.unique(views.mask, axis=0, return_inverse=True)[1]
        for kind, labels in zip(found, map(leiden, found.values()), strict=True):
            rows[name, kind] = {"pattern": nmi(pattern, labels), "class": nmi(classes, labels)}
    print(pd.DataFrame(rows).T.unstack().round(2).to_string())


def scanpy():
    page, names = (ROOT / "docs/single-cell.md").read_text("utf-8"), {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for block in re.findall(r"^```py(?:thon)?\n(.*?)^```", page, re.M | re.S):
            exec(block, names)
    sc, cells, thursday = names["sc"], names["cells"], names["thursday"]
    print(
        "The tutorial's Leiden NMI with the type:",
        nmi(names["obs"]["type"][cells.obs_names], cells.obs["leiden"]),
    )
    for tool in (sc.tl.umap, sc.tl.diffmap):
        tool(thursday)
    sc.pl.embedding(thursday, "imvc", color="imvc")
    sc.pl.dotplot(thursday, thursday.var_names[:5], "imvc")
    theirs = sc.pp.neighbors(thursday, use_rep="X_imvc", copy=True).obsp["connectivities"]
    share = abs(theirs - thursday.obsp["connectivities"]).sum() / theirs.sum()
    print(f"The graph's weights differ from scanpy's by {share:.3%} of their sum")

    for n_cells in (100_000, 400_000):
        arrays, mask, _ = imvc.make_blobs([n_cells // 10] * 10)
        model = imvc.make("auto", 10, random_state=0).fit(arrays, mask=mask)
        data = anndata.AnnData(obs=pd.DataFrame(index=np.arange(n_cells).astype(str)))
        start = time.process_time()
        imvc.add_results(data, model)
        seconds, probes = time.process_time() - start, np.arange(0, n_cells, n_cells // 500)
        exact = nearest_neighbors(model.embedding_, 15, model.embedding_[probes])[0][:, 1:]
        recall = np.mean(data.obsp["distances"][probes[:, None], exact].toarray() > 0)
        print(f"{n_cells:,} cells: {seconds:.1f} s, {recall:.1%} of the true neighbours")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (generated, real, mixing, scanpy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    os.environ["MPLBACKEND"] = "Agg"
    warnings.simplefilter("ignore")
    checks[parser.parse_args().check]()
