"""Neural networks, on PyTorch. Nothing here is imported until a stage is used."""

from imvc import MethodSpec, StageEntry, StageSpec, hookimpl
from imvc.plugins.deep.presets import PAPERS

_KMEANS: StageEntry = {"kmeans": {"unit_rows": True}}
# Name, class, the stages that follow it, summary, paper.
_METHODS: list[tuple[str, str, list[StageEntry], str, str]] = [
    (
        "cpspan",
        "cpspan:Cpspan",
        ["code-fill", "concatenate", _KMEANS],
        "Autoencoders aligned by paired samples and matched prototypes.",
        "Jin et al., CVPR 2023",
    ),
    (
        "imc-dsm",
        "imc_dsm:ImcDsm",
        [_KMEANS],
        "Graph-regularised NMF of features that each view's encoder learns.",
        "Zhao et al., Neurocomputing 2018",
    ),
    (
        "pmvc-cgan",
        "pmvc_cgan:PmvcCgan",
        ["argmax"],
        "Autoencoders with shared layers, a cycle GAN between views, and self-training.",
        "Wang et al., ICDM 2018",
    ),
    (
        "aimc",
        "aimc:Aimc",
        [_KMEANS],
        "A common code that generates every view, trained against discriminators.",
        "Xu et al., IJCAI 2019",
    ),
    (
        "completer",
        "completer:Completer",
        [_KMEANS],
        "Codes of high mutual information; missing ones are predicted from the others.",
        "Lin et al., CVPR 2021 and TPAMI 2022",
    ),
    (
        "cra",
        "cra:Cra",
        ["concatenate", _KMEANS],
        "Fill missing views with a cascade of residual autoencoders.",
        "Tran et al., CVPR 2017",
    ),
    (
        "vigan",
        "vigan:Vigan",
        ["concatenate", _KMEANS],
        "Fill missing views with a cycle GAN and a joint autoencoder.",
        "Shang et al., IEEE Big Data 2017",
    ),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the networks, and the filling of codes."""
    inputs = "Standardise, or weight counts by TF-IDF, and keep the principal components."
    filling = "Fill missing rows from the samples of highest cosine in the observed views."
    return [
        StageSpec("network-inputs", f"{__name__}.inputs:NetworkInputs", inputs),
        StageSpec("code-fill", f"{__name__}.code_filling:CodeFill", filling),
        *(
            StageSpec(name, f"{__name__}.{target}", summary, extra="deep")
            for name, target, _, summary, _ in _METHODS
        ),
    ]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the deep methods."""
    return [
        MethodSpec(
            name,
            ["network-inputs", name, *following],
            family="deep",
            summary=summary,
            paper=paper,
            cost="n",
            extra="deep",
            # Its neighbour graphs take quadratic time.
            landmarks=10_000 if name == "imc-dsm" else None,
            presets={"paper": PAPERS[name]},
        )
        for name, _, following, summary, paper in _METHODS
    ]
