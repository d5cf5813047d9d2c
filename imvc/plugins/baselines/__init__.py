"""The two baselines that every comparison includes."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import MethodSpec


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the baselines."""
    return [
        MethodSpec(
            "concat",
            ["normalize", "mean-fill", "concatenate", "kmeans"],
            family="baseline",
            summary="Mean fill, then k-means on the views side by side.",
            cost="n",
        ),
    ]
