"""Matrix factorisation: explain every view by one set of coefficients for each sample."""

from collections.abc import Sequence
from typing import Any

from imvc import MethodSpec, StageEntry, StageSpec, hookimpl

_SCALED = ["normalize"]
_NON_NEGATIVE = [*_SCALED, "non-negative"]
_BY_DIRECTION = {"kmeans": {"unit_rows": True}}
_START = "The factorisations' start alone: k-means on joint principal scores."
_NEIGHBOR_COST = "n² to find neighbours, in linear memory"


def _graph(n_neighbors: int) -> StageEntry:
    return {"knn-graph": {"n_neighbors": n_neighbors, "weights": "binary"}}


def _paper(
    name: str, front: Sequence[StageEntry], last: StageEntry, **params: Any
) -> tuple[str, list[StageEntry]]:
    return name, [*front, {name: {"init": "paper", **params}}, last]


def _kmeans(*, unit_rows: bool) -> StageEntry:
    return {"kmeans": {"n_init": 20, "unit_rows": unit_rows}}


_UNIT_SUM = ["non-negative", "unit-sum"]
_PAPERS = dict(
    [
        _paper("pmvc", ["non-negative"], _BY_DIRECTION, max_iter=20, tol=1e-6),
        _paper("img", ["unit-columns"], {"spectral": {"n_init": 100}}, spread=100.0, max_iter=200),
        _paper("pmsc", ["unit-rows"], "spectral", max_iter=30, tol=1e-5),
        _paper("daimc", ["unit-rows"], "kmeans", tol=1e-4),
        _paper("opimc", ["unit-rows"], "argmax", chunk_size=50, tol=1e-6),
        _paper("multinmf", _UNIT_SUM, "kmeans", pull=0.01, max_iter=200, tol=1e-6),
        _paper("mic", _UNIT_SUM, _kmeans(unit_rows=False), pull=0.01, sparsity=1e-5, max_iter=200),
        _paper(
            "omvc",
            _UNIT_SUM,
            _kmeans(unit_rows=False),
            pull=0.01,
            sparsity=1e-5,
            chunk_size=50,
            n_passes=2,
            forgetting=0.0,
            max_iter=200,
        ),
        _paper(
            "gpmvc",
            [*_UNIT_SUM, _graph(5)],
            _kmeans(unit_rows=True),
            pull=0.1,
            smoothness=0.01,
            max_iter=200,
        ),
        _paper(
            "imc-grmf",
            ["unit-rows", _graph(10)],
            _kmeans(unit_rows=True),
            pull=100.0,
            max_iter=100,
            tol=1e-7,
        ),
        _paper(
            "pimvc",
            ["unit-rows"],
            _kmeans(unit_rows=False),
            n_neighbors=3,
            smoothness=1.0,
            ridge=50.0,
            max_iter=4,
        ),
        _paper("simc-adc", ["standardize"], _BY_DIRECTION),
    ]
)


def _method(
    name: str,
    solver: str,
    stages: Sequence[StageEntry],
    summary: str,
    paper: str,
    cost: str = "n",
) -> tuple[StageSpec, MethodSpec]:
    target = f"{__name__}.{name.replace('-', '_')}:{solver}"
    presets = {"paper": _PAPERS[name]}
    method = MethodSpec(name, stages, "factorization", summary, paper, cost=cost, presets=presets)
    return StageSpec(name, target, summary), method


_METHODS = [
    _method(
        "pmvc",
        "Pmvc",
        [*_NON_NEGATIVE, "pmvc", _BY_DIRECTION],
        "Sparse NMF of the observed rows, with one shared factor.",
        "Li, Jiang and Zhou, AAAI 2014",
    ),
    _method(
        "img",
        "Img",
        [*_SCALED, "img", "spectral"],
        "A shared factor, and a graph learned on it.",
        "Zhao, Liu and Fu, IJCAI 2016",
        _NEIGHBOR_COST,
    ),
    _method(
        "pmsc",
        "Pmsc",
        [*_SCALED, "pmsc", "spectral"],
        "A shared factor whose rows express one another.",
        "After Xu, Guo, Zheng, Wang and Luo, ACM Multimedia 2018",
        _NEIGHBOR_COST,
    ),
    _method(
        "daimc",
        "Daimc",
        [*_SCALED, "daimc", _BY_DIRECTION],
        "Semi-NMF with one shared factor and aligned bases.",
        "Hu and Chen, IJCAI 2018",
    ),
    _method(
        "opimc",
        "Opimc",
        [*_SCALED, "opimc", "argmax"],
        "k-means on the observed rows, in one pass; can stream.",
        "Hu and Chen, AAAI 2019",
    ),
    _method(
        "multinmf",
        "MultiNmf",
        [*_NON_NEGATIVE, "multinmf", _BY_DIRECTION],
        "NMF of each mean-filled view, pulled to a consensus.",
        "Liu, Wang, Gao and Han, SDM 2013",
    ),
    _method(
        "mic",
        "Mic",
        [*_NON_NEGATIVE, "mic", _BY_DIRECTION],
        "NMF of each view with down-weighted filled rows, pulled to a consensus.",
        "Shao, He and Yu, ECML PKDD 2015",
    ),
    _method(
        "omvc",
        "Omvc",
        [*_NON_NEGATIVE, "omvc", _BY_DIRECTION],
        "Weighted NMF with a consensus, chunk by chunk; can stream.",
        "Shao, He, Lu and Yu, IEEE BigData 2016",
    ),
    _method(
        "gpmvc",
        "Gpmvc",
        [*_NON_NEGATIVE, _graph(5), "gpmvc", _BY_DIRECTION],
        "Graph-regularised NMF of each view, pulled to a consensus.",
        "Rai, Negi, Chaudhury and Deshmukh, ICPR 2016",
        _NEIGHBOR_COST,
    ),
    _method(
        "imc-grmf",
        "ImcGrmf",
        [*_SCALED, _graph(10), "imc-grmf", _BY_DIRECTION],
        "Orthogonal factors that rebuild each sample's neighbours, pulled to a consensus.",
        "Wen, Zhang, Xu and Zhong, ECCV Workshops 2018",
        _NEIGHBOR_COST,
    ),
    _method(
        "pimvc",
        "Pimvc",
        [*_SCALED, "pimvc", _BY_DIRECTION],
        "Linear projections onto one graph-smoothed embedding.",
        "Deng, Wen, Liu, Yan, Xu and Xu, IEEE TNNLS 2023",
        _NEIGHBOR_COST,
    ),
    _method(
        "simc-adc",
        "SimcAdc",
        [*_SCALED, "simc-adc", _BY_DIRECTION],
        "Each view's graph to a few anchors, aligned with a consensus.",
        "After He, Zhang and Wei, Information Sciences 2023",
    ),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register each method's solver."""
    start = StageSpec("shared-start", f"{__name__}.start:SharedStart", _START)
    return [start, *(stage for stage, _ in _METHODS)]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the methods, and their start as a baseline."""
    stages = [*_SCALED, "shared-start", "argmax"]
    start = MethodSpec("shared-start", stages, "baseline", _START, cost="n")
    return [start, *(method for _, method in _METHODS)]
