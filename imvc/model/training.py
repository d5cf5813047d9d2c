"""The start of a fit: what to fit, and the samples to learn on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from imvc.core.chain import check_chain
from imvc.core.data import View, Views
from imvc.core.errors import DataError
from imvc.core.kinds import Kind
from imvc.core.memory import require_memory
from imvc.core.parameters import Count, check_value
from imvc.core.stages import Stage
from imvc.inputs.schema import ViewSchema, check_fittable, convert
from imvc.model.batches import with_correction
from imvc.model.equal_rows import distinct_rows, first_equal, row_keys
from imvc.model.keywords import with_preparations
from imvc.model.landmarks import choose_landmarks, landmark_count
from imvc.model.ordering import canonical_order
from imvc.numerics.types import Array

_TOO_LARGE = "Use fewer samples, or the method 'auto', whose memory is linear in the samples."


@dataclass(frozen=True)
class Plan:
    """What to fit: unfitted stages, the most samples to learn on, and the seed.

    With `labels_only`, as for a refit, nothing is learned for confidences or for new cohorts.
    """

    stages: Sequence[Stage]
    landmarks: int | None
    seed: int
    labels_only: bool = False

    def __post_init__(self) -> None:
        for stage in self.stages:
            stage.check_params()
        check_value("landmarks", Count | None, self.landmarks)

    def suited_to(self, data: Views) -> Plan:
        """Return this plan with the preparations and the batch correction that `data` asks for."""
        stages = with_correction(with_preparations(self.stages, data), data)
        check_chain(stages, data)
        return replace(self, stages=stages)


@dataclass(frozen=True)
class Training:
    """The samples to learn on, converted and in canonical order.

    `landmarks` are their positions in the data, unless they are all of it. `first` is their
    `first_equal`. `unfilled` has the same views with their empty cells. All are copies, since
    the input may change after a fit.
    """

    schema: list[ViewSchema]
    unfilled: Sequence[View]
    views: Views
    order: Array
    first: Array | None
    landmarks: Array | None

    @classmethod
    def of(cls, plan: Plan, data: Views, landmarks: Array | None, n_clusters: int) -> Training:
        """Convert and order these `landmarks` of the data, or all of it."""
        sample = data.between(0, data.n_samples) if landmarks is None else data.take(landmarks)
        for stage in plan.stages:
            require_memory(
                stage.memory(sample, n_clusters), f"The stage {stage.name!r}", _TOO_LARGE
            )
        schema = [ViewSchema.of(view) for view in sample]
        converted = convert(schema, sample)
        order = canonical_order(converted)
        views = converted.take(order)
        first = first_equal(schema, views, row_keys(views))
        unfilled = [
            raw.select(np.arange(raw.n_observed), raw.rows) if np.isnan(raw.values.sum()) else view
            for raw, view in zip(sample, views, strict=True)
        ]
        return cls(schema, unfilled, views, order, first, landmarks)

    @property
    def samples(self) -> Array:
        """The position in the data of each of `views`' samples."""
        return self.order if self.landmarks is None else self.landmarks[self.order]

    @property
    def n_distinct(self) -> int:
        """The number of samples that differ."""
        return self.views.n_samples if self.first is None else len(np.unique(self.first))


def choose_training(
    plan: Plan, data: Views, n_clusters: int, *, more_to_come: bool = False
) -> Training:
    """Return the samples to learn on. Refuse data that cannot have so many clusters."""
    check_fittable(data, n_clusters, more_to_come=more_to_come)
    training = _drawn(plan, data, n_clusters)
    if training.n_distinct < n_clusters and not more_to_come:
        raise DataError(
            f"{n_clusters:,} clusters were asked for, and the {data.n_samples:,} samples have "
            f"only {training.n_distinct:,} distinct row{'s' * (training.n_distinct > 1)}. Equal "
            "rows share a cluster, so ask for fewer clusters."
        )
    return training


def _drawn(plan: Plan, data: Views, n_clusters: int) -> Training:
    n_wanted = data.n_samples
    if plan.landmarks is not None and all(view.kind is Kind.FEATURES for view in data):
        n_wanted = landmark_count(plan.landmarks, n_clusters)
    if data.n_samples <= n_wanted:
        return Training.of(plan, data, None, n_clusters)
    landmarks = choose_landmarks(data, n_wanted, np.random.default_rng(plan.seed))
    training = Training.of(plan, data, landmarks, n_clusters)
    if training.n_distinct >= n_clusters:
        return training
    rare = distinct_rows(data.between(0, data.n_samples))[:n_clusters]
    return Training.of(plan, data, np.union1d(landmarks, rare), n_clusters)
