"""Read masks: samples x views, true where a view is observed."""

from os import PathLike
from pathlib import Path

import numpy as np

from imvc.core.data import Views
from imvc.numerics.types import Array


def read_masks(path: str | PathLike[str], views: Views) -> Array:
    """Return every fold in a file, as (n_folds, n_samples, n_views) in the order of `views`."""
    if Path(path).suffix == ".mat":
        from scipy.io import loadmat

        return np.stack(list(loadmat(path)["folds"].ravel())).astype(bool)
    return np.load(path).reshape(-1, views.n_samples, len(views)).astype(bool)


def read_mask(path: str | PathLike[str], views: Views, fold: int | None = None) -> Array:
    """Return one mask from a file. `fold` counts from 1."""
    return read_masks(path, views)[(fold or 1) - 1]
