"""What `mofa` and `wnn` learn beside the clusters, as labelled tables."""

from typing import NamedTuple

import pandas as pd

import imvc
from imvc.numerics.linalg import reciprocal
from imvc_omics.mofa import Mofa
from imvc_omics.wnn import Wnn

_REDUCTIONS = ("pca", "adaptive-scores", "local-whitening", "network-inputs")


class FactorAnalysis(NamedTuple):
    """Tables with a column for each factor, the one that explains most first.

    Attributes
    ----------
    factors : DataFrame
        A row for each of the model's samples.
    loadings : dict of str to DataFrame
        For each view, a row for each feature, as the stages before `mofa` prepared it.
    variance_explained : DataFrame
        For each view, the share of its variance that each factor explains alone.
    """

    factors: pd.DataFrame
    loadings: dict[str, pd.DataFrame]
    variance_explained: pd.DataFrame


def factor_analysis(model: imvc.Pipeline) -> FactorAnalysis:
    """Return what a model's stage `mofa` learned. For new samples, pass `model.assign(views)`."""
    stage = _stage(model, Mofa)
    names = [f"factor_{number + 1}" for number in range(len(stage.sizes_))]
    # These stages replace the columns by components, even where they keep as many.
    rotated = any(earlier.name in _REDUCTIONS for earlier in model.stages_)
    loadings = {}
    for view, values in zip(model.schema_, stage.loadings_, strict=True):
        features = view.feature_names if len(values) == view.n_features and not rotated else None
        loadings[view.name] = pd.DataFrame(values, features, names, copy=True)
    return FactorAnalysis(
        pd.DataFrame(model.embedding_ * reciprocal(stage.sizes_), model.sample_ids_, names),
        loadings,
        pd.DataFrame(stage.variance_explained_, model.view_names_, names, copy=True),
    )


def sample_weights(model: imvc.Pipeline) -> pd.DataFrame:
    """Return the view weights of each sample that a model with the stage `wnn` learned on.

    A row sums to 1, and is 0 where the sample lacks the view.
    """
    stage = _stage(model, Wnn)
    if not hasattr(stage, "weighted_samples"):
        raise imvc.ImvcError(
            "A model file does not hold the samples' weights. Fit the model again."
        )
    ids, weights = stage.weighted_samples
    table, given = pd.DataFrame(weights, ids, model.view_names_), pd.Index(model.sample_ids_)
    return table.loc[given[given.isin(ids)]]


def _stage[Fitted: imvc.Stage](model: imvc.Pipeline, kind: type[Fitted]) -> Fitted:
    for stage in model.stages_:
        if isinstance(stage, kind):
            return stage
    raise imvc.ParameterError(f"The model {model.name!r} has no stage {kind().name!r}.")
