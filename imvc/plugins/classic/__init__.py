"""Methods made for complete views, each behind a completion stage that can be swapped."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import MethodSpec, StageSpec
from imvc.plugins.classic import register_centroid, register_graph, register_kernel

_GROUPS = (register_centroid, register_graph, register_kernel)


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the classic methods' solvers."""
    return [spec for group in _GROUPS for spec in group.STAGES]


@hookimpl
def imvc_methods() -> list[MethodSpec]:
    """Register the classic methods."""
    return [spec for group in _GROUPS for spec in group.METHODS]
