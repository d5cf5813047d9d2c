"""The four stage interfaces."""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, dataclass_transform

from imvc.core.context import Context
from imvc.core.data import Consensus, View, Views
from imvc.core.errors import ModelFileError, ParameterError, suggest
from imvc.core.kinds import Ability, Kind, Role
from imvc.core.parameters import check_value, hints_of
from imvc.core.registry import registry
from imvc.numerics.types import Matrix


@dataclass_transform(kw_only_default=True, eq_default=False)
class Stage:
    """One step of a method.

    Annotated class attributes are its parameters: a subclass becomes a keyword-only dataclass.
    `fit` stores what it learns in attributes that end in ``_``. Those are saved in model files,
    so they hold only arrays, sparse arrays, numbers, text, and lists, tuples and dicts of these.
    A stage never writes to its input.

    A stage declares an `Ability` by overriding the method of that name.

    Attributes
    ----------
    takes : tuple of Kind
        The kinds that it accepts.
    gives : Kind or None
        The kind that it returns; None for the kind that it was given.
    also_gives : Kind or None
        A further field of the consensus that this fusion fills in, for an assignment to take.
    needs_complete : bool
        Whether every sample must have every view.
    also_reads : Kind or None
        A kind that it reads from ``views.source``, such as the features behind its graphs. An
        assignment stage reads it from ``consensus.views``.
    needs_non_negative : bool
        Whether features with a negative value are refused before it learns from them.
    gives_unreduced : bool
        Whether this representation hands on fuller features than it returns: those that it
        attaches with `Views.with_unreduced`, or else its input.
    reads_unreduced : bool
        Whether it reads ``views.unreduced``, which is None unless a stage has handed some on.
    corrects_batches : bool
        Whether this representation reads ``views.batch``, and removes the differences between
        batches. It is left out of a fit in which no batch is named.
    reads_batch : bool
        Whether it reads ``views.batch``, which is None unless batches are named, for another end.
    follows_correction : bool
        Whether this representation must come after the removal of batch differences.
    takes_any_storage : bool
        Whether `apply` returns the same for sparse rows of a view that `fit` saw dense. As the
        first stage, it then spares large sparse input from being made dense.
    takes_start : bool
        Whether this assignment refines ``context.start``, if that is given. A method that ends
        with it builds a tree of clusters when it is given no number of them.
    keeps_samples : bool
        Whether what it learns holds training rows. Saving a model then says so.
    shared_parameters : tuple of str
        Parameters that mean here what they mean in the method's other stages, so that a keyword
        with no stage's name in it sets them all.
    version : int
        The version of its parameters and learned attributes in a model file; see `upgrade`.
    """

    role: ClassVar[Role]
    takes: ClassVar[tuple[Kind, ...]] = (Kind.FEATURES,)
    gives: ClassVar[Kind | None] = None
    also_gives: ClassVar[Kind | None] = None
    needs_complete: ClassVar[bool] = False
    also_reads: ClassVar[Kind | None] = None
    needs_non_negative: ClassVar[bool] = False
    gives_unreduced: ClassVar[bool] = False
    reads_unreduced: ClassVar[bool] = False
    corrects_batches: ClassVar[bool] = False
    reads_batch: ClassVar[bool] = False
    follows_correction: ClassVar[bool] = False
    takes_any_storage: ClassVar[bool] = False
    takes_start: ClassVar[bool] = False
    keeps_samples: ClassVar[bool] = False
    shared_parameters: ClassVar[tuple[str, ...]] = ()
    version: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            # Its arguments would not be parameters, so every copy would silently drop them.
            raise TypeError(
                f"The stage {cls.__name__} must not define __init__. Declare each parameter as an "
                "annotated class attribute, such as `alpha: float = 1.0`."
            )
        dataclass(cls, kw_only=True, eq=False)

    @property
    def name(self) -> str:
        """The registered name, or the class's name for a stage that is not registered."""
        return registry().stage_name(type(self)) or type(self).__name__

    def fit(self, value: Any, context: Context, /) -> Any:
        """Learn from `value` and return what the next stage takes."""
        raise NotImplementedError(f"{type(self).__name__} must define fit")

    @classmethod
    def can(cls, ability: Ability) -> bool:
        """Tell whether the stage has this ability."""
        return getattr(cls, ability) is not getattr(Stage, ability)

    def apply(self, value: Any, /) -> Any:
        """Map new samples with what `fit` learned. Without it, a model predicts by neighbours.

        A view may have no rows. It changes nothing: several threads may call it at once.
        """
        raise NotImplementedError

    def partial_fit(self, value: Any, context: Context, /) -> Any:
        """Learn from one more chunk of a stream, and return what `apply` would.

        A view may have no rows, here and in this stage's `fit`, which takes the first chunk.
        It replaces learned attributes, and does not write into them.
        """
        raise NotImplementedError

    def extend(self, consensus: Consensus, context: Context, /) -> None:
        """As the last stage of a fit on landmarks, learn from its own results on more samples.

        Like `partial_fit`, it replaces learned attributes.
        """
        raise NotImplementedError

    def adapt(self, views: Views, /) -> None:
        """As a stage that corrects batches, meet samples of one batch before `apply` is given it.

        The batch may be new. Like `partial_fit`, it replaces learned attributes.
        """
        raise NotImplementedError

    def single_view(self, position: int, /) -> Self:
        """As a stage that picks one view, return a fitted copy that has picked this one."""
        raise NotImplementedError

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        """Edit saved parameters and learned attributes in place, to suit the next `version`."""
        raise ModelFileError(
            f"The stage {cls().name!r} was saved at version {saved_version}, and the installed "
            f"version {cls.version} has no upgrade step. Fit the model again."
        )

    def memory(self, views: Views, n_clusters: int) -> float:
        """Estimate the peak bytes of `fit` from the model's input, before any stage runs."""
        return 0

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        return {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]

    def set_params(self, **params: Any) -> Self:
        """Change parameters; an unknown name is refused."""
        known = self.get_params()
        for key, value in params.items():
            if key not in known:
                raise ParameterError(
                    f"The stage {self.name!r} has no parameter {key!r}.{suggest(key, known)} "
                    f"It has: {', '.join(known) or 'none'}."
                )
            setattr(self, key, value)
        return self

    def check_params(self) -> None:
        """Refuse parameter values that their annotations do not allow."""
        hints = hints_of(type(self))  # type: ignore[arg-type]
        for key, value in self.get_params().items():
            check_value(f"The parameter {key!r} of {self.name!r}", hints[key], value)

    def unfitted(self) -> Self:
        """Return a copy with the same parameters and nothing learned."""
        return replace(self)  # type: ignore[type-var]


