"""The model: a checked list of stages behind scikit-learn's estimator contract."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from imvc.core.chain import check_chain
from imvc.core.data import Views
from imvc.core.errors import ImvcWarning, ParameterError, RecipeError
from imvc.core.parameters import Count, NonNegativeInt, check_value
from imvc.core.recipes import build_stage, to_entries
from imvc.core.specs import StageEntry
from imvc.core.stages import Stage
from imvc.inputs.intake import as_views
from imvc.inputs.schema import check_seen, match_views
from imvc.model import streaming
from imvc.model.batches import check_batch
from imvc.model.cohorts import admitted
from imvc.model.display import summary_html, summary_text
from imvc.model.fitting import Fit, fit_each, fit_states
from imvc.model.frame_output import FrameOutput
from imvc.model.keywords import parameter_routes, with_keywords, without_echoes
from imvc.model.methods import find_method
from imvc.model.model_file import KeepSamples, read_model, write_model
from imvc.model.pattern_check import warn_of_pattern
from imvc.model.state import FittedState
from imvc.model.training import Plan
from imvc.model.tree_search import builds_tree, search_tree
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array


def _from_state(path: str) -> Any:
    return property(attrgetter(f"fit_.draft.{path}"))


class Pipeline(ClusterMixin, FrameOutput, BaseEstimator):
    """A clustering method: stages that lead from per-view values to labels.

    Parameters
    ----------
    stages : list
        Stage objects, or entries as in a recipe: ``"kmeans"``, ``{"kmeans": {"n_init": 5}}``.
    n_clusters : int or None
        Without it, the default method builds a tree of clusters, and reports its best level.
    random_state : int, Generator, RandomState or None
    landmarks : int or None
        Above this many samples, learn on that many and score the rest in blocks.
    name : str
        What reports call the method.

    Attributes
    ----------
    sample_ids_ : array of shape (n_samples,)
        The order of every per-sample result.
    labels_ : int array of shape (n_samples,)
        Cluster 0 is the largest.
    confidence_ : array of shape (n_samples,)
        The estimated chance that the sample keeps its cluster in a refit on 80% of the samples.
    hierarchy_ : DataFrame of shape (n_samples, n_levels)
        The labels at each level of the tree, from coarse to fine, in columns such as ``k6``.
    splits_ : DataFrame
        Each cluster that a level splits off: its ``level``, ``cluster`` and ``parent``, and the
        ``view``, ``depth`` and ``p_value`` of its weakest valley towards a sibling.
    pattern_check_ : dict
        The test of whether the clusters follow the pattern of missing views.
    memberships_ : array of shape (n_samples, n_clusters)
    embedding_ : array of shape (n_samples, n_dimensions)
    mask_ : bool array of shape (n_samples, n_views)
    batch_ : array of str of shape (n_samples,), or None
        Each sample's batch, if any was named.
    view_names_ : list of str
    view_weights_ : array of shape (n_views,) or None
        The learned weights, summing to 1, of a method that learns any.
    choices_ : dict of str to list of str
        For each view, what the stages chose for it, in their own words.
    history_ : dict
        For each iterative stage, its objective or losses step by step.
    stages_ : list of Stage
        The fitted stages. They see the samples in an order of the pipeline's own.
    state_ : FittedState
        All of the above, as one immutable value.
    """

    fit_: Fit

    sample_ids_ = _from_state("results.sample_ids")
    labels_ = _from_state("results.labels")
    confidence_ = property(attrgetter("state_.results.confidence"))
    memberships_ = _from_state("results.memberships")
    embedding_ = _from_state("results.embedding")
    mask_ = _from_state("results.mask")
    batch_ = _from_state("results.batch")
    pattern_check_ = _from_state("pattern_check")
    view_names_ = _from_state("view_names")
    view_weights_ = _from_state("view_weights")
    choices_ = _from_state("choices")
    history_ = _from_state("history")
    stages_ = _from_state("stages")
    schema_ = _from_state("schema")
    seed_ = _from_state("seed")
    n_samples_seen_ = _from_state("n_samples_seen")

    def __init__(
        self,
        stages: Sequence[Stage | StageEntry],
        n_clusters: int | None = None,
        *,
        random_state: Any = None,
        landmarks: int | None = None,
        name: str = "pipeline",
    ) -> None:
        self.stages = stages
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.landmarks = landmarks
        self.name = name
        check_chain(self.build_stages())

    def build_stages(self) -> list[Stage]:
        """Return `stages` as fresh stage objects."""
        if not isinstance(self.stages, list | tuple):
            raise RecipeError(f"The stages must be a list; got {self.stages!r}.")
        return [build_stage(entry) for entry in self.stages]

    def recipe(self) -> dict[str, Any]:
        """Return the method as the plain data of a recipe file."""
        landmarks = {} if self.landmarks is None else {"landmarks": self.landmarks}
        return {"name": self.name, **landmarks, "stages": to_entries(self.build_stages())}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also every keyword that reaches a stage."""
        own: dict[str, Any] = super().get_params(deep=False)
        if not deep:
            return own
        stages = self.build_stages()
        routes = parameter_routes(stages).items()
        return {key: getattr(stages[position], name) for key, (position, name) in routes} | own

    def set_params(self, **params: Any) -> Self:
        """Set the model's own parameters or its stages', or swap a stage."""
        own = list(self.get_params(deep=False))
        if params.keys() - own:
            params = without_echoes(self.build_stages(), params)
        super().set_params(**{key: params.pop(key) for key in own if key in params})
        if params:
            shown = [key for key in own if key not in ("stages", "name")]
            stages = with_keywords(self.build_stages(), params, repr(self.name), shown)
            check_chain(stages)
            self.stages = stages
        return self

    @own_threads()
    def fit(self, views: Any, y: Any = None, *, mask: Any = None, batch: Any = None) -> Self:
        """Cluster the samples. `y` is ignored; `mask` is true where a view is observed.

        `batch` names each sample's batch, as in `as_views`. Differences between the batches are
        then removed, by the stage ``correct-batches`` unless the method has one of its own.
        """
        plan, data = self._plan(), as_views(views, mask, batch=batch, defer=True)
        if self.n_clusters is None and builds_tree(plan.stages):
            self.state_ = search_tree(plan, data).state
        else:
            (self.fit_,) = fit_each(plan, data, [self._count()])
        n_clusters = self.memberships_.shape[1]
        if (n_used := np.count_nonzero(np.bincount(self.labels_))) < n_clusters:
            warnings.warn(
                f"Only {n_used:,} of the {n_clusters:,} clusters have samples. "
                "Ask for fewer, or try another method.",
                ImvcWarning,
                stacklevel=2,
            )
        warn_of_pattern(self.pattern_check_)
        return self

    def fit_each(
        self, views: Any, counts: Iterable[int], *, mask: Any = None, batch: Any = None
    ) -> Iterator[Self]:
        """Yield a fitted copy for each number of clusters, doing shared work once."""
        data = as_views(views, mask, batch=batch, defer=True)
        for state in fit_states(self._plan(), data, list(counts)):
            yield self.with_state(state).set_params(n_clusters=state.n_clusters)

    @available_if(lambda self: streaming.can_stream(self.build_stages()))
    @own_threads()
    def partial_fit(self, views: Any, y: Any = None, *, mask: Any = None) -> Self:
        """Learn from one more chunk. Per-sample results then describe that chunk alone.

        The model keeps a stream's first few hundred samples until it has fitted them together.
        """
        if hasattr(self, "state_"):
            plan = Plan(self.build_stages(), self.landmarks, self.seed_)
            chunk = as_views(views, mask, like=self.schema_)
            self.state_ = streaming.resume(plan, self.state_, chunk)
        else:
            self.state_ = streaming.start(self._plan(), as_views(views, mask), self._count())
        return self

    def predict(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        align: bool = False,
        check: bool = True,
    ) -> Array:
        """Return the clusters of new samples, which may have any subset of the views."""
        return self.predict_proba(views, mask=mask, batch=batch, align=align, check=check).argmax(
            axis=1
        )

    def predict_proba(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        align: bool = False,
        check: bool = True,
    ) -> Array:
        """Return new samples' memberships, of shape (n_samples, n_clusters)."""
        return self.assign(views, mask=mask, batch=batch, align=align, check=check).memberships_

    def transform(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        align: bool = False,
        check: bool = True,
    ) -> Any:
        """Return new samples' rows of the embedding."""
        return self._as_output(
            self.assign(views, mask=mask, batch=batch, align=align, check=check).state_.results
        )

    def fit_transform(
        self, views: Any, y: Any = None, *, mask: Any = None, batch: Any = None
    ) -> Any:
        """Fit, and return the embedding."""
        return self._as_output(self.fit(views, mask=mask, batch=batch).fit_.draft.results)

    @own_threads()
    def assign(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        align: bool = False,
        check: bool = True,
    ) -> Self:
        """Return a copy of this model whose per-sample results describe new samples.

        A view that clearly differs from its training data is refused, unless `check` is false.
        `align` first gives its columns their training means and deviations. A model that was
        fitted with `batch` needs it here too. A name that it has not met is a new batch, whose
        differences are estimated from these samples.
        """
        data = self._admitted(views, mask, batch, align, check, defer=True)
        return self.with_state(self.state_.adapted_to(data).placing(data, are_new=True))

    def admit(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        align: bool = False,
        check: bool = True,
    ) -> Views:
        """Return new samples as `assign` would place them: matched, checked and perhaps aligned."""
        return self._admitted(views, mask, batch, align, check, defer=False)

    def at_level(self, n_clusters: int) -> Self:
        """Return a copy whose results and predictions are at another level of the tree."""
        check_is_fitted(self, "state_")
        check_value("n_clusters", Count, n_clusters)
        model = self.with_state(self.state_.at_level(n_clusters))
        return model if self.n_clusters is None else model.set_params(n_clusters=n_clusters)

    def with_state(self, state: FittedState) -> Self:
        """Return a model with these parameters and another fitted state."""
        model = copy(self)
        model.state_ = state
        return model

    def save(self, path: str | Path, *, keep_samples: KeepSamples = False) -> None:
        """Write what `predict` needs to a file that holds no pickle.

        With ``keep_samples=True`` the file also holds the samples' IDs and results. With
        ``"beside"`` those go to a second file, which `load` reads while it lies beside the first.
        """
        check_is_fitted(self, "state_")
        check_value("keep_samples", KeepSamples, keep_samples)
        random_state = None if self.random_state is None else self.seed_
        parameters = self.get_params(deep=False) | {"random_state": random_state}
        write_model(Path(path), parameters, self.state_, keep_samples)

    @property
    def state_(self) -> FittedState:
        """All that the model has learned."""
        return self.fit_.state

    @state_.setter
    def state_(self, state: FittedState) -> None:
        self.fit_ = Fit(state)

    @property
    def hierarchy_(self) -> pd.DataFrame:
        """The labels at every level."""
        return pd.DataFrame(self.state_.level_labels, pd.Index(self.sample_ids_, name="sample"))

    @property
    def splits_(self) -> pd.DataFrame:
        """The evidence for each split of the tree."""
        return self.state_.tree.splits()

    @property
    def n_features_in_(self) -> int:
        """The number of columns in all views, a categorical one counting once for each level."""
        return sum(view.n_features for view in self.schema_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    def _admitted(
        self, views: Any, mask: Any, batch: Any, align: bool, check: bool, *, defer: bool
    ) -> Views:
        check_is_fitted(self, "state_")
        check_value("align", bool, align)
        check_value("check", bool, check)
        data = as_views(views, mask, batch=batch, like=self.schema_, defer=defer)
        check_batch(self.stages_, data)
        data = match_views(self.schema_, data)
        check_seen(self.schema_, data)
        return admitted(self.state_, data, align=align, check=check)

    def _plan(self) -> Plan:
        return Plan(self.build_stages(), self.landmarks, draw_seed(self.random_state))

    def _count(self) -> int:
        if self.n_clusters is None:
            raise ParameterError(
                "Pass n_clusters, or let imvc.choose_k(model, views) choose the number of clusters."
            )
        return self.n_clusters

    @available_if(lambda self: hasattr(self, "labels_"))
    def _repr_html_(self) -> str:
        return summary_html(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "labels_"):
            return {"text/plain": repr(self)}
        return {"text/plain": summary_text(self), "text/html": summary_html(self)}


def draw_seed(random_state: Any) -> int:
    """Return the seed that a `random_state` stands for; None and generators give a new one."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_value("random_state", NonNegativeInt, random_state)
    return int(random_state)


def make(
    method: str | Path = "auto",
    n_clusters: int | None = None,
    *,
    random_state: Any = None,
    preset: str | None = None,
    **params: Any,
) -> Pipeline:
    """Build a model from a method's name or the path of a recipe.

    ``preset="paper"`` starts from the settings of the method's publication. Further keywords are
    the method's hyper-parameters, which ``imvc methods NAME`` lists.

    Examples
    --------
    >>> make("concat", n_clusters=3, n_init=5).get_params()["n_init"]
    5
    """
    spec = find_method(method, preset)
    model = Pipeline(
        [build_stage(entry) for entry in spec.stages],
        n_clusters,
        random_state=random_state,
        landmarks=spec.landmarks,
        name=spec.name,
    )
    return model.set_params(**params)


def load(path: str | Path) -> Pipeline:
    """Open a model that `Pipeline.save` wrote. No code from the file is run."""
    parameters, state = read_model(Path(path))
    return Pipeline(**parameters).with_state(state)
