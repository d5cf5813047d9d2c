"""Methods made for complete views, each behind a completion stage that can be swapped."""

from functools import partial

from imvc import MethodSpec, StageEntry, StageSpec, hookimpl

_method = partial(
    MethodSpec,
    family="classic",
    patterns="any, by completion",
    cost="n² for the neighbour fill, up to 10,000 samples; then n",
    landmarks=10_000,
)
_PREPARE: list[StageEntry] = ["normalize", "neighbor-fill"]
_KMEANS = {"kmeans": {"unit_rows": True}}
_graph_method = partial(_method, cost="n² for the neighbour search, up to 10,000 samples")
_COREG = "Kumar, Rai and Daumé III, NIPS 2011"
_KERNELS: list[StageEntry] = [*_PREPARE, "gaussian-kernel"]
# Filled rows are means, so they are short, and would be everyone's neighbours if left so.
_FILLED: list[StageEntry] = [*_PREPARE, "pca", "unit-rows"]


def _graphs(n_neighbors: int, weights: str) -> list[StageEntry]:
    graph = {"knn-graph": {"n_neighbors": n_neighbors, "weights": weights}}
    return ["normalize", graph, "graph-row-completion"]


_METHODS = [
    _method(
        "rmkmc",
        [*_PREPARE, "rmkmc", "argmax"],
        summary="k-means with unsquared distances and learned view weights.",
        paper="Cai, Nie and Huang, IJCAI 2013",
    ),
    _method(
        "tw-kmeans",
        [*_PREPARE, "tw-kmeans", "argmax"],
        summary="k-means with learned weights on views and on features.",
        paper="Chen, Xu, Huang and Ye, IEEE TKDE 2013",
    ),
    _method(
        "cofkm",
        [*_PREPARE, "cofkm", "argmax"],
        summary="Fuzzy k-means in each view, with a penalty on disagreement.",
        paper="Cleuziou, Exbrayat, Martin and Sublemontier, ICDM 2009",
    ),
    _method(
        "structured-sparsity",
        [*_PREPARE, "structured-sparsity", _KMEANS],
        summary="An indicator that few views and few features predict linearly.",
        paper="Wang, Nie and Huang, ICML 2013",
    ),
    _method(
        "joint-nmf",
        [*_PREPARE, "non-negative", "joint-nmf", _KMEANS],
        summary="NMF of all views with shared coefficients.",
        paper="Akata, Thurau and Bauckhage, CVWW 2011",
    ),
    _graph_method(
        "mmsc",
        [*_graphs(5, "self-tuning"), "mmsc", "argmax"],
        summary="A non-negative indicator near every view's spectral embedding.",
        paper="Cai, Nie, Huang and Kamangar, CVPR 2011",
    ),
    _graph_method(
        "amgl",
        [*_graphs(5, "adaptive"), "amgl", "kmeans"],
        summary="A spectral embedding of self-weighted graphs.",
        paper="Nie, Li and Li, IJCAI 2016",
    ),
    _graph_method(
        "mlan",
        [*_FILLED, "mlan", "components"],
        summary="One adaptive-neighbour graph from self-weighted distances.",
        paper="Nie, Cai and Li, AAAI 2017",
    ),
    _graph_method(
        "swmc",
        [*_graphs(10, "adaptive"), "swmc", "components"],
        summary="The graph with one component per cluster nearest to all views' graphs.",
        paper="Nie, Li and Li, IJCAI 2017",
    ),
    _graph_method(
        "pairwise-ssc",
        [*_FILLED, "pairwise-ssc", "spectral"],
        summary="Sparse self-expression whose coefficients agree between views.",
        paper="Yin, Wu, He and Wang, Neurocomputing 2015",
    ),
    _graph_method(
        "mvsc",
        [*_FILLED, "mvsc", "kmeans"],
        summary="Self-expression per view, tied by one spectral embedding.",
        paper="Gao, Nie, Li and Huang, ICCV 2015",
    ),
    _method(
        "cotrain",
        [*_KERNELS, "cotrain", "kmeans"],
        summary="Each view's graph is filtered by the others' spectral embeddings.",
        paper="Kumar and Daumé III, ICML 2011",
    ),
    _method(
        "coreg-pairwise",
        [*_KERNELS, "coreg-pairwise", _KMEANS],
        summary="Spectral embeddings that are rewarded for agreeing in pairs.",
        paper=_COREG,
    ),
    _method(
        "coreg-centroid",
        [*_KERNELS, "coreg-centroid", _KMEANS],
        summary="Spectral embeddings that are rewarded for agreeing with a consensus.",
        paper=_COREG,
    ),
    _method(
        "mvkkm",
        [*_KERNELS, "mvkkm", "argmax"],
        summary="Kernel k-means on a weighted sum of kernels.",
        paper="Tzortzis and Likas, ICDM 2012",
    ),
    _method(
        "cca",
        [*_PREPARE, "cca", "kmeans"],
        summary="Canonical correlation analysis.",
        paper="Chaudhuri, Kakade, Livescu and Sridharan, ICML 2009",
    ),
    _method(
        "kcca",
        [*_KERNELS, "center-kernel", "kcca", _KMEANS],
        summary="Kernel canonical correlation analysis.",
        paper="Blaschko and Lampert, CVPR 2008",
    ),
]

# The stage `kcca` belongs to the kernel family.
_SOLVERS = {
    "rmkmc": "rmkmc:Rmkmc",
    "tw-kmeans": "tw_kmeans:TwKmeans",
    "cofkm": "cofkm:Cofkm",
    "structured-sparsity": "structured_sparsity:StructuredSparsity",
    "joint-nmf": "joint_nmf:JointNmf",
    "mmsc": "mmsc:Mmsc",
    "amgl": "amgl:Amgl",
    "mlan": "mlan:Mlan",
    "swmc": "swmc:Swmc",
    "pairwise-ssc": "pairwise_ssc:PairwiseSsc",
    "mvsc": "mvsc:Mvsc",
    "cotrain": "cotrain:Cotrain",
    "coreg-pairwise": "coreg:CoregPairwise",
    "coreg-centroid": "coreg:CoregCentroid",
    "mvkkm": "mvkkm:Mvkkm",
    "cca": "cca:Cca",
}


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the classic methods' solvers."""
    solved = (method for method in _METHODS if method.name in _SOLVERS)
    return [StageSpec(m.name, f"{__name__}.{_SOLVERS[m.name]}", m.summary) for m in solved]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the classic methods."""
    return _METHODS
