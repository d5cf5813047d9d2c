"""Time our own numerics beside the NumPy, SciPy or scikit-learn call that does the same job.

    python benchmarks/numerics.py [FUNCTION...]

Each figure is the library's CPU time over ours, on one thread, so above 1 ours is quicker. The
samples are ten overlapping clusters in 50 columns, or their 10-neighbour graph, or sparse counts.
A function that gains neither time nor accuracy should call the library instead.
"""

import argparse
import time
from timeit import Timer

import numpy as np
import scipy.linalg
from scipy import optimize, sparse
from scipy.sparse.linalg import eigsh
from sklearn import cluster, decomposition, manifold, metrics, preprocessing
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import imvc
from imvc.numerics import eigen, graphs, kernels, linalg, neighbors, nmf, partitions, simplex, text
from imvc.numerics.gaussian_kernel import (
    exact_gaussian,
    landmark_gaussian,
    median_square,
    pairwise_squares,
)
from imvc.numerics.kmeans import kmeans
from imvc.numerics.layout import neighbor_layout
from imvc.numerics.neighbor_weights import binary_graph
from imvc.report import terminal

SIZES = (300, 3_000)
K = 10


def cases(n):
    """Return, by function: the library's name for the job, our call, and the library's."""
    rng = np.random.default_rng(0)
    (x,), _, labels = imvc.make_blobs([n // K] * K, [50], separation=5)
    others, mask, narrow = rng.permutation(labels), rng.random((n, 4)) < 0.7, x[:, :K].copy()
    filled = rng.poisson(0.02, (n, 2_000)).astype(float)
    counts, squared = sparse.csr_array(filled), pairwise_squares(x)
    rate, kernel = 0.5 / median_square(squared), x @ x.T
    graph = binary_graph(neighbors.nearest_neighbors(x, K)[0])
    affinity, basis = graphs.normalized_affinity(graph), rng.random((50, K))
    gram, linear = narrow.T @ narrow / n, rng.normal(size=K)
    return {
        "top_eigen": (
            "eigsh",
            lambda: eigen.top_eigen(affinity, K),
            lambda: eigsh(affinity, K, which="LA", tol=1e-4),
        ),
        "orthonormal": (
            "qr",
            lambda: eigen.orthonormal(x),
            lambda: scipy.linalg.qr(x, mode="economic", check_finite=False),
        ),
        "principal_axes": (
            "PCA",
            lambda: eigen.principal_axes(filled, K, centre=filled.mean(axis=0)),
            lambda: decomposition.PCA(K, iterated_power=4).fit(filled),
        ),
        "landmark_gaussian": (
            "Nystroem",
            lambda: landmark_gaussian(filled, 1, 100, rng),
            lambda: Nystroem(gamma=rate).fit_transform(filled),
        ),
        "laplacian": (
            "csgraph.laplacian",
            lambda: graphs.laplacian(graph),
            lambda: sparse.csgraph.laplacian(graph).tocsr(),
        ),
        "center_kernel": (
            "KernelCenterer",
            lambda: kernels.center_kernel(kernel),
            lambda: preprocessing.KernelCenterer().fit_transform(kernel),
        ),
        "kmeans": (
            "KMeans",
            lambda: kmeans(narrow, K, rng),
            lambda: cluster.KMeans(K, n_init=10, max_iter=100).fit(narrow),
        ),
        "neighbor_layout": (
            "TSNE",
            lambda: neighbor_layout(x, rng),
            lambda: manifold.TSNE(max_iter=300).fit(x),
        ),
        "to_csr": ("csr_array", lambda: linalg.to_csr(filled), lambda: sparse.csr_array(filled)),
        "unit_rows": ("normalize", lambda: linalg.unit_rows(x), lambda: preprocessing.normalize(x)),
        "stochastic_rows": (
            "normalize",
            lambda: linalg.stochastic_rows(graph),
            lambda: preprocessing.normalize(graph, "l1"),
        ),
        "column_moments": (
            "StandardScaler",
            lambda: linalg.column_moments(filled),
            lambda: preprocessing.StandardScaler().fit(filled),
        ),
        "polar": ("polar", lambda: linalg.polar(narrow), lambda: scipy.linalg.polar(narrow)),
        "one_hot": (
            "label_binarize",
            lambda: linalg.one_hot(labels, K),
            lambda: preprocessing.label_binarize(labels, classes=range(K)),
        ),
        "pattern_groups": (
            "unique",
            lambda: linalg.pattern_groups(mask),
            lambda: np.unique(mask, axis=0, return_inverse=True),
        ),
        "squared_distances": (
            "euclidean_distances",
            lambda: neighbors.squared_distances(x, x[:K]),
            lambda: metrics.euclidean_distances(x, x[:K], squared=True),
        ),
        "nearest_neighbors": (
            "NearestNeighbors",
            lambda: neighbors.nearest_neighbors(x, K),
            lambda: NearestNeighbors(n_neighbors=K).fit(x).kneighbors(),
        ),
        "smallest": (
            "argpartition",
            lambda: neighbors.smallest(squared, K),
            lambda: np.argpartition(squared, K - 1, axis=1),
        ),
        "nnls": (
            "optimize.nnls",
            lambda: nmf.nnls(basis.T @ basis, basis.T @ x.T, np.zeros((K, n)), n_sweeps=50),
            lambda: [optimize.nnls(basis, row) for row in x],
        ),
        "overlaps": (
            "confusion_matrix",
            lambda: partitions.overlaps(labels, others, K),
            lambda: metrics.confusion_matrix(labels, others, labels=range(K)),
        ),
        "simplex_qp": (
            "SLSQP",
            lambda: simplex.simplex_qp(gram, linear),
            lambda: optimize.minimize(
                lambda w: (w @ gram @ w / 2 - linear @ w, gram @ w - linear),
                np.full(K, 1 / K),
                method="SLSQP",
                jac=True,
                bounds=[(0, 1)] * K,
                constraints=optimize.LinearConstraint(np.ones(K), 1, 1),
            ),
        ),
        "inverse_frequencies": (
            "TfidfTransformer",
            lambda: text.inverse_frequencies(counts),
            lambda: TfidfTransformer().fit(counts),
        ),
    }


def errors(n):
    """Print how far off the two functions are that we keep for their answers."""
    rng = np.random.default_rng(0)
    (x,), _, _ = imvc.make_blobs([n // K] * K, [300], separation=30)
    apart = graphs.normalized_affinity(binary_graph(neighbors.nearest_neighbors(x, K)[0]))
    spectra = eigen.top_eigen(apart, K)[0], eigsh(apart, K, which="LA", tol=1e-4, v0=x[:, 0])[0]
    ours, theirs = (np.count_nonzero(values > 0.999) for values in spectra)
    n_parts = sparse.csgraph.connected_components(apart)[0]
    terminal.say(f"Of a graph's {n_parts} components, top_eigen finds {ours} and eigsh {theirs}.")
    squared = pairwise_squares(x)
    exact = exact_gaussian(squared, 1)
    nystroem = Nystroem(gamma=0.5 / median_square(squared), random_state=0)
    factors = landmark_gaussian(x, 1, 100, rng).factor, nystroem.fit_transform(x)
    ours, theirs = (np.linalg.norm(f @ f.T - exact) / np.linalg.norm(exact) for f in factors)
    terminal.say(f"At rank 100, landmark_gaussian is {ours:.1%} off and Nystroem {theirs:.1%}.")


def seconds(call):
    """Return the least CPU time of a call, among as many as fit in a fifth of a second."""
    timer = Timer(call, timer=time.process_time)
    first = timer.timeit(1)
    return min([first, *timer.repeat(int(0.2 / first), 1)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("functions", nargs="*")
    by_size = [cases(n) for n in SIZES]
    terminal.say(f"{'function':22}{'beside':22}" + "".join(f"{f'n = {n:,}':>11}" for n in SIZES))
    for name in parser.parse_args().functions or by_size[0]:
        libraries, ours, theirs = zip(*(each[name] for each in by_size), strict=True)
        ratios = [seconds(b) / seconds(a) for a, b in zip(ours, theirs, strict=True)]
        terminal.say(f"{name:22}{libraries[0]:22}" + "".join(f"{r:11.1f}" for r in ratios))
    errors(SIZES[-1])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
