"""The classic methods with their papers' settings, as far as those are known.

Most of these papers take complete views and name no scaling. They then get unit rows and mean fill,
as in Wen et al., "A Survey on Incomplete Multi-view Clustering", 2022.
"""

from typing import Any

from imvc import StageEntry

_ROWS: list[StageEntry] = ["unit-rows"]
_FILLED: list[StageEntry] = [*_ROWS, "mean-fill"]
_STANDARD: list[StageEntry] = ["standardize", "mean-fill"]
_KERNELS: list[StageEntry] = [*_FILLED, {"gaussian-kernel": {"rank": "full"}}]
_KMEANS: StageEntry = {"kmeans": {"unit_rows": True}}


def _knn(n_neighbors: int, weights: str = "binary") -> StageEntry:
    return {"knn-graph": {"n_neighbors": n_neighbors, "weights": weights}}


def _partitions(**params: Any) -> StageEntry:
    return {"base-partitions": params}


PAPERS: dict[str, list[StageEntry]] = {
    "rmkmc": [*_FILLED, {"rmkmc": {"init": "paper"}}, "argmax"],
    "tw-kmeans": [*_STANDARD, {"tw-kmeans": {"init": "paper"}}, "argmax"],
    "cofkm": [*_STANDARD, {"cofkm": {"fuzziness": 1.25}}, "argmax"],
    "structured-sparsity": [*_STANDARD, "structured-sparsity", "kmeans"],
    "joint-nmf": ["non-negative", "mean-fill", "joint-nmf", "kmeans"],
    "mmsc": [*_FILLED, _knn(5, "self-tuning"), {"mmsc": {"tol": 0.0}}, "argmax"],
    "amgl": [*_FILLED, _knn(5, "adaptive"), {"amgl": {"tol": 1e-8}}, {"kmeans": {"n_init": 1}}],
    "mlan": ["standardize-rows", "mean-fill", "mlan", "components"],
    "swmc": [*_FILLED, _knn(10, "adaptive"), {"swmc": {"tol": 1e-8}}, "components"],
    "pairwise-ssc": [*_FILLED, "pairwise-ssc", "spectral"],
    "mvsc": [*_FILLED, "mvsc", "kmeans"],
    "cotrain": [*_KERNELS, "cotrain", "kmeans"],
    "coreg-pairwise": [*_KERNELS, "coreg-pairwise", _KMEANS],
    "coreg-centroid": [*_KERNELS, "coreg-centroid", _KMEANS],
    "mvkkm": [*_KERNELS, {"mvkkm": {"power": 1.5}}, "argmax"],
    "cca": [*_FILLED, "cca", "kmeans"],
    "kcca": [*_KERNELS, "center-kernel", "kcca", _KMEANS],
    "pareto": [*_FILLED, _knn(10), "pareto", _KMEANS],
    "lmf": [*_FILLED, _knn(10), "lmf", _KMEANS],
    "similarity-nmf": [*_FILLED, _knn(10), "similarity-nmf", "argmax"],
    "dcnmf": [*_ROWS, "non-negative", _knn(5), "dcnmf", _KMEANS],
    "imsl": [*_ROWS, "imsl", _KMEANS],
    "imf": [*_ROWS, _partitions(), "imf", "argmax"],
    "patterns": [*_FILLED, _partitions(soft=True), "patterns", "argmax"],
    "mvec": [
        *_FILLED,
        _partitions(n_partitions=100, vary_clusters=True, n_init=1),
        "mvec",
        "spectral",
    ],
    "mspl": [*_FILLED, "mspl", "argmax"],
    "sparse-cocluster": [*_FILLED, "sparse-cocluster", "argmax"],
    "wmcfs": [*_STANDARD, "wmcfs", "argmax"],
    "dekm": [*_FILLED, "dekm", "argmax"],
    "okkc": [*_KERNELS, "center-kernel", "okkc", "argmax"],
    "elm": [
        *_FILLED,
        "random-features",
        {"linear-kernel": {"rank": "full"}},
        "mvkkm",
        "argmax",
    ],
}
