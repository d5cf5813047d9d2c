"""The default method and its stages."""

from imvc import MethodSpec, StageSpec, hookimpl

_STAGES = [
    ("adaptive-scores", "scores:AdaptiveScores", "Scale and reduce each view as its values suit."),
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
            ["adaptive-scores", "local-whitening", "diffused-subspace", "partition-search"],
            family="default",
            summary="The default: adapts to the data, with nothing to tune.",
            cost="n",
            landmarks=5_000,
        )
    ]
