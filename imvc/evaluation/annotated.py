"""What every analysis of annotations starts from: labels, and annotations in the same order."""

from typing import Any

import numpy as np
import pandas as pd

from imvc.core.errors import DataError, ParameterError
from imvc.evaluation.fitted import count_clusters
from imvc.inputs.cells import text_array
from imvc.io.annotations.table import Annotations, read_annotations
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array


def annotated(model: Pipeline, annotations: Any, **options: Any) -> tuple[Array, Annotations]:
    """Return a model's labels, and the annotations of its samples, read with `options` if raw."""
    count_clusters(model)
    if not isinstance(annotations, Annotations):
        return model.labels_, read_annotations(annotations, model.sample_ids_, **options)
    if given := [name for name, value in options.items() if value is not None]:
        raise ParameterError(
            f"These annotations are already read. Give {given[0]} to read_annotations."
        )
    own, theirs = annotations.table.index.to_numpy(), model.sample_ids_
    if np.array_equal(own, theirs):
        return model.labels_, annotations
    rows = pd.Index(text_array(own)).get_indexer(text_array(theirs))
    if rows.min() < 0:
        raise DataError(
            "These annotations were read for other samples than the model's results describe. "
            "Read them with imvc.read_annotations(source, model)."
        )
    return model.labels_, annotations.take(rows)
