"""The graph family: methods that fuse or learn a neighbour graph per view."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import StageSpec

_STAGES = [
    ("knn-graph", "knn:KnnGraph", "A sparse nearest-neighbour graph per view."),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the graph stages."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]
