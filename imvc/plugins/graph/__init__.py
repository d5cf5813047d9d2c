"""The graph family: methods that fuse or learn a neighbour graph per view."""

from imvc import MethodSpec, StageEntry, StageSpec, hookimpl

_STAGES = [
    ("knn-graph", "knn:KnnGraph", "A sparse nearest-neighbour graph per view."),
    (
        "graph-row-completion",
        "completion:GraphRowCompletion",
        "Fill a graph's missing rows from the other views' graphs.",
    ),
    (
        "index-graph-fusion",
        "index_fusion:IndexGraphFusion",
        "Fuse incomplete graphs through index matrices, with learned view weights.",
    ),
    (
        "perturbation-fusion",
        "perturbation:PerturbationFusion",
        "Average graphs with weights that least disturb their embeddings.",
    ),
    ("components", "components:Components", "Make each connected component a cluster."),
    ("scimc", "scimc:Scimc", "Complete each view's embedding from the consensus, in turns."),
    ("cgl-imc", "cgl_imc:CglImc", "Learn a consensus graph with one component per cluster."),
    ("imsc-agl", "imsc_agl:ImscAgl", "Learn low-rank graphs and their embeddings together."),
    ("srlc", "srlc:Srlc", "Learn per-view embeddings and shared memberships together."),
    ("awgf-imsc", "awgf_imsc:AwgfImsc", "Learn graphs on per-view factors and fuse them."),
    ("imsr", "imsr:Imsr", "Learn one self-representation of all views, and the missing rows."),
]


def _method(
    name: str, stages: list[StageEntry], summary: str, paper: str, landmarks: int = 10_000
) -> MethodSpec:
    cost = f"n² for the neighbour search, up to {landmarks:,} samples"
    presets = {"paper": _PAPERS[name]}
    return MethodSpec(
        name, stages, "graph", summary, paper, cost=cost, landmarks=landmarks, presets=presets
    )


_UNIT_KMEANS: StageEntry = {"kmeans": {"unit_rows": True}}
_COMPLETED_GRAPHS: list[StageEntry] = [
    "normalize",
    {"knn-graph": {"n_neighbors": 15}},
    "graph-row-completion",
]
_ANY_SIZE = 1_000_000
_PAPERS: dict[str, list[StageEntry]] = {
    "scimc": [
        {"knn-graph": {"n_neighbors": _ANY_SIZE, "weights": "heat"}},
        {"scimc": {"tol": 1e-6}},
        _UNIT_KMEANS,
    ],
    "pic": ["standardize-rows", *_COMPLETED_GRAPHS[1:], "perturbation-fusion", _UNIT_KMEANS],
    "cgl-imc": [*_COMPLETED_GRAPHS[1:], "cgl-imc", "components"],
    "imsc-agl": [
        "unit-rows",
        {"knn-graph": {"n_neighbors": 3, "weights": "binary"}},
        {"imsc-agl": {"exact_up_to": _ANY_SIZE, "tol": 1e-7}},
        {"kmeans": {"unit_rows": True, "n_init": 20}},
    ],
    "srlc": [{"knn-graph": {"weights": "self-tuning"}}, {"srlc": {"init": "paper"}}, "argmax"],
    "awgf-imsc": [
        "unit-columns",
        {"knn-graph": {"n_neighbors": 3, "weights": "heat"}},
        {"awgf-imsc": {"max_iter": 100, "tol": 1e-5}},
        "spectral",
    ],
    "imsr": [
        {"compress": {"n_components": 300}},
        "unit-rows",
        {"imsr": {"max_iter": 100, "tol": 1e-3}},
        _UNIT_KMEANS,
    ],
}


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the graph stages."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the graph methods."""
    return [
        _method(
            "scimc",
            ["normalize", {"knn-graph": {"weights": "heat"}}, "scimc", _UNIT_KMEANS],
            summary="Spectral embeddings per view, completed from their consensus.",
            paper="Gao, Peng and Jian, IIP 2016",
            landmarks=30_000,
        ),
        _method(
            "pic",
            [*_COMPLETED_GRAPHS, "perturbation-fusion", _UNIT_KMEANS],
            summary="Completed graphs, weighted by spectral perturbation.",
            paper="Wang, Zong, Liu, Yang and Zhou, IJCAI 2019",
            landmarks=30_000,
        ),
        _method(
            "cgl-imc",
            [*_COMPLETED_GRAPHS, "cgl-imc", "components"],
            summary="A self-weighted consensus graph whose components are the clusters.",
            paper="Zhou, Wang and Yang, PAKDD 2019",
        ),
        _method(
            "imsc-agl",
            [
                {"normalize": {"offset": 2.0, "softness": 0.0}},
                {"knn-graph": {"n_neighbors": 5, "weights": "binary"}},
                "imsc-agl",
                _UNIT_KMEANS,
            ],
            summary="Low-rank self-expression graphs with co-regularised embeddings.",
            paper="Wen, Xu and Liu, IEEE Transactions on Cybernetics 2020",
        ),
        _method(
            "srlc",
            ["normalize", {"knn-graph": {"weights": "self-tuning"}}, "srlc", "argmax"],
            summary="Graph embeddings and fuzzy labels learned together.",
            paper="Zhuge, Hou, Liu, Tao and Yi, IJCAI 2019",
            landmarks=30_000,
        ),
        _method(
            "awgf-imsc",
            ["normalize", {"knn-graph": {"weights": "heat"}}, "awgf-imsc", "spectral"],
            summary="Graphs learned on per-view factors, fused with learned weights.",
            paper="Zhang, Wang, Hu, Cheng, Guo, Zhu and Cai, Sensors 2020",
        ),
        MethodSpec(
            "imsr",
            ["normalize", {"pca": {"n_components": 30}}, "unit-rows", "imsr", _UNIT_KMEANS],
            family="graph",
            summary="One self-representation of all views, learned with the missing rows.",
            paper="Liu et al., ACM Multimedia 2021",
            cost="n",
            presets={"paper": _PAPERS["imsr"]},
        ),
    ]
