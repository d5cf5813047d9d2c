"""Registrations of the classic kernel and projection methods."""

from functools import partial

from imvc.core.specs import MethodSpec, StageEntry, StageSpec

_method = partial(
    MethodSpec,
    family="classic",
    patterns="any, by completion",
    cost="n² for the neighbour fill, up to 10,000 samples; then n",
    landmarks=10_000,
)
_KERNELS: list[StageEntry] = ["normalize", "neighbor-fill", "gaussian-kernel"]
_KMEANS = {"kmeans": {"unit_rows": True}}
_COREG = "Kumar, Rai and Daumé III, NIPS 2011"

METHODS = [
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
        ["normalize", "neighbor-fill", "cca", "kmeans"],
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
    "cotrain": "cotrain:Cotrain",
    "coreg-pairwise": "coreg:CoregPairwise",
    "coreg-centroid": "coreg:CoregCentroid",
    "mvkkm": "mvkkm:Mvkkm",
    "cca": "cca:Cca",
}
STAGES = [
    StageSpec(method.name, f"{__package__}.{_SOLVERS[method.name]}", method.summary)
    for method in METHODS
    if method.name in _SOLVERS
]
