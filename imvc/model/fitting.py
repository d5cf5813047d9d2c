"""The way through a fit: check, choose the samples to learn on, run the chain, place them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imvc.core.chain import check_chain
from imvc.core.data import Views
from imvc.core.errors import DataError, FitError
from imvc.core.kinds import Ability, Kind
from imvc.core.memory import require_memory
from imvc.core.parameters import Count, check_value
from imvc.core.stages import Stage
from imvc.inputs.schema import ViewSchema, check_fittable, convert
from imvc.model import engine
from imvc.model.batches import adapted, with_correction
from imvc.model.calibration import Calibration, learn_calibration
from imvc.model.confidence import ViewClassifier, learn_classifiers
from imvc.model.dependence import seems_shuffled
from imvc.model.engine import Run
from imvc.model.equal_rows import distinct_rows, equalized, first_equal, row_keys
from imvc.model.keywords import with_preparations
from imvc.model.landmarks import choose_landmarks, landmark_count, widen
from imvc.model.ordering import canonical_order
from imvc.model.profiles import Profile, Profiles
from imvc.model.state import FittedState, largest_first
from imvc.model.voting import Voters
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


@dataclass(frozen=True)
class _Training:
    """The samples to learn on, converted and in canonical order.

    `landmarks` are their positions in the data, unless they are all of it. `first` is their
    `first_equal`.
    """

    schema: list[ViewSchema]
    profiles: Profiles
    views: Views
    order: Array
    first: Array | None
    landmarks: Array | None

    @classmethod
    def of(cls, plan: Plan, data: Views, landmarks: Array | None, n_clusters: int) -> "_Training":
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
        profiles = None if plan.labels_only else list(map(Profile.of, sample, schema))
        return cls(schema, profiles, views, order, first, landmarks)

    @property
    def n_distinct(self) -> int:
        return self.views.n_samples if self.first is None else len(np.unique(self.first))


def fit_states(
    plan: Plan, data: Views, counts: Sequence[int], *, more_to_come: bool = False
) -> Iterator[FittedState]:
    """Yield a fitted state for each number of clusters, doing shared work once."""
    for count in counts:
        check_value("n_clusters", Count, count)
    plan = replace(plan, stages=with_correction(with_preparations(plan.stages, data), data))
    check_chain(plan.stages, data)
    check_fittable(data, max(counts), more_to_come=more_to_come)
    training = _choose_training(plan, data, max(counts))
    if training.n_distinct < max(counts) and not more_to_come:
        raise DataError(
            f"{max(counts):,} clusters were asked for, and the {data.n_samples:,} samples have "
            f"only {training.n_distinct:,} distinct row{'s' * (training.n_distinct > 1)}. Equal "
            "rows share a cluster, so ask for fewer clusters."
        )
    shared = run = Run.on(training.views)
    for count in map(int, counts):
        for run in engine.walk(plan.stages, shared, count, [plan.seed]):
            shared = shared if run.depends_on_k else run
        if (width := run.value.memberships.shape[1]) != count:
            raise FitError(
                f"The stage {run.stages[-1].name!r} returned memberships of the wrong shape: "
                f"{width} columns for {count} clusters."
            )
        yield _finish(run, training, data, plan)


def state_of(
    run: Run,
    schema: list[ViewSchema],
    profiles: Profiles,
    cluster_order: Array,
    seed: int,
    n_samples_seen: int,
    classifiers: Sequence[ViewClassifier | None] = (),
    calibration: Calibration | None = None,
    *,
    is_noise: bool = False,
) -> FittedState:
    """Return what a finished run has learned, as yet without per-sample results.

    The view classifiers and the calibration are learned from the run, unless they are given.
    """
    consensus, weights = run.value, run.value.view_weights
    memberships = consensus.memberships[:, cluster_order]
    labels = memberships.argmax(axis=1)
    has_maps = engine.all_can(run.stages, Ability.APPLY)
    embedding = engine.embedding_of(consensus)
    return FittedState(
        schema=schema,
        stages=list(run.stages),
        n_leading=run.n_leading,
        cluster_order=cluster_order,
        n_dimensions=embedding.shape[1],
        classifiers=classifiers or learn_classifiers(run.features, labels, len(cluster_order)),
        calibration=calibration
        or learn_calibration(run.features, embedding, memberships, is_noise),
        view_weights=None if weights is None else np.asarray(weights) / np.sum(weights),
        history=run.history,
        choices=engine.joined_choices({each.name: [] for each in schema}, run.choices),
        seed=seed,
        n_samples_seen=n_samples_seen,
        profiles=profiles,
        voters=None if has_maps else Voters.of(run.features, consensus.memberships, embedding),
    )


def _choose_training(plan: Plan, data: Views, n_clusters: int) -> _Training:
    n_wanted = data.n_samples
    if plan.landmarks is not None and all(view.kind is Kind.FEATURES for view in data):
        n_wanted = landmark_count(plan.landmarks, n_clusters)
    if data.n_samples <= n_wanted:
        return _Training.of(plan, data, None, n_clusters)
    landmarks = choose_landmarks(data, n_wanted, np.random.default_rng(plan.seed))
    training = _Training.of(plan, data, landmarks, n_clusters)
    if training.n_distinct >= n_clusters:
        return training
    rare = distinct_rows(data.between(0, data.n_samples))[:n_clusters]
    return _Training.of(plan, data, np.union1d(landmarks, rare), n_clusters)


def _known_beforehand(plan: Plan, run: Run, training: _Training) -> dict[str, Any]:
    """Return the keywords of `state_of` that it cannot, or need not, learn from the run."""
    memberships = run.value.memberships
    if plan.labels_only:
        flat = Calibration.constant(memberships.shape[1], 0)
        return {"classifiers": [None] * len(training.schema), "calibration": flat}
    return {"is_noise": seems_shuffled(training.views, memberships.argmax(axis=1))}


def _finish(run: Run, training: _Training, data: Views, plan: Plan) -> FittedState:
    if training.first is not None:
        run = replace(run, value=equalized(run.value, training.first))
    schema, order = training.schema, largest_first(run.value.memberships)
    seed, known = plan.seed, _known_beforehand(plan, run, training)
    if training.landmarks is None:
        state = state_of(run, schema, training.profiles, order, seed, data.n_samples, **known)
        rows = training.order.argsort()
        rows = rows if training.first is None else training.first[rows]
        return state.describing(data, state.outcomes(run.features, run.value), rows)
    run = replace(run, stages=adapted(run.stages, schema, data, seed))
    if run.stages[-1].can(Ability.EXTEND) and engine.all_can(run.stages, Ability.APPLY):
        wider = data.take(widen(data, training.landmarks, np.random.default_rng(seed)))
        run = engine.extended(run, convert(schema, wider), len(order), seed)
    state = state_of(run, schema, training.profiles, order, seed, data.n_samples, **known)
    state = state.placing(data)
    # The landmarks may rank the clusters' sizes differently from all the samples.
    return state.renumbered(largest_first(state.results.memberships))
