"""The default method."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import MethodSpec


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register `auto`."""
    stages = ["normalize", "pca", "mean-fill", "concatenate", "kmeans"]
    return [MethodSpec("auto", stages, family="default", cost="n", landmarks=10_000)]
