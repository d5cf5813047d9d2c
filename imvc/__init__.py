"""Incomplete multi-view clustering.

Names are imported on first use, so that ``import imvc`` and ``imvc --help`` stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imvc.core.pipeline import Pipeline as Pipeline
    from imvc.core.pipeline import load as load
    from imvc.core.pipeline import make as make
    from imvc.core.registry import list_methods as list_methods
    from imvc.io.dataset import read as read

_PUBLIC = {
    "core.context": ["Context"],
    "core.data": ["Consensus", "View", "Views"],
    "core.errors": ["DataError", "ImvcError", "ImvcWarning", "ParameterError", "RecipeError"],
    "core.hooks": ["hookimpl"],
    "core.intake": ["Table", "as_views"],
    "core.kinds": ["Kind"],
    "core.parameters": ["Range"],
    "core.pipeline": ["Pipeline", "load", "make"],
    "core.recipes": ["stage"],
    "core.registry": ["list_methods"],
    "core.specs": ["MethodSpec", "ReaderSpec", "StageSpec"],
    "core.stages": ["Assignment", "Completion", "Fusion", "PerView", "Representation"],
    "evaluation.cluster_count": ["choose_k"],
    "evaluation.comparison": ["compare"],
    "evaluation.drivers": ["markers", "view_contributions"],
    "evaluation.imputation": ["impute"],
    "evaluation.masks": ["simulate_missing"],
    "evaluation.partitioned": ["fit_partitioned", "predict_partitioned"],
    "evaluation.refits": ["stability"],
    "evaluation.scores": ["score"],
    "evaluation.synthetic": ["make_blobs"],
    "io.dataset": ["read"],
    "report.html": ["render_report", "write_report"],
    "report.plots": [
        "plot_contributions",
        "plot_convergence",
        "plot_k",
        "plot_map",
        "plot_markers",
        "plot_patterns",
        "plot_sizes",
        "plot_stability",
    ],
    "report.study": ["StudyResults", "bench"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

__version__ = "0.1.0"
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'imvc' has no attribute {name!r}")
    return getattr(import_module(f"imvc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
