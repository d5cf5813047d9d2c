"""The way through a fit: check, choose the samples to learn on, run the chain, place them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from imvc.core.data import Views
from imvc.core.errors import FitError
from imvc.core.kinds import Ability
from imvc.core.parameters import Count, check_value
from imvc.inputs.schema import ViewSchema, convert
from imvc.model import engine
from imvc.model.batches import adapted
from imvc.model.calibration import Calibration, learn_calibration
from imvc.model.confidence import ViewClassifier, learn_classifiers
from imvc.model.dependence import seems_shuffled
from imvc.model.engine import Run
from imvc.model.equal_rows import equalized
from imvc.model.hierarchy import Hierarchy, Level, Link
from imvc.model.landmarks import widen
from imvc.model.profiles import Profile, Profiles
from imvc.model.state import FittedState, largest_first
from imvc.model.training import Plan, Training, choose_training
from imvc.model.voting import Voters
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array

_MAX_HELD_VALUES = 20_000_000


def fit_states(
    plan: Plan, data: Views, counts: Sequence[int], *, more_to_come: bool = False
) -> Iterator[FittedState]:
    """Yield a fitted state for each number of clusters, doing shared work once."""
    for fit in fit_each(plan, data, counts, more_to_come=more_to_come):
        yield fit.state


class Fit:
    """A fitted state, whose confidences and profiles may be learned on first use.

    They take as long as a quick method does, and a comparison of methods never reads them. `draft`
    is the state, perhaps without them.
    """

    def __init__(self, draft: FittedState, whole: Callable[[], FittedState] | None = None) -> None:
        self.draft, self._whole = draft, whole

    @property
    def state(self) -> FittedState:
        """The whole state."""
        if (whole := self._whole) is not None:
            self.draft, self._whole = whole(), None
        return self.draft

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.state,)


def fit_each(
    plan: Plan, data: Views, counts: Sequence[int], *, more_to_come: bool = False
) -> Iterator[Fit]:
    """Like `fit_states`. Until a small fit's state is read, it holds on to the scaled views."""
    for count in counts:
        check_value("n_clusters", Count, count)
    plan = plan.suited_to(data)
    training = choose_training(plan, data, max(counts), more_to_come=more_to_come)
    shared = run = Run.on(training.views)
    for count in map(int, counts):
        for run in engine.walk(plan.stages, shared, count, [plan.seed]):
            shared = shared if run.depends_on_k else run
        if (width := run.value.memberships.shape[1]) != count:
            raise FitError(
                f"The stage {run.stages[-1].name!r} returned memberships of the wrong shape: "
                f"{width} columns for {count} clusters."
            )
        size = sum(view.values.size for view in training.views)
        if plan.labels_only or training.landmarks is not None or size > _MAX_HELD_VALUES:
            yield Fit(finish(run, training, data, plan))
        else:
            draft = finish(run, training, data, replace(plan, labels_only=True))
            # The consensus graph and the kernels behind it may be n x n.
            slim = replace(run, value=run.value.replace(affinity=None, views=None))
            yield Fit(draft, partial(finish, slim, training, data, plan))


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
    hierarchy: Hierarchy | None = None,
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
        hierarchy=hierarchy,
    )


@own_threads()
def finish(
    run: Run,
    training: Training,
    data: Views,
    plan: Plan,
    levels: Sequence[Array] = (),
    links: Sequence[Link] = (),
    *,
    extends: bool = True,
) -> FittedState:
    """Place all samples with a finished run. `levels` group its clusters, if they form a tree."""
    if training.first is not None:
        run = replace(run, value=equalized(run.value, training.first))
    memberships, schema, seed = run.value.memberships, training.schema, plan.seed
    order = np.arange(memberships.shape[1]) if levels else largest_first(memberships)
    known = _known_beforehand(plan, run, training, levels, links)
    profiles = (
        None if plan.labels_only else list(map(Profile.of, training.unfilled, schema, strict=True))
    )
    if training.landmarks is None:
        state = state_of(run, schema, profiles, order, seed, data.n_samples, **known)
        rows = training.order.argsort()
        rows = rows if training.first is None else training.first[rows]
        return state.describing(data, state.outcomes(run.features, run.value), rows).by_size()
    run = replace(run, stages=adapted(run.stages, schema, data, seed))
    can_extend = run.stages[-1].can(Ability.EXTEND) and engine.all_can(run.stages, Ability.APPLY)
    if extends and can_extend:
        wider = data.take(widen(data, training.landmarks, np.random.default_rng(seed)))
        wider = convert(schema, wider, run.stages[0].takes_any_storage)
        run = engine.extended(run, wider, len(order), seed)
    state = state_of(run, schema, profiles, order, seed, data.n_samples, **known)
    # The landmarks may rank the clusters' sizes differently from all the samples.
    return state.placing(data).by_size()


def _known_beforehand(
    plan: Plan, run: Run, training: Training, levels: Sequence[Array], links: Sequence[Link]
) -> dict[str, Any]:
    """Return the keywords of `state_of` that it cannot, or need not, learn from the run."""
    memberships = run.value.memberships
    if plan.labels_only:
        flat = Calibration.constant(memberships.shape[1], 0)
        return {"classifiers": [None] * len(training.schema), "calibration": flat}
    is_noise = seems_shuffled(training.views, memberships.argmax(axis=1))
    if not levels:
        return {"is_noise": is_noise}
    *_, finest = learned = [Level.learn(clusters, run, is_noise) for clusters in levels]
    own = {"classifiers": finest.classifiers, "calibration": finest.calibration}
    return own | {"hierarchy": Hierarchy(learned, links)}
