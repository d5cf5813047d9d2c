"""The default method and its stages."""

from imvc import MethodSpec, StageSpec, hookimpl

_STAGES = [
    ("prepare", "preparation_choice:Prepare", "Recognise what each view holds, and prepare it."),
    ("log-normalize", "preparation:LogNormalize", "Normalise counts for depth, and take logs."),
    ("log-renormalize", "preparation:LogRenormalize", "Normalise logged counts for depth anew."),
    ("log-ratios", "preparation:LogRatios", "Centred log-ratios, as for antibody counts."),
    ("hellinger", "preparation:Hellinger", "Square roots of each row's shares."),
    ("damped-tfidf", "preparation:DampedTfidf", "TF-IDF of logged counts; short rows stay short."),
    ("events", "preparation:Events", "Keep whether each event happened, as for mutations."),
    ("unskew", "preparation:Unskew", "Tame wild rows and cells; take roots of skewed columns."),
    ("given-components", "preparation:Components", "Tame wild principal components."),
    ("fill-zeros", "preparation:FillZeros", "Read 0 as undetected, as in protein intensities."),
    ("adaptive-scores", "scores:AdaptiveScores", "Prepare, reduce and weigh each view."),
    ("local-whitening", "whitening:LocalWhitening", "Shrink what varies between neighbours."),
    ("diffused-subspace", "subspace:DiffusedSubspace", "A shared subspace, smoothed over graphs."),
    ("partition-search", "search:PartitionSearch", "Refine several partitions and keep the best."),
    ("refine", "refinement:Refine", "Improve any labels with a mixture model and neighbours."),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the stages of `auto`."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register `auto`."""
    return [
        MethodSpec(
            "auto",
            [
                "adaptive-scores",
                "local-whitening",
                {"gaussian-fill": {"n_rounds": 2, "max_total": 300}},
                "diffused-subspace",
                "partition-search",
            ],
            family="default",
            summary="The default: adapts to the data, with nothing to tune.",
            cost="n",
            landmarks=5_000,
        )
    ]
