"""Put the removal of batch differences into a chain, and show its stage the batches to come."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from imvc.core.data import Views
from imvc.core.errors import DataError
from imvc.core.kinds import Ability, Kind
from imvc.core.recipes import build_stage
from imvc.core.stages import Stage
from imvc.inputs.schema import ViewSchema, convert
from imvc.model.engine import apply_stages, maps_features
from imvc.model.stepping import shown_to

_MOST_SHOWN = 1_000


def corrects_batches(stages: Sequence[Stage]) -> bool:
    """Tell whether any of these stages removes batch differences."""
    return any(stage.corrects_batches for stage in stages)


def with_correction(stages: Sequence[Stage], data: Views) -> list[Stage]:
    """Return the stages with a correction if `data` names batches, and otherwise with none.

    Unless the method has one, it follows the stages that scale and reduce the features.
    """
    if data.batch is None:
        return [stage for stage in stages if not stage.corrects_batches]
    if corrects_batches(stages):
        return list(stages)
    position = next(p for p, s in enumerate(stages) if s.follows_correction or not maps_features(s))
    for view in data:
        if view.kind is not Kind.FEATURES and all(
            view.kind not in stage.takes for stage in stages[:position]
        ):
            raise DataError(
                f"View {view.name!r} is precomputed, and this method cannot remove batch "
                "differences from it. Pass its features, or use the method 'auto'."
            )
    return [*stages[:position], build_stage("correct-batches"), *stages[position:]]


def check_batch(stages: Sequence[Stage], data: Views) -> None:
    """Refuse new samples unless they name batches just when the fitted stages correct them."""
    if data.batch is None and corrects_batches(stages):
        raise DataError(
            "The model removes batch differences, so name each sample's batch with `batch=...`. "
            "Samples from a new batch need a new name."
        )
    if data.batch is not None and not corrects_batches(stages):
        raise DataError(
            "The model was fitted without batches, so it cannot correct any. Fit it again with "
            "`batch=...`, even if training is one batch, or leave that out and try `align=True`."
        )


def adapted(
    stages: Sequence[Stage], schema: list[ViewSchema], data: Views, seed: int
) -> tuple[Stage, ...]:
    """Return fitted stages that have met a bounded draw from each batch of `data`.

    A block of samples then gets the same correction, whichever others it is placed with.
    """
    found = [copy(stage) if stage.can(Ability.ADAPT) else stage for stage in stages]
    for samples in data.batches.values():
        drawn = np.sort(np.random.default_rng(seed).permutation(samples)[:_MOST_SHOWN])
        views = convert(schema, data.take(drawn))
        for position, stage in enumerate(found):
            if stage.can(Ability.ADAPT):
                stage.adapt(shown_to(stage, apply_stages(found[:position], views)))
    return tuple(found)
