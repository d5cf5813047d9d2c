"""The check of stages that need non-negative views."""

from imvc.core.data import Views
from imvc.core.errors import DataError


def require_non_negative(views: Views, stage: str) -> None:
    """Refuse negative values, which a sum of non-negative parts cannot fit."""
    for view in views:
        if view.n_observed and view.values.min() < 0:
            raise DataError(
                f"View {view.name!r} reaches the stage {stage!r} with negative values. "
                "Put the stage 'non-negative' before it."
            )
