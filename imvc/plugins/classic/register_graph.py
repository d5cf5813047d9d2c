"""Registrations of the classic graph and subspace methods."""

from functools import partial

from imvc.core.specs import MethodSpec, StageEntry, StageSpec

_method = partial(
    MethodSpec,
    family="classic",
    patterns="any, by completion",
    cost="n² for the neighbour search, up to 10,000 samples",
    landmarks=10_000,
)
# Filled rows are means, so they are short, and would be everyone's neighbours if left so.
_FILLED: list[StageEntry] = ["normalize", "neighbor-fill", "pca", "unit-rows"]


def _graphs(n_neighbors: int, weights: str) -> list[StageEntry]:
    graph = {"knn-graph": {"n_neighbors": n_neighbors, "weights": weights}}
    return ["normalize", graph, "graph-row-completion"]


METHODS = [
    _method(
        "mmsc",
        [*_graphs(5, "self-tuning"), "mmsc", "argmax"],
        summary="A non-negative indicator near every view's spectral embedding.",
        paper="Cai, Nie, Huang and Kamangar, CVPR 2011",
    ),
    _method(
        "amgl",
        [*_graphs(5, "adaptive"), "amgl", "kmeans"],
        summary="A spectral embedding of self-weighted graphs.",
        paper="Nie, Li and Li, IJCAI 2016",
    ),
    _method(
        "mlan",
        [*_FILLED, "mlan", "components"],
        summary="One adaptive-neighbour graph from self-weighted distances.",
        paper="Nie, Cai and Li, AAAI 2017",
    ),
    _method(
        "swmc",
        [*_graphs(10, "adaptive"), "swmc", "components"],
        summary="The graph with one component per cluster nearest to all views' graphs.",
        paper="Nie, Li and Li, IJCAI 2017",
    ),
    _method(
        "pairwise-ssc",
        [*_FILLED, "pairwise-ssc", "spectral"],
        summary="Sparse self-expression whose coefficients agree between views.",
        paper="Yin, Wu, He and Wang, Neurocomputing 2015",
    ),
    _method(
        "mvsc",
        [*_FILLED, "mvsc", "kmeans"],
        summary="Self-expression per view, tied by one spectral embedding.",
        paper="Gao, Nie, Li and Huang, ICCV 2015",
    ),
]

STAGES = [
    StageSpec(method.name, f"{__package__}.{target}", method.summary)
    for method, target in zip(
        METHODS,
        [
            "mmsc:Mmsc",
            "amgl:Amgl",
            "mlan:Mlan",
            "swmc:Swmc",
            "pairwise_ssc:PairwiseSsc",
            "mvsc:Mvsc",
        ],
        strict=True,
    )
]
