"""The two baselines that every comparison includes."""

from imvc import MethodSpec, StageSpec, hookimpl

_BSV = "k-means on the one view whose clusters are clearest."


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the choice of a single view."""
    return [StageSpec("bsv", f"{__name__}.bsv:BestSingleView", _BSV)]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the baselines."""
    return [
        MethodSpec("bsv", ["normalize", "bsv", "argmax"], "baseline", _BSV, cost="n"),
        MethodSpec(
            "concat",
            ["normalize", "compress", "mean-fill", "concatenate", "kmeans"],
            family="baseline",
            summary="Mean fill, then k-means on the views side by side.",
            cost="n",
        ),
    ]
