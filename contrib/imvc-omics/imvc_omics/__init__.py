"""Methods from cancer subtyping and single-cell integration."""

import imvc

IMVC_INTERFACE = 1

_STAGES = [
    (
        "scaled-exponential",
        "similarity:ScaledExponential",
        "A dense similarity per view, scaled by each sample's neighbourhood.",
    ),
    ("nemo", "nemo:Nemo", "Average neighbourhood graphs over the shared views."),
    ("snf", "snf:Snf", "Diffuse each view's graph through the others."),
    ("sumo", "sumo:Sumo", "Symmetric NMF of all graphs, with a consensus over resamples."),
    ("monet", "monet:Monet", "Modules of samples that choose their own views."),
    ("mlmf", "mlmf:Mlmf", "Sparse semi-NMF of each view, pulled to a consensus."),
    ("mofa", "mofa:Mofa", "Bayesian factors, each of which acts in some of the views."),
    ("stabmap", "stabmap:StabMap", "Project all samples onto a few patterns' components."),
    ("wnn", "wnn:Wnn", "Shared neighbours, under each sample's own view weights."),
    (
        "partial-fusion",
        "partial_fusion:PartialFusion",
        "Diffuse graphs that partly overlap through each other.",
    ),
    ("mrgcn", "mrgcn:Mrgcn", "Graph autoencoders that rebuild the features and the graphs."),
    ("integrao", "integrao:Integrao", "Graph encoders that keep each fused graph, and agree."),
]
_EXTRAS = {"mrgcn": "deep", "integrao": "deep"}
_BY_DIRECTION = {"kmeans": {"unit_rows": True}}
_NEIGHBOR_COST = "n² to find neighbours, in linear memory"
_SIMILARITY = {"scaled-exponential": {"n_neighbors": 20}}
_PAPERS: dict[str, list[imvc.StageEntry]] = {
    "nemo": [
        "standardize",
        {"scaled-exponential": {"n_groups": 6}},
        {"nemo": {"n_groups": 6}},
        "spectral",
    ],
    "snf": ["standardize", "mean-fill", _SIMILARITY, "snf", "spectral"],
    "sumo": [
        "standardize",
        {"scaled-exponential": {"n_groups": 10}},
        {"sumo": {"n_runs": 60, "max_iter": 500}},
        _BY_DIRECTION,
    ],
    "monet": ["standardize-rows", "monet", "argmax"],
    "mlmf": ["unit-rows", {"mlmf": {"sparsity": 1.0, "max_iter": 20, "tol": 0.0}}, _BY_DIRECTION],
    "mofa": [{"mofa": {"n_factors": 10}}, _BY_DIRECTION],
    "stabmap": ["standardize", {"stabmap": {"n_components": 50}}, _BY_DIRECTION],
    "wnn": [
        "prepare",
        "standardize",
        {"pca": {"n_components": 30}},
        "unit-rows",
        "wnn",
        "spectral",
    ],
    "mrgcn": [
        "standardize",
        {"knn-graph": {"n_neighbors": 9, "weights": "binary"}},
        {"mrgcn": {"epochs": 100, "learning_rate": 1e-3}},
        "kmeans",
    ],
    "integrao": [
        "standardize",
        {"scaled-exponential": {"n_groups": 6}},
        "partial-fusion",
        {"integrao": {"hidden": 128, "code_size": 50, "epochs": 1000}},
        "kmeans",
    ],
}


def _method(
    name: str,
    stages: list[imvc.StageEntry],
    paper: str,
    cost: str = "n",
    landmarks: int | None = None,
    summary: str | None = None,
) -> imvc.MethodSpec:
    summary = summary or next(text for stage, _, text in _STAGES if stage == name)
    return imvc.MethodSpec(
        name,
        stages,
        "omics",
        summary,
        paper,
        cost=cost,
        extra=_EXTRAS.get(name),
        landmarks=landmarks,
        presets={"paper": _PAPERS[name]},
    )


@imvc.hookimpl
def imvc_stages() -> list[imvc.StageSpec]:
    """Register the stages."""
    return [
        imvc.StageSpec(name, f"{__name__}.{target}", summary, _EXTRAS.get(name))
        for name, target, summary in _STAGES
    ]


@imvc.hookimpl
def imvc_methods() -> list[imvc.MethodSpec]:
    """Register the methods."""
    return [
        _method(
            "nemo",
            ["adaptive-scores", "scaled-exponential", "nemo", "spectral"],
            "Rappoport and Shamir, NEMO: cancer subtyping by integration of partial "
            "multi-omic data, Bioinformatics 35(18), 2019",
            cost="n²",
            summary="Neighbourhood similarities, averaged over the views that two samples share.",
        ),
        _method(
            "snf",
            ["normalize", "neighbor-fill", _SIMILARITY, "snf", "spectral"],
            "Wang et al., Similarity network fusion for aggregating data types on a genomic "
            "scale, Nature Methods 11, 2014",
            cost="n²",
            summary="Similarity network fusion of the completed views.",
        ),
        _method(
            "sumo",
            ["adaptive-scores", {"knn-graph": {"n_neighbors": 15}}, "sumo", _BY_DIRECTION],
            "Sienkiewicz et al., Cell Reports Methods 2022",
            cost=_NEIGHBOR_COST,
        ),
        _method(
            "monet",
            ["adaptive-scores", "monet", "argmax"],
            "After Rappoport, Safra and Shamir, PLoS Computational Biology 2020",
        ),
        _method(
            "mlmf",
            ["normalize", "mlmf", _BY_DIRECTION],
            "Ren, Ren and Yang, Briefings in Bioinformatics 2025",
        ),
        _method(
            "mofa",
            ["prepare", "mofa", _BY_DIRECTION],
            "Argelaguet et al., Molecular Systems Biology 2018",
        ),
        _method(
            "stabmap",
            ["adaptive-scores", "stabmap", _BY_DIRECTION],
            "Ghazanfar, Guibentif and Marioni, Nature Biotechnology 2024",
        ),
        _method(
            "wnn",
            [{"adaptive-scores": {"n_components": 30}}, "unit-rows", "wnn", "spectral"],
            "Hao et al., Cell 2021",
            cost=_NEIGHBOR_COST,
        ),
        _method(
            "mrgcn",
            [
                "adaptive-scores",
                {"knn-graph": {"n_neighbors": 9, "weights": "binary"}},
                "mrgcn",
                _BY_DIRECTION,
            ],
            "Yang, Yang, Wang and Su, Bioinformatics 2023",
            cost=_NEIGHBOR_COST,
        ),
        _method(
            "integrao",
            ["adaptive-scores", _SIMILARITY, "partial-fusion", "integrao", "kmeans"],
            "Ma et al., Nature Machine Intelligence 2025",
            cost="n² up to 2,000 samples; then n",
            landmarks=2_000,
        ),
    ]
