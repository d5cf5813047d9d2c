"""The model: a checked list of stages behind scikit-learn's estimator contract."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from imvc.core.chain import check_chain
from imvc.core.data import Consensus, Views
from imvc.core.errors import ParameterError, RecipeError
from imvc.core.memory import require_memory
from imvc.core.parameters import Count, NonNegativeInt, check_value
from imvc.core.recipes import build_stage, find_method, to_entries
from imvc.core.specs import StageEntry
from imvc.core.stages import Stage
from imvc.inputs.intake import as_views
from imvc.inputs.schema import ViewSchema, check_fittable, check_seen, convert, match_views
from imvc.model import engine, streaming
from imvc.model.blocks import by_blocks
from imvc.model.confidence import Witness, confidence, learn_witnesses
from imvc.model.display import summary_html, summary_text
from imvc.model.keywords import parameter_routes, with_keywords
from imvc.model.landmarks import choose_landmarks, landmark_count, widen
from imvc.model.model_file import read_model, write_model
from imvc.model.ordering import canonical_order
from imvc.model.pattern_check import check_pattern, warn_of_pattern
from imvc.model.warm_up import Opening
from imvc.numerics.types import Array


class Pipeline(ClusterMixin, BaseEstimator):
    """A clustering method: stages that lead from per-view values to labels.

    Parameters
    ----------
    stages : list
        Stage objects, or entries as in a recipe: ``"kmeans"``, ``{"kmeans": {"n_init": 5}}``.
    n_clusters : int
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
        From 0 to 1; higher when a sample has more views and they agree on its cluster.
    pattern_check_ : dict
        The test of whether the clusters follow the pattern of missing views.
    memberships_ : array of shape (n_samples, n_clusters)
    embedding_ : array of shape (n_samples, n_dimensions)
    mask_ : bool array of shape (n_samples, n_views)
    view_names_ : list of str
    view_weights_ : array of shape (n_views,) or None
        The learned weights, summing to 1, of a method that learns any.
    history_ : dict
        For each iterative stage, its objective or losses step by step.
    stages_ : list of Stage
        The fitted stages. They see the samples in an order of the pipeline's own.
    """

    schema_: list[ViewSchema]
    cluster_order_: Array
    seed_: int
    n_samples_seen_: int
    opening_: Opening | None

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
        super().set_params(**{key: params.pop(key) for key in own if key in params})
        if params:
            shown = [key for key in own if key not in ("stages", "name")]
            stages = with_keywords(self.build_stages(), params, repr(self.name), shown)
            check_chain(stages)
            self.stages = stages
        return self

    def fit(self, views: Any, y: None = None, *, mask: Any = None) -> Self:
        """Cluster the samples. `y` is ignored; `mask` is true where a view is observed."""
        self._fit(views, mask, more_to_come=False)
        warn_of_pattern(self.pattern_check_)
        return self

    def _fit(self, views: Any, mask: Any, more_to_come: bool) -> None:
        if self.n_clusters is None:
            raise ParameterError(
                "Pass n_clusters, or let imvc.choose_k(model, views) choose the number of clusters."
            )
        (fitted,) = self._fit_each(views, [self.n_clusters], mask, more_to_come)
        self.__dict__.update(vars(fitted))

    def fit_each(self, views: Any, counts: Iterable[int], *, mask: Any = None) -> Iterator[Self]:
        """Yield a fitted copy for each number of clusters, doing shared work once."""
        return self._fit_each(views, counts, mask, more_to_come=False)

    def _fit_each(
        self, views: Any, counts: Iterable[int], mask: Any, more_to_come: bool
    ) -> Iterator[Self]:
        stages, counts = self.build_stages(), list(counts)
        for stage in stages:
            stage.check_params()
        for count in counts:
            check_value("n_clusters", Count, count)
        check_value("landmarks", Count | None, self.landmarks)
        seed = draw_seed(self.random_state)
        data = sample = as_views(views, mask, defer=True)
        check_chain(stages, data)
        check_fittable(data, max(counts), more_to_come=more_to_come)
        if self.landmarks is not None and all(view.kind == "features" for view in data):
            n_landmarks = landmark_count(self.landmarks, max(counts))
            if data.n_samples > n_landmarks:
                chosen = choose_landmarks(data, n_landmarks, np.random.default_rng(seed))
                sample = data.take(chosen)
        if sample is data:
            data = sample = data.between(0, data.n_samples)  # Reads any deferred rows.
        for stage in stages:
            require_memory(stage.memory(sample, max(counts)), f"The stage {stage.name!r}")
        schema = [ViewSchema.of(view) for view in sample]
        prepared = convert(schema, sample)
        order = canonical_order(prepared)
        prepared = prepared.take(order)
        shared = engine.Run(prepared, prepared)
        for count in counts:
            run, shared = engine.fit_stages(stages, shared, int(count), seed)
            model = copy(self)
            model.n_clusters, model.schema_, model.seed_ = count, schema, seed
            model.n_samples_seen_, model.opening_ = data.n_samples, None
            model.cluster_order_ = _largest_first(run.value.memberships)
            model._adopt(run, data)
            if sample is data:
                restore = np.argsort(order)
                model._publish(*(part[restore] for part in model._results(run.features, run.value)))
            else:
                model._place_the_rest(run, data, chosen)
            yield model

    def _place_the_rest(self, run: engine.Run, data: Views, landmarks: Array) -> None:
        if engine.can_extend(run):
            wider = data.take(widen(data, landmarks, np.random.default_rng(self.seed_)))
            engine.extend(run, convert(self.schema_, wider), len(self.cluster_order_), self.seed_)
        memberships, *others = self._place(data)
        # The landmarks may rank the clusters' sizes differently from all the samples.
        order = _largest_first(memberships)
        self.cluster_order_ = self.cluster_order_[order]
        self._adopt(run, data)
        self._publish(memberships.take(order, axis=1), *others)

    @available_if(streaming.can_stream)
    def partial_fit(self, views: Any, y: None = None, *, mask: Any = None) -> Self:
        """Learn from one more chunk. Per-sample results then describe that chunk alone.

        The model keeps a stream's first few hundred samples until it has fitted them together.
        """
        if hasattr(self, "stages_"):
            streaming.advance(self, as_views(views, mask, like=self.schema_))
        else:
            streaming.start(self, as_views(views, mask))
        return self

    def predict(self, views: Any, *, mask: Any = None) -> Array:
        """Return the clusters of new samples, which may have any subset of the views."""
        return self.predict_proba(views, mask=mask).argmax(axis=1)

    def predict_proba(self, views: Any, *, mask: Any = None) -> Array:
        """Return new samples' memberships, of shape (n_samples, n_clusters)."""
        return self.assign(views, mask=mask).memberships_

    def transform(self, views: Any, *, mask: Any = None) -> Array:
        """Return new samples' rows of the embedding."""
        return self.assign(views, mask=mask).embedding_

    def fit_transform(self, views: Any, y: None = None, *, mask: Any = None) -> Array:
        """Fit, and return the embedding."""
        return self.fit(views, mask=mask).embedding_

    def assign(self, views: Any, *, mask: Any = None) -> Self:
        """Return a copy of this model whose per-sample results describe new samples."""
        check_is_fitted(self, "stages_")
        data = match_views(self.schema_, as_views(views, mask, like=self.schema_, defer=True))
        check_seen(self.schema_, data)
        placed = copy(self)
        placed.sample_ids_, placed.mask_ = data.sample_ids, data.mask
        placed._publish(*self._place(data))
        return placed

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a file that holds no pickle."""
        check_is_fitted(self, "stages_")
        random_state = None if self.random_state is None else self.seed_
        state = vars(self) | {"stages": self.build_stages(), "random_state": random_state}
        write_model(path, state | {"schema_": [vars(each) for each in self.schema_]})

    def _adopt(self, run: engine.Run, data: Views) -> None:
        self.stages_, self.n_leading_, self.history_ = run.stages, run.n_leading, run.history
        self.neighbors_ = engine.remember(run)
        count = len(self.cluster_order_)
        # A small chunk of a stream leaves the earlier witnesses standing.
        if data.n_samples >= min(self.n_samples_seen_, 20 * count):
            labels = run.value.memberships[:, self.cluster_order_].argmax(axis=1)
            witnesses = learn_witnesses(run.features, labels, count)
            if data.n_samples < self.n_samples_seen_:
                witnesses = [a or b for a, b in zip(witnesses, self.witnesses_, strict=True)]
            self.witnesses_: list[Witness] = witnesses
        self.sample_ids_, self.mask_, self.view_names_ = data.sample_ids, data.mask, data.names
        weights = run.value.view_weights
        self.view_weights_ = None if weights is None else np.asarray(weights) / np.sum(weights)

    def _results(self, features: Views, consensus: Consensus) -> tuple[Array, Array, Array]:
        memberships = consensus.memberships[:, self.cluster_order_]
        embedding = engine.embedding_of(consensus)
        return memberships, embedding, confidence(self.witnesses_, features, memberships)

    def _place(self, data: Views) -> list[Array]:
        def place(start: int, stop: int) -> tuple[Array, Array, Array]:
            block = convert(self.schema_, data.between(start, stop))
            placed = engine.apply_stages(self.stages_, self.n_leading_, self.neighbors_, block)
            return self._results(*placed)

        return by_blocks(place, data.n_samples, "assigning samples")

    def _publish(self, memberships: Array, embedding: Array, confidences: Array) -> None:
        self.memberships_, self.embedding_, self.confidence_ = memberships, embedding, confidences
        self.labels_ = memberships.argmax(axis=1)
        self.pattern_check_ = check_pattern(self.labels_, self.mask_, self.view_names_)

    @available_if(lambda self: hasattr(self, "labels_"))
    def _repr_html_(self) -> str:
        return summary_html(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "labels_"):
            return {"text/plain": repr(self)}
        return {"text/plain": summary_text(self), "text/html": summary_html(self)}


def _largest_first(memberships: Array) -> Array:
    sizes = np.bincount(memberships.argmax(axis=1), minlength=memberships.shape[1])
    return np.argsort(-sizes, kind="stable")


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
    **params: Any,
) -> Pipeline:
    """Build a model from a method's name or the path of a recipe.

    Further keywords are the method's hyper-parameters, which ``imvc methods NAME`` lists.

    Examples
    --------
    >>> make("concat", n_clusters=3, n_init=5).get_params()["n_init"]
    5
    """
    spec = find_method(method)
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
    return read_model(path, _restore)


def _restore(state: dict[str, Any]) -> Pipeline:
    model = Pipeline(**{key: value for key, value in state.items() if not key.endswith("_")})
    model.__dict__.update({k: v for k, v in state.items() if k.endswith("_") and k[0] != "_"})
    model.schema_ = [ViewSchema(**each) for each in state["schema_"]]
    return model
