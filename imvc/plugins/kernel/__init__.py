"""The kernel family: methods that complete, combine or fuse a kernel per view."""

from typing import Any

from imvc import MethodSpec, Patterns, StageEntry, StageSpec, hookimpl

_STAGES = [
    ("gaussian-kernel", "kernels:GaussianKernel", "Each view's Gaussian kernel."),
    ("linear-kernel", "kernels:LinearKernel", "Each view's inner products."),
    ("center-kernel", "kernels:CenterKernel", "Centre each kernel; scale it to a unit diagonal."),
    (
        "spectral-embedding",
        "embedding:SpectralEmbedding",
        "The leading eigenvectors of each view's kernel or graph.",
    ),
    (
        "zero-kernel-completion",
        "completion:ZeroKernelCompletion",
        "Fill missing kernel entries with zeros.",
    ),
    (
        "mean-kernel-completion",
        "completion:MeanKernelCompletion",
        "Put missing samples at the kernel's mean.",
    ),
    (
        "laplacian-kernel-completion",
        "completion:LaplacianKernelCompletion",
        "Complete kernels smoothly on the graph of the complete views.",
    ),
    (
        "collective-kernel-completion",
        "completion:CollectiveKernelCompletion",
        "Complete each kernel on the graph of the others, in rounds.",
    ),
    ("kcca", "kcca:Kcca", "Kernel canonical correlation analysis."),
    ("late-fusion", "embedding:LateFusion", "The subspace that agrees best with each view's own."),
    ("mkkm-ik", "mkkm_ik:MkkmIk", "Multiple kernel k-means that imputes the kernels."),
    ("ckkimc", "ckkimc:Ckkimc", "Kernel k-means per view, pulled towards a consensus."),
    ("limkkc", "limkkc:Limkkc", "Multiple kernel k-means with imputation, within neighbourhoods."),
    (
        "mkkm-ik-mkc",
        "mkkm_ik_mkc:MkkmIkMkc",
        "Multiple kernel k-means in which the kernels complete each other.",
    ),
    ("lf-imvc", "lf_imvc:LfImvc", "Late fusion that imputes each view's partition."),
    ("ee-imvc", "ee_imvc:EeImvc", "Late fusion with imputed partitions and view weights."),
    ("os-lf-imvc", "os_lf_imvc:OsLfImvc", "Late fusion that learns the labels, without k-means."),
]

_KMEANS = {"kmeans": {"unit_rows": True}}


_EXACT: StageEntry = {"gaussian-kernel": {"rank": "full"}}
_RESTARTED: StageEntry = {"kmeans": {"unit_rows": True, "n_init": 50}}
_ANY_RANK = 1_000_000


def _paper(name: str, last: StageEntry = _RESTARTED, **params: Any) -> list[StageEntry]:
    """These authors load kernels, so the scaling and the bandwidth stay ours."""
    return ["normalize", _EXACT, "center-kernel", {name: params}, last]


_PAPERS: dict[str, list[StageEntry]] = {
    "mikc-ock": ["normalize", _EXACT, "laplacian-kernel-completion", "kcca", "kmeans"],
    "cokl": [
        {"linear-kernel": {"rank": "full"}},
        {"collective-kernel-completion": {"tol": 1e-6}},
        "kcca",
        "kmeans",
    ],
    "mkkm-ik": _paper("mkkm-ik", balance=False, max_iter=31),
    "ckkimc": _paper("ckkimc"),
    "limkkc": _paper("limkkc", neighborhood=0.1, balance=False, max_iter=101),
    "mkkm-ik-mkc": _paper("mkkm-ik-mkc", rank=_ANY_RANK, max_iter=11, tol=0.0),
    "lf-imvc": _paper("lf-imvc", init="paper"),
    "ee-imvc": _paper("ee-imvc", init="paper"),
    "os-lf-imvc": _paper("os-lf-imvc", "argmax", init="paper"),
}


def _by_kcca(
    name: str, completion: str, summary: str, paper: str, patterns: Patterns
) -> MethodSpec:
    stages: list[StageEntry] = ["normalize", "gaussian-kernel", completion, "kcca", _KMEANS]
    presets = {"paper": _PAPERS[name]}
    return MethodSpec(name, stages, "kernel", summary, paper, patterns, cost="n", presets=presets)


def _joint(
    name: str, paper: str, cost: str = "n", landmarks: int | None = None, last: StageEntry = _KMEANS
) -> MethodSpec:
    # Neighbourhoods rest on finer detail than leading eigenvectors do.
    kernel: StageEntry = {"gaussian-kernel": {"rank": 512 if name == "limkkc" else "auto"}}
    stages: list[StageEntry] = ["normalize", kernel, "center-kernel", name, last]
    summary = next(text for stage, _, text in _STAGES if stage == name)
    presets = {"paper": _PAPERS[name]}
    return MethodSpec(
        name, stages, "kernel", summary, paper, cost=cost, landmarks=landmarks, presets=presets
    )


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the kernel stages."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the kernel methods."""
    return [
        _by_kcca(
            "mikc-ock",
            "laplacian-kernel-completion",
            "Complete kernels on a complete view's graph, then kernel CCA.",
            "Trivedi et al., NIPS workshop 2010",
            Patterns.ONE_COMPLETE_VIEW,
        ),
        _by_kcca(
            "cokl",
            "collective-kernel-completion",
            "Kernels complete each other, then kernel CCA.",
            "Shao, Shi and Yu, ICDM 2013",
            Patterns.ANY,
        ),
        _joint("mkkm-ik", "Liu et al., AAAI 2017"),
        _joint("ckkimc", "Ye et al., Computational Intelligence and Neuroscience 2017"),
        _joint(
            "limkkc", "Zhu et al., IJCAI 2018", "n³ up to 2,500 samples; then n", landmarks=2_500
        ),
        _joint("mkkm-ik-mkc", "Liu et al., IEEE TPAMI 2020"),
        _joint("lf-imvc", "Liu et al., IEEE TPAMI 2019"),
        _joint("ee-imvc", "Liu et al., AAAI 2019 and IEEE TPAMI 2021"),
        _joint("os-lf-imvc", "Zhang et al., ACM Multimedia 2021", last="argmax"),
    ]
