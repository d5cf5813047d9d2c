"""What drives a clustering: each view's contribution, and the features that mark each cluster."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, check_value
from imvc.evaluation.fitted import count_clusters, views_behind
from imvc.model.pipeline import Pipeline
from imvc.numerics.effects import Effects, class_effects
from imvc.numerics.types import Array

_BLOCK_CELLS = 2**20


def view_contributions(model: Pipeline) -> pd.DataFrame:
    """Return how much each view says about a fitted model's clusters.

    Returns
    -------
    DataFrame, one row for each view
        ``samples`` have the view. ``agreement`` is how often the view alone, by the nearest
        cluster centre with the sample left out, gives a sample's cluster: 0 by chance, 1 always.
        ``contribution`` is the product of the two, as a share of the total. ``weight`` is there
        if the method learns view weights.
    """
    count_clusters(model)
    samples = model.mask_.sum(axis=0)
    agreement = np.array([each.kappa if each else 0.0 for each in model.state_.classifiers])
    contribution = samples * agreement / (samples @ agreement or 1)
    table = pd.DataFrame(
        {"samples": samples, "agreement": agreement, "contribution": contribution},
        index=pd.Index(model.view_names_, name="view"),
    )
    return table if model.view_weights_ is None else table.assign(weight=model.view_weights_)


def markers(model: Pipeline, views: Any, *, top: int = 5, mask: Any = None) -> pd.DataFrame:
    """Return the features that most set each cluster apart from all other samples.

    Only observed cells count, in the input's own units. There are no p-values: the clusters were
    found in these same features, so a test would mislead.

    Parameters
    ----------
    views : views
        The data that the model was fitted on. Precomputed views have no features to list.
    top : int
        How many to list for each cluster, by the size of the effect, high or low.

    Returns
    -------
    DataFrame
        ``cluster``, ``view``, ``feature``, its position ``column``, ``effect`` (Hedges' g), the
        means ``inside`` and ``outside`` the cluster, and how many of its cells were ``observed``.
    """
    check_value("top", Count, top)
    data, n_clusters = views_behind(model, views, mask), count_clusters(model)
    width = max(1, _BLOCK_CELLS // n_clusters)
    found = [
        _strongest(view, slice(start, start + width), model.labels_, n_clusters, top)
        for view in data
        if view.kind is Kind.FEATURES and view.n_observed
        for start in range(0, view.n_features, width)
    ]
    names = ["cluster", "view", "feature", "column", *Effects._fields]
    table = pd.concat(found)[names] if found else pd.DataFrame(columns=names)
    table = table[table["effect"].abs() > 0]
    ranked = table.sort_values("effect", key=lambda effect: -effect.abs(), kind="stable")
    kept = ranked.groupby("cluster").head(top)
    return kept.sort_values("cluster", kind="stable", ignore_index=True)


def marker_effects(model: Pipeline, data: Views, chosen: pd.DataFrame) -> Array:
    """Return the (n_clusters, n_chosen) effects of some rows of `markers`, in every cluster."""
    effects = np.empty((count_clusters(model), len(chosen)))
    for name in chosen["view"].unique():
        view, here = data[name], (chosen["view"] == name).to_numpy()
        values = view.values[:, chosen["column"].to_numpy()[here]]
        effects[:, here] = class_effects(values, model.labels_[view.rows], len(effects)).effect
    return effects


def _strongest(view: View, block: slice, labels: Array, n_clusters: int, top: int) -> pd.DataFrame:
    whole = sparse.issparse(view.values) and block.stop - block.start >= view.n_features
    values = view.values if whole else view.values[:, block]
    effects = class_effects(values, labels[view.rows], n_clusters)
    order = np.argsort(-np.abs(effects.effect), axis=1, kind="stable")[:, :top]
    clusters, local = np.repeat(np.arange(n_clusters), order.shape[1]), order.ravel()
    columns, names = local + block.start, view.feature_names
    features = [f"column {column}" if names is None else str(names[column]) for column in columns]
    figures = {key: each[clusters, local] for key, each in effects._asdict().items()}
    return pd.DataFrame(
        {"cluster": clusters, "view": view.name, "feature": features, "column": columns, **figures}
    )
