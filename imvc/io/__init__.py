"""Readers, and writers of results. Names are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imvc.io.contents import Contents as Contents
    from imvc.io.dataset import Dataset as Dataset
    from imvc.io.dataset import read as read
    from imvc.io.dataset import read_dataset as read_dataset
    from imvc.io.labels import read_labels as read_labels
    from imvc.io.masks import read_mask as read_mask
    from imvc.io.masks import read_masks as read_masks
    from imvc.io.options import ReadOptions as ReadOptions
    from imvc.io.writers import write_csv as write_csv

_MODULES = {
    "Contents": "contents",
    "Dataset": "dataset",
    "ReadOptions": "options",
    "read": "dataset",
    "read_dataset": "dataset",
    "read_labels": "labels",
    "read_mask": "masks",
    "read_masks": "masks",
    "write_csv": "writers",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'imvc.io' has no attribute {name!r}")
    return getattr(import_module(f"imvc.io.{_MODULES[name]}"), name)
