"""Check, before any work, that stages fit together."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from imvc.core.data import Views
from imvc.core.errors import PluginError, RecipeError
from imvc.core.kinds import PER_VIEW, Ability, Kind, Role
from imvc.core.registry import registry
from imvc.core.stages import Stage


@dataclass(frozen=True)
class Flow:
    """What is known, without data, of the value between two stages.

    `kinds` has several members only while precomputed views stand beside others. `source` is the
    kind that `also_reads` may ask for, and `also_given` one that may be taken in place of `kinds`.
    """

    kinds: frozenset[Kind]
    complete: bool = False
    source: Kind | None = None
    also_given: Kind | None = None

    def through(self, stage: Stage, *, precomputed: bool = False) -> Flow:
        """Return the flow after `stage`, or raise `RecipeError` if it does not fit."""
        if self.also_given is not None and self.also_given in stage.takes:
            return Flow(frozenset([self.also_given]), self.complete, self.source).through(stage)
        taken = self.kinds & set(stage.takes)
        passing = self.kinds - taken
        if passing and not (precomputed and stage.role is Role.REPRESENTATION):
            raise RecipeError(
                f"The stage {stage.name!r} takes {_either(stage.takes)}, but would be given "
                f"{'precomputed ' * precomputed}{_either(sorted(passing))}. Stages that take "
                f"those: {_stages_where(lambda other: passing <= set(other.takes))}."
            )
        if stage.needs_complete and not self.complete:
            fitting = _stages_where(lambda s: s.role is Role.COMPLETION and taken <= set(s.takes))
            raise RecipeError(
                f"The stage {stage.name!r} needs complete views. Put one of these completion "
                f"stages before it: {fitting}."
            )
        if stage.also_reads not in (None, self.source):
            raise RecipeError(
                f"The stage {stage.name!r} also reads the {stage.also_reads} that its input was "
                f"built from, so that input must be built from {stage.also_reads} in this "
                "pipeline, with no completion in between."
            )
        kinds = passing | ({stage.gives} if stage.gives and taken else taken)
        only = next(iter(self.kinds)) if len(self.kinds) == 1 else None
        if stage.role is Role.COMPLETION:
            return Flow(kinds, complete=True)
        if stage.role is Role.ASSIGNMENT or kinds == self.kinds:
            return replace(self, kinds=kinds, also_given=None)
        return replace(self, kinds=kinds, source=only, also_given=stage.also_gives)


def check_chain(stages: Sequence[Stage], views: Views | None = None) -> None:
    """Raise `RecipeError` unless the stages lead from per-view values, or `views`, to labels."""
    if not stages:
        raise RecipeError("A pipeline needs stages: at least a fusion and an assignment.")
    if views is None:
        flow = Flow(frozenset([next((k for k in PER_VIEW if k in stages[0].takes), PER_VIEW[0])]))
    else:
        flow = Flow(frozenset(view.kind for view in views))
    precomputed = views is not None and flow.kinds != {Kind.FEATURES}
    for stage in stages:
        _check_abilities(stage)
        flow = flow.through(stage, precomputed=precomputed)
    if flow.kinds != {Kind.LABELS}:
        ends = (Role.FUSION, Role.ASSIGNMENT)
        fitting = _stages_where(lambda s: s.role in ends and flow.kinds <= set(s.takes))
        raise RecipeError(
            f"The stages end in {_either(flow.kinds)}, not labels. "
            f"After {stages[-1].name!r}, add one of: {fitting}."
        )


def _check_abilities(stage: Stage) -> None:
    for name in ("transform", "predict", "predict_proba"):
        if callable(getattr(stage, name, None)) and not stage.can(Ability.APPLY):
            raise RecipeError(
                f"The stage {stage.name!r} defines `{name}`, which imvc never calls. Name it "
                f"`apply` if it maps new samples, or `_{name}` if it is a helper."
            )


def _either(kinds: Iterable[Kind]) -> str:
    return " or ".join(kinds)


def _stages_where(fits: Callable[[type[Stage]], bool]) -> str:
    names = []
    for spec in registry().stages.values():
        # Stages of an extra are left out: importing torch would delay the message by seconds.
        with suppress(PluginError):
            if spec.extra is None and fits(registry().load(spec)):
                names.append(spec.name)
    return ", ".join(sorted(names)) or "none"
