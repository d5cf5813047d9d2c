"""Check the batches that a user names, and join them to the samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from imvc.core.data import Views
from imvc.core.errors import DataError, examples, suggest
from imvc.inputs.annotated import is_annotated
from imvc.inputs.cells import text_array
from imvc.inputs.frames import has_default_index, is_frame

_MIN_MEAN_SIZE = 2
_FEW_BATCHES = 50


def with_batch(views: Views, batch: Any) -> Views:
    """Return `views` with each sample's batch as text. None leaves them as they are."""
    if batch is None:
        return views
    import pandas as pd

    batch = pd.Series(batch) if isinstance(batch, Mapping) else batch
    if is_frame(batch) and batch.ndim == 2 and batch.shape[1] == 1:
        batch = batch.iloc[:, 0]
    if is_frame(batch) and batch.ndim == 1:
        batch = _by_id(batch, views.sample_ids)
    cells = np.asarray(batch, dtype=object)
    if cells.shape not in ((views.n_samples,), (views.n_samples, 1)):
        raise DataError(
            f"The batch must have one entry for each of the {views.n_samples:,} samples; its "
            f"shape is {cells.shape}."
        )
    codes, levels = pd.factorize(cells.ravel())
    names = np.append(text_array(levels), "")[codes]
    if (unknown := names == "").any():
        raise DataError(
            f"These samples have no batch: {examples(views.sample_ids[unknown])}. Give each one, "
            "or leave them out."
        )
    if len(levels) > max(_FEW_BATCHES, len(names) / _MIN_MEAN_SIZE):
        raise DataError(
            f"The batch has {len(levels):,} values for {len(names):,} samples, such as "
            f"{examples(levels)}, so it looks like IDs or a measurement. Name groups of samples "
            "that were processed together."
        )
    return replace(views, batch=names)


def obs_tables(objects: Sequence[Any]) -> list[Any]:
    """Return the ``obs`` of each AnnData among `objects`, and of each MuData and its modalities."""
    owners = filter(is_annotated, objects)
    return [part.obs for each in owners for part in (each, *getattr(each, "mod", {}).values())]


def obs_column(tables: Sequence[Any], name: str) -> Any:
    """Return a column by sample ID, from all the ``obs`` tables that have it."""
    import pandas as pd

    if not tables:
        raise DataError(
            f"The batch {name!r} would name a column of obs, and the views are no AnnData or "
            "MuData. Pass a batch for each sample."
        )
    if not (found := [table[name].astype(object).dropna() for table in tables if name in table]):
        known = [str(column) for table in tables for column in table]
        raise DataError(f"obs has no column {name!r}.{suggest(name, known)}")
    column = pd.concat(found)
    return column[~pd.MultiIndex.from_arrays([column.index, column]).duplicated()]


def _by_id(column: Any, sample_ids: Any) -> Any:
    """Return a Series' entries in the samples' order. Where either has no IDs, rows pair up."""
    import pandas as pd

    are_positions = sample_ids.dtype != object and (sample_ids == np.arange(len(sample_ids))).all()
    has_no_ids = sample_ids.dtype == object and has_default_index(column)
    index = pd.Index(text_array(column.index))
    ids = text_array(sample_ids)
    if not pd.Index(ids).isin(index).any() and (are_positions or has_no_ids):
        return column
    if not index.is_unique:
        raise DataError(
            f"These samples are given several batches: {examples(index[index.duplicated()])}. "
            "Keep one for each."
        )
    return column.astype(object).set_axis(index).reindex(ids)
