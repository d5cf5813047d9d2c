"""The kernel family: methods that complete, combine or fuse a kernel per view."""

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


def _by_kcca(
    name: str, completion: str, summary: str, paper: str, patterns: Patterns
) -> MethodSpec:
    stages: list[StageEntry] = ["normalize", "gaussian-kernel", completion, "kcca", _KMEANS]
    return MethodSpec(name, stages, "kernel", summary, paper, patterns, cost="n")


def _joint(
    name: str, paper: str, cost: str = "n", landmarks: int | None = None, last: StageEntry = _KMEANS
) -> MethodSpec:
    stages: list[StageEntry] = ["normalize", "gaussian-kernel", "center-kernel", name, last]
    summary = next(text for stage, _, text in _STAGES if stage == name)
    return MethodSpec(name, stages, "kernel", summary, paper, cost=cost, landmarks=landmarks)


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
