"""`mofa` beside mofapy2 on the breast tables, and `wnn` beside muon on complete cite_pbmc10k.

    python benchmarks/omics.py [mofa] [wnn]

Times are CPU seconds after a warm-up; run it on one thread. Ours is the whole fit on the raw
values, clustering included.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from imvc_omics.results import factor_analysis, sample_weights
from peer_models import Mofa
from peers import DATA, open_set
from scipy.linalg import subspace_angles
from sklearn.cluster import SpectralClustering
from sklearn.preprocessing import scale

import imvc
from imvc.report import terminal


def timed(function, repeats):
    """Return a function's result and its median time."""
    seconds = []
    for _ in range(repeats):
        start, result = time.process_time(), function()
        seconds.append(time.process_time() - start)
    return result, np.median(seconds)


def canonical_correlations(first, second):
    return np.cos(subspace_angles(first - first.mean(axis=0), second - second.mean(axis=0)))


def compare_mofa():
    """mofapy2 gets standardised columns, and is timed without clustering. Both have 10 factors."""
    paths = sorted(p for p in (DATA / "breast-tcga").glob("*.csv") if p.stem != "subtype")
    tables = {path.stem: pd.read_csv(path, index_col=0) for path in paths}
    ids = pd.concat(tables, axis=1).index
    scaled = [scale(table.reindex(ids)) for table in tables.values()]
    theirs, their_seconds = timed(lambda: Mofa(3, 0).factors(scaled), 3)
    model, seconds = timed(lambda: imvc.make("mofa", 3, random_state=0).fit(tables), 7)
    ours = factor_analysis(model).factors.loc[ids].to_numpy()
    terminal.say(
        f"mofa {seconds:.3f} s, mofapy2 {their_seconds:.2f} s: {their_seconds / seconds:.1f}x"
    )
    rows = [
        (
            n,
            *(
                canonical_correlations(ours[:, :n], other).min()
                for other in (theirs[:, :n], theirs)
            ),
        )
        for n in range(1, ours.shape[1] + 1)
    ]
    header = ["our leading factors", "with as many of theirs", "with all of theirs"]
    terminal.print_table(header, rows, "The lowest canonical correlation")


def muon_graph(rna, protein):
    """Prepare the counts as muon's CITE-seq tutorial does; return the graph and the RNA weights."""
    import muon
    import scanpy

    cells = muon.MuData({"rna": scanpy.AnnData(rna.copy()), "prot": scanpy.AnnData(protein.copy())})
    scanpy.pp.normalize_total(cells["rna"], target_sum=1e4)
    scanpy.pp.log1p(cells["rna"])
    scanpy.pp.scale(cells["rna"], max_value=10)
    muon.prot.pp.clr(cells["prot"])
    for table in cells.mod.values():
        scanpy.pp.pca(table, min(30, table.n_vars - 1))
        scanpy.pp.neighbors(table, 20)
    muon.pp.neighbors(cells, n_neighbors=20)
    return cells.obsp["connectivities"], cells.obs["rna:mod_weight"].to_numpy()


def compare_wnn():
    """muon's graph is timed without clustering, and cut by scikit-learn's spectral clustering."""
    with open_set("cite_pbmc10k") as stored:
        views, truth = [stored[f"view_{v}"].astype(float) for v in (0, 1)], stored["labels"]
    k = len(set(truth))
    muon_graph(*(view[:500] for view in views))  # Numba compiles on the first call.
    (graph, their_weights), their_seconds = timed(lambda: muon_graph(*views), 1)
    spectral = SpectralClustering(k, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    model, seconds = timed(lambda: imvc.make("wnn", k, random_state=0).fit(views), 3)
    weights = sample_weights(model).iloc[:, 0].to_numpy()
    rows = []
    for name, labels, cost, own in [
        ("wnn", model.labels_, seconds, weights),
        ("muon", spectral.fit_predict(graph), their_seconds, their_weights),
    ]:
        scores = imvc.score(truth, labels)
        rows.append((name, cost, 100 * scores["accuracy"], 100 * scores["ari"], own.mean()))
    terminal.print_table(["", "seconds", "accuracy", "ARI", "mean RNA weight"], rows)
    terminal.say(f"The RNA weights correlate at {np.corrcoef(weights, their_weights)[0, 1]:.2f}.")


if __name__ == "__main__":
    checks = {"mofa": compare_mofa, "wnn": compare_wnn}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checks", nargs="*", default=list(checks), help="by default both")
    names = parser.parse_args().checks
    if unknown := set(names) - set(checks):
        parser.error(f"there is no check named {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    for name in names:
        checks[name]()
