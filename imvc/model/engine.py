"""Run a chain of stages. Every fit, update and prediction goes through `walk` or `apply_stages`."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from imvc.core import progress
from imvc.core.context import Context
from imvc.core.data import Consensus, Views
from imvc.core.kinds import Ability, Kind, Role
from imvc.core.stages import Stage
from imvc.model.keywords import stage_labels
from imvc.model.stepping import advance, shown_to
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array, Matrix

History = Mapping[str, dict[str, list[float]]]
Choices = Mapping[str, list[str]]


@dataclass(frozen=True, eq=False)
class Run:
    """The stages fitted so far, and the value that they led to.

    `features` is the output of the first `n_leading` stages, which map features to features for
    any sample. It is the space in which a model looks for neighbours.
    """

    value: Any
    features: Views
    n_leading: int = 0
    stages: tuple[Stage, ...] = ()
    history: History = field(default_factory=dict)
    choices: Choices = field(default_factory=dict)
    depends_on_k: bool = False

    @classmethod
    def on(cls, views: Views) -> Run:
        """Return the run that has not yet begun."""
        return cls(views, views)


def walk(
    stages: Sequence[Stage],
    run: Run,
    n_clusters: int,
    seed: Sequence[int],
    *,
    more: bool = False,
    start: Array | None = None,
    sizes: Array | None = None,
) -> Iterator[Run]:
    """Fit copies of the stages that `run` has not reached, and yield the run after each.

    With `more`, the stages are already fitted: those that can learn from a further chunk do, and
    the others only map it. `start` and its `sizes` go to a stage that takes one.
    """
    labels = stage_labels(stages)
    for position in range(len(run.stages), len(stages)):
        stage = copy(stages[position]) if more else stages[position].unfitted()
        label, learns = labels[position], not more or stage.can(Ability.PARTIAL_FIT)
        seeds = np.random.SeedSequence([*seed, position])
        context = Context(n_clusters, seeds, label, *((start, sizes) if stage.takes_start else ()))
        progress.report(label)
        with own_threads():
            value = advance(stage, run.value, context if learns else None, more=more)
        leads = run.n_leading == position and maps_features(stage)
        run = Run(
            value,
            value if leads else run.features,
            run.n_leading + leads,
            (*run.stages, stage),
            {**run.history, label: context.history} if context.history else run.history,
            joined_choices(run.choices, context.choices),
            run.depends_on_k or context.depends_on_k,
        )
        yield run


def fit_stages(
    stages: Sequence[Stage], views: Views, n_clusters: int, seed: Sequence[int], more: bool = False
) -> Run:
    """Return the end of a `walk` from `views`."""
    run = start = Run.on(views)
    for run in walk(stages, start, n_clusters, seed, more=more):  # noqa: B007
        pass
    return run


def apply_stages(stages: Sequence[Stage], value: Any) -> Any:
    """Send new samples through fitted stages."""
    for stage in stages:
        value = advance(stage, value)
    return value


def extended(run: Run, views: Views, n_clusters: int, seed: int) -> Run:
    """Return `run` with a last stage that has learned from its results on further samples."""
    last = copy(run.stages[-1])
    consensus = shown_to(last, apply_stages(run.stages, views))
    last.extend(consensus, Context(n_clusters, seed, last.name))
    return replace(run, stages=(*run.stages[:-1], last))


def all_can(stages: Sequence[Stage], ability: Ability, *roles: Role) -> bool:
    """Tell whether every stage, or every one in these roles, has the ability."""
    return all(stage.can(ability) for stage in stages if not roles or stage.role in roles)


def embedding_of(consensus: Consensus) -> Matrix:
    """Return the consensus embedding; for a method that has none, the memberships."""
    return consensus.memberships if consensus.embedding is None else consensus.embedding


def joined_choices(earlier: Choices, later: Choices) -> dict[str, list[str]]:
    """Return each view's earlier choices followed by its later ones, without repeats."""
    return {
        name: list(dict.fromkeys([*earlier.get(name, ()), *later.get(name, ())]))
        for name in (*earlier, *later)
    }


def maps_features(stage: Stage) -> bool:
    """Tell whether the stage turns any sample's features into other features."""
    keeps_features = stage.gives in (None, Kind.FEATURES) and Kind.FEATURES in stage.takes
    return stage.role is Role.REPRESENTATION and keeps_features and stage.can(Ability.APPLY)
