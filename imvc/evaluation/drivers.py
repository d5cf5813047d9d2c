"""What drives a clustering: each view's contribution."""

import numpy as np
import pandas as pd

from imvc.evaluation.fitted import count_clusters
from imvc.model.pipeline import Pipeline
from imvc.model.separation import IDLE_WEIGHT

IDLE_AGREEMENT = 0.1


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


def shaping_views(model: Pipeline) -> list[str]:
    """Return the views that have weight and predict the clusters, by falling contribution."""
    table = view_contributions(model).sort_values("contribution", ascending=False, kind="stable")
    shapes = table["agreement"] >= IDLE_AGREEMENT
    if "weight" in table:
        shapes &= table["weight"] >= IDLE_WEIGHT * table["weight"].max()
    return list(table.index[shapes])
