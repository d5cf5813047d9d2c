"""What all evidence starts from: a fitted model, and the data behind it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from imvc.core.data import Views
from imvc.core.errors import DataError
from imvc.core.kinds import Kind
from imvc.inputs.intake import as_views
from imvc.inputs.schema import match_views
from imvc.model.pipeline import Pipeline


def count_clusters(model: Pipeline) -> int:
    """Return a fitted model's number of clusters; refuse a model that is not fitted."""
    check_is_fitted(model, "state_")
    return model.state_.n_clusters


def count_batches(model: Pipeline) -> int:
    """Return the number of batches among a model's samples; 0 if none was named."""
    return 0 if model.batch_ is None else len(set(model.batch_))


def was_divided(model: Pipeline) -> bool:
    """Tell whether the clusters were found by valleys, which a plain fit might not find again."""
    return model.state_.hierarchy is not None and model.state_.hierarchy.is_separated


def views_behind(model: Pipeline, views: Any, mask: Any = None) -> Views:
    """Return `views` as the model saw them: in its order and batches, less any hidden rows."""
    count_clusters(model)
    data = as_views(views, mask)
    if all(view.kind is Kind.FEATURES for view in data):
        data = match_views(model.schema_, data)
    if not np.array_equal(data.sample_ids, model.sample_ids_):
        position = {str(sample): row for row, sample in enumerate(data.sample_ids)}
        rows = np.array([position.get(str(sample), -1) for sample in model.sample_ids_])
        if len(rows) == data.n_samples and rows.min() >= 0:
            data = data.take(rows)
        else:
            raise _other_data("samples")
    if data.names != model.view_names_ or (model.mask_ & ~data.mask).any():
        raise _other_data("observed views")
    data = replace(data, batch=model.batch_)
    return data if np.array_equal(data.mask, model.mask_) else data.hide(model.mask_)


def _other_data(what: str) -> DataError:
    return DataError(
        f"These views have other {what} than the model's results describe. Pass the data that it "
        "was fitted on or, for new samples, the model that model.assign(views) returns."
    )