class Representation(Stage):
    """Per-view values to per-view values: ``fit(views, context) -> Views``.

    Views of a kind that it does not take, such as a precomputed kernel, pass it by.
    """

    role = Role.REPRESENTATION


_UNSEEN = "unseen"


class PerView(Representation):
    """A representation that treats each view alone, by a map that also serves new samples."""

    def learn(self, values: Matrix, context: Context) -> Any:
        """Return what `map` needs to know of one view's observed rows."""
        return None

    def map(self, values: Matrix, learned: Any) -> Matrix:
        """Transform rows of one view."""
        raise NotImplementedError(f"{type(self).__name__} must define map")

    def update(self, values: Matrix, learned: Any) -> Any:
        """Return `learned` revised by more rows of a stream; by default, the first rows decide."""
        return learned

    def explain(self, learned: Any) -> str | None:
        """Return a few words on what `learn` chose for a view, for the model's `choices_`."""
        return None

    def fit(self, views: Views, context: Context) -> Views:
        """Learn each view's map and apply it."""
        self.learned_ = [self._learn_view(view, _UNSEEN, context) for view in views]
        return self.apply(views)

    def partial_fit(self, views: Views, context: Context) -> Views:
        """Revise each view's map by one more chunk, and apply it."""
        pairs = zip(views, self.learned_, strict=True)
        self.learned_ = [self._learn_view(view, learned, context) for view, learned in pairs]
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        """Map new samples."""
        return views.with_views(map(self._map_view, views, self.learned_, strict=True))

    def _learn_view(self, view: View, learned: Any, context: Context) -> Any:
        if not view.n_observed:
            return learned
        if _is_unseen(learned):
            learned = self.learn(view.values, context)
            if choice := self.explain(learned):
                context.explain(view, choice)
            return learned
        return self.update(view.values, learned)

    def _map_view(self, view: View, learned: Any) -> View:
        return view if _is_unseen(learned) else view.with_values(self.map(view.values, learned))


def _is_unseen(learned: Any) -> bool:
    return isinstance(learned, str) and learned == _UNSEEN


class Completion(Stage):
    """Incomplete per-view values to complete ones: ``fit(views, context) -> Views``."""

    role = Role.COMPLETION


class Fusion(Stage):
    """Per-view values to one consensus: ``fit(views, context) -> Consensus``."""

    role = Role.FUSION
    gives: ClassVar[Kind | None] = Kind.EMBEDDING


class Assignment(Stage):
    """A consensus to labels: ``fit(consensus, context) -> Consensus`` with memberships."""

    role = Role.ASSIGNMENT
    takes: ClassVar[tuple[Kind, ...]] = (Kind.EMBEDDING,)
    gives: ClassVar[Kind | None] = Kind.LABELS
