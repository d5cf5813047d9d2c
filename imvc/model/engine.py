"""Run a chain of stages: fit it on prepared views, and send new samples through the result."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imvc.core import progress
from imvc.core.context import Context
from imvc.core.data import Consensus, Views
from imvc.core.errors import FitError
from imvc.core.kinds import Ability, Kind, Role
from imvc.core.stages import Stage
from imvc.model.keywords import stage_labels
from imvc.model.stepping import advance, shown_to
from imvc.model.threads import one_blas_pool
from imvc.model.voting import neighbor_votes


@dataclass
class Run:
    """A fit in progress: the stages fitted so far, and the value that they led to.

    `features` is the output of the first `n_leading` stages, which map features to features for
    any sample. It is the space in which a model looks for neighbours.
    """

    value: Any
    features: Views
    n_leading: int = 0
    stages: list[Stage] = field(default_factory=list)
    history: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def copy(self) -> "Run":
        """Return a run that can go on without changing this one."""
        return replace(self, stages=list(self.stages), history=dict(self.history))


def fit_stages(stages: Sequence[Stage], start: Run, n_clusters: int, seed: int) -> tuple[Run, Run]:
    """Fit the stages that `start` has not reached.

    Returns the finished run, and the longest part of it that holds for any number of clusters.
    """
    run, reusable = start.copy(), start
    labels = stage_labels(stages)
    for position in range(len(start.stages), len(stages)):
        stage, label = stages[position].unfitted(), labels[position]
        context = Context(n_clusters, np.random.SeedSequence([seed, position]), label)
        progress.report(label)
        with one_blas_pool():
            run.value = advance(stage, run.value, context)
        run.stages.append(stage)
        if context.history:
            run.history[label] = context.history
        if run.n_leading == position and _maps_features(stage):
            run.features, run.n_leading = run.value, position + 1
        if len(reusable.stages) == position and not context.depends_on_k:
            reusable = run.copy()
    if (width := run.value.memberships.shape[1]) != n_clusters:
        raise FitError(
            f"The stage {labels[-1]!r} returned memberships of the wrong shape: "
            f"{width} columns for {n_clusters} clusters."
        )
    return run, reusable


def _maps_features(stage: Stage) -> bool:
    keeps_features = stage.gives in (None, Kind.FEATURES) and Kind.FEATURES in stage.takes
    return stage.role is Role.REPRESENTATION and keeps_features and stage.can(Ability.APPLY)


def embedding_of(consensus: Consensus) -> Any:
    """Return the consensus embedding; for a method that has none, the memberships."""
    return consensus.memberships if consensus.embedding is None else consensus.embedding


def remember(run: Run) -> dict[str, Any] | None:
    """Return what prediction by neighbours needs, or None if every stage has its own map."""
    if all(stage.can(Ability.APPLY) for stage in run.stages):
        return None
    return {
        "views": [(v.values, v.rows) if v.kind is Kind.FEATURES else None for v in run.features],
        "memberships": run.value.memberships,
        "embedding": embedding_of(run.value),
    }


def apply_stages(
    stages: Sequence[Any], n_leading: int, memory: dict[str, Any] | None, views: Views
) -> tuple[Views, Consensus]:
    """Send new samples through fitted stages; return their `Run.features` and their consensus."""
    for stage in stages[:n_leading]:
        views = advance(stage, views)
    if memory is not None:
        votes = neighbor_votes(memory["views"], len(memory["memberships"]), views)
        return views, Consensus(
            votes @ memory["embedding"], memberships=votes @ memory["memberships"]
        )
    value: Any = views
    for stage in stages[n_leading:]:
        value = advance(stage, value)
    return views, value


def can_extend(run: Run) -> bool:
    """Tell whether a run's last stage can learn from further samples."""
    return run.stages[-1].can(Ability.EXTEND) and remember(run) is None


def extend(run: Run, views: Views, n_clusters: int, seed: int) -> None:
    """Let the last stage learn from what all the stages make of further samples."""
    last: Any = run.stages[-1]
    _, consensus = apply_stages(run.stages, run.n_leading, None, views)
    last.extend(shown_to(last, consensus), Context(n_clusters, seed, last.name))


def update_stages(
    stages: Sequence[Any], n_leading: int, views: Views, n_clusters: int, seed: Sequence[int]
) -> Run:
    """Let fitted stages learn from one more chunk; those without `partial_fit` only map it."""
    # Copies learn, so a chunk that fails leaves the model as it was.
    stages = [copy(stage) for stage in stages]
    run = Run(views, views, n_leading, stages)
    for position, (stage, label) in enumerate(zip(stages, stage_labels(stages), strict=True)):
        context = Context(n_clusters, np.random.SeedSequence([*seed, position]), label)
        learns = stage.can(Ability.PARTIAL_FIT)
        run.value = advance(stage, run.value, context if learns else None, more=True)
        if context.history:
            run.history[label] = context.history
        if position < n_leading:
            run.features = run.value
    return run
