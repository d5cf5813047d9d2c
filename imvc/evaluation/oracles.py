"""Each view's own labels, among which papers choose with the true classes."""

from dataclasses import replace
from typing import Any

from imvc.core.kinds import Ability
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array


def labels_by_view(model: Pipeline, views: Any, *, mask: Any = None) -> dict[str, Array]:
    """Return the labels that each view gives alone, for a fitted model that picks one view.

    A stage offers them through `Stage.single_view`. For any other model the result is empty.
    """
    found = {}
    for position, stage in enumerate(model.stages_):
        if stage.can(Ability.SINGLE_VIEW):
            for number, name in enumerate(model.view_names_):
                stages = list(model.stages_)
                stages[position] = stage.single_view(number)
                variant = model.with_state(replace(model.state_, stages=stages))
                found[name] = variant.predict(views, mask=mask, check=False)
    return found
