"""Registrations of the classic methods with cluster centres or a shared indicator."""

from functools import partial

from imvc.core.specs import MethodSpec, StageEntry, StageSpec

_method = partial(
    MethodSpec,
    family="classic",
    patterns="any, by completion",
    cost="n² for the neighbour fill, up to 10,000 samples; then n",
    landmarks=10_000,
)
_PREPARE: list[StageEntry] = ["normalize", "neighbor-fill"]
_KMEANS = {"kmeans": {"unit_rows": True}}

METHODS = [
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
]

_SOLVERS = {
    "rmkmc": "rmkmc:Rmkmc",
    "tw-kmeans": "tw_kmeans:TwKmeans",
    "cofkm": "cofkm:Cofkm",
    "structured-sparsity": "structured_sparsity:StructuredSparsity",
    "joint-nmf": "joint_nmf:JointNmf",
}
STAGES = [StageSpec(m.name, f"{__package__}.{_SOLVERS[m.name]}", m.summary) for m in METHODS]
