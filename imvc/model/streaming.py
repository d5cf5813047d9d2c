"""Learn from a stream: fit on its first chunks, and update the fitted state by each later one."""

from collections.abc import Sequence
from dataclasses import replace

from imvc.core.data import Views
from imvc.core.errors import DataError
from imvc.core.kinds import Ability, Role
from imvc.core.stages import Stage
from imvc.inputs.schema import ViewSchema, check_newcomers, convert, match_views
from imvc.model import warm_up
from imvc.model.batches import corrects_batches
from imvc.model.engine import all_can, fit_stages, joined_choices
from imvc.model.equal_rows import first_equal, row_keys
from imvc.model.fitting import fit_states, state_of
from imvc.model.profiles import Profile
from imvc.model.state import FittedState
from imvc.model.training import Plan
from imvc.numerics.partitions import partners

# A chunk with fewer samples for each cluster leaves the earlier view classifiers standing.
_MIN_CLUSTER_SIZE = 20


def can_stream(stages: Sequence[Stage]) -> bool:
    """Tell whether the fusion learns from chunks, and every stage maps new samples."""
    return all_can(stages, Ability.PARTIAL_FIT, Role.FUSION) and all_can(stages, Ability.APPLY)


def start(plan: Plan, data: Views, n_clusters: int) -> FittedState:
    """Fit on a stream's first samples."""
    _refuse_batches(plan.stages, data)
    # A view may come late only if every stage that sees views can still learn of it.
    on_views = Role.REPRESENTATION, Role.COMPLETION, Role.FUSION
    more_to_come = all_can(plan.stages, Ability.PARTIAL_FIT, *on_views)
    (state,) = fit_states(plan, data, [n_clusters], more_to_come=more_to_come)
    return replace(state, warm_up=warm_up.keep(data, n_clusters))


def resume(plan: Plan, state: FittedState, chunk: Views) -> FittedState:
    """Learn from one more chunk."""
    _refuse_batches(state.stages, chunk)
    chunk, n_seen = match_views(state.schema, chunk), state.n_samples_seen
    check_newcomers(state.schema, chunk)
    if state.warm_up is None:
        return _updated(state, chunk)
    pooled = warm_up.extend(state.warm_up, n_seen, chunk, state.schema)
    if not warm_up.refit_is_due(n_seen, pooled.n_samples, state.n_clusters):
        return replace(_updated(state, chunk), warm_up=warm_up.keep(pooled, state.n_clusters))
    earlier = state.placing(pooled.between(0, n_seen)).results.labels
    fresh = start(plan, pooled, state.n_clusters)
    order = partners(earlier, fresh.results.labels[:n_seen], state.n_clusters)
    return fresh.renumbered(order).placing(chunk)


def _refuse_batches(stages: Sequence[Stage], chunk: Views) -> None:
    if chunk.batch is not None or corrects_batches(stages):
        raise DataError("A stream cannot remove batch differences. Use `fit` on all the samples.")


def _updated(state: FittedState, chunk: Views) -> FittedState:
    schema = list(map(ViewSchema.updated, state.schema, chunk, strict=True))
    converted, n_seen = convert(schema, chunk), state.n_samples_seen
    run = fit_stages(state.stages, converted, state.n_clusters, (state.seed, n_seen), more=True)
    standing = state.classifiers if chunk.n_samples < _MIN_CLUSTER_SIZE * state.n_clusters else ()
    profiles = state.profiles and [
        profile.updated(view) if profile else Profile.of(view, ViewSchema.of(view))
        for profile, view in zip(state.profiles, chunk, strict=True)
    ]
    n_seen += chunk.n_samples
    new = state_of(
        run, schema, profiles, state.cluster_order, state.seed, n_seen, standing, state.calibration
    )
    classifiers = [a or b for a, b in zip(new.classifiers, state.classifiers, strict=True)]
    new = replace(new, classifiers=classifiers, choices=joined_choices(state.choices, new.choices))
    first = first_equal(schema, converted, row_keys(converted))
    return new.describing(chunk, new.outcomes(run.features, run.value), first)
