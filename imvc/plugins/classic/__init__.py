"""The classic methods. Those that need complete views run behind a completion stage."""

from dataclasses import replace
from functools import partial

from imvc import MethodSpec, Patterns, StageEntry, StageSpec, hookimpl
from imvc.plugins.classic.presets import PAPERS

_method = partial(
    MethodSpec,
    family="classic",
    patterns="any, by completion",
    cost="n² for the neighbour fill, up to 10,000 samples; then n",
    landmarks=10_000,
)
_PREPARE: list[StageEntry] = ["normalize", "neighbor-fill"]
_SCORES = "adaptive-scores"
_KMEANS = {"kmeans": {"unit_rows": True}}
_graph_method = partial(_method, cost="n² for the neighbour search, up to 10,000 samples")
_linear_method = partial(_method, patterns=Patterns.ANY, cost="n", landmarks=None)
_native_graph_method = partial(_graph_method, patterns=Patterns.ANY)
_COREG = "Kumar, Rai and Daumé III, NIPS 2011"
_KERNELS: list[StageEntry] = [*_PREPARE, "gaussian-kernel"]
# Filled rows are means, so they are short, and would be everyone's neighbours if left so.
_FILLED: list[StageEntry] = [*_PREPARE, "pca", "unit-rows"]


def _knn(n_neighbors: int, weights: str = "binary") -> StageEntry:
    return {"knn-graph": {"n_neighbors": n_neighbors, "weights": weights}}


def _ensemble(n_partitions: int, **params: bool) -> StageEntry:
    """Many rough partitions say more than one polished one."""
    return {
        "base-partitions": {"n_partitions": n_partitions, "n_init": 1, "max_iter": 10, **params}
    }


def _graphs(n_neighbors: int, weights: str) -> list[StageEntry]:
    return ["normalize", _knn(n_neighbors, weights), "graph-row-completion"]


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
    _graph_method(
        "pareto",
        [_SCORES, "neighbor-fill", "unit-rows", _knn(10), "pareto", _KMEANS],
        summary="The graph cuts that no other cut beats in every view.",
        paper="Wang, Qian, Ye and Davidson, SDM 2013",
    ),
    _native_graph_method(
        "lmf",
        [_SCORES, _knn(10), "lmf", _KMEANS],
        summary="One shared factor of all the views' graphs.",
        paper="After Tang, Lu and Dhillon, ICDM 2009",
    ),
    _native_graph_method(
        "similarity-nmf",
        [_SCORES, _knn(10), "similarity-nmf", "argmax"],
        summary="NMF of a mixture of the views' graphs, with learned weights.",
        paper="After Lange and Buhmann, NIPS 2005",
    ),
    _native_graph_method(
        "dcnmf",
        [_SCORES, "non-negative", _knn(5), "dcnmf", _KMEANS],
        summary="NMF per view, near a common factor and smooth on each view's graph.",
        paper="After Qian, Shen, Gu, Tang and Ding, DICTA 2016",
    ),
    _native_graph_method(
        "imsl",
        [_SCORES, "imsl", _KMEANS],
        summary="Sparse projections of the views onto one cluster indicator.",
        paper="After Yin, Wu and Wang, CIKM 2015",
    ),
    _linear_method(
        "imf",
        [_SCORES, _ensemble(10, vary_clusters=True), "imf", "argmax"],
        summary="NMF that groups each view's clusters into meta-clusters.",
        paper="After Greene and Cunningham, ECML PKDD 2009",
    ),
    _linear_method(
        "patterns",
        [_SCORES, _ensemble(5, soft=True), "patterns", "argmax"],
        summary="The soft clustering that maps best onto each view's own.",
        paper="After Long, Yu and Zhang, SDM 2008",
    ),
    _method(
        "mvec",
        [_SCORES, _ensemble(20, vary_clusters=True), "mvec", "spectral"],
        summary="A low-rank graph behind an ensemble of each view's clusterings.",
        paper="After Tao, Liu, Li, Ding and Fu, IJCAI 2017",
        patterns=Patterns.ANY,
        cost="n³ up to 500 samples; then n",
        landmarks=500,
    ),
    _linear_method(
        "mspl",
        [_SCORES, "mspl", "argmax"],
        summary="k-means that learns from well-fitted samples and views first.",
        paper="After Xu, Tao and Xu, IJCAI 2015",
    ),
    _linear_method(
        "sparse-cocluster",
        [_SCORES, "sparse-cocluster", "argmax"],
        summary="One cluster at a time, each with its own features in every view.",
        paper="Sun, Lu, Xu and Bi, ICML 2015",
    ),
    _method(
        "wmcfs",
        [_SCORES, "neighbor-fill", "wmcfs", "argmax"],
        summary="k-means with learned weights on views, and squared ones on features.",
        paper="After Xu, Wang and Lai, Pattern Recognition 2016",
    ),
    _method(
        "dekm",
        [_SCORES, "neighbor-fill", "dekm", "argmax"],
        summary="k-means in each view's discriminant directions, with learned view weights.",
        paper="After Xu, Han and Nie, CVPR 2016",
    ),
    _method(
        "okkc",
        [_SCORES, "neighbor-fill", "gaussian-kernel", "center-kernel", "okkc", "argmax"],
        summary="Kernel k-means, with kernel weights that a classifier of its labels learns.",
        paper="After Yu et al., IEEE TPAMI 2012",
    ),
    _method(
        "elm",
        [_SCORES, "random-features", "pca", "neighbor-fill", "linear-kernel", "mvkkm", "argmax"],
        summary="Weighted kernel k-means behind a random, untrained layer for each view.",
        paper="After Wang, Dou, Liu, Lv and Li, Neurocomputing 2016",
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
    "pareto": "pareto:Pareto",
    "lmf": "lmf:Lmf",
    "similarity-nmf": "similarity_nmf:SimilarityNmf",
    "dcnmf": "dcnmf:Dcnmf",
    "imsl": "imsl:Imsl",
    "imf": "imf:Imf",
    "patterns": "patterns:CommonPattern",
    "mvec": "mvec:Mvec",
    "mspl": "mspl:Mspl",
    "sparse-cocluster": "sparse_cocluster:SparseCocluster",
    "wmcfs": "wmcfs:Wmcfs",
    "dekm": "dekm:Dekm",
    "okkc": "okkc:Okkc",
}
_REPRESENTATIONS = [
    (
        "base-partitions",
        "base_partitions:BasePartitions",
        "Describe each view by clusterings of it.",
    ),
    ("random-features", "elm:RandomFeatures", "A wide, random, untrained layer for each view."),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the classic methods' stages."""
    solvers = [(m.name, _SOLVERS[m.name], m.summary) for m in _METHODS if m.name in _SOLVERS]
    stages = [*solvers, *_REPRESENTATIONS]
    return [StageSpec(name, f"{__name__}.{target}", summary) for name, target, summary in stages]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the classic methods."""
    return [replace(method, presets={"paper": PAPERS[method.name]}) for method in _METHODS]
