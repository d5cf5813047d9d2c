"""Bring the content of an older model file up to the next format. Stages upgrade themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np

Content = dict[str, Any]


def _from_format_1(old: Content) -> Content:
    """Format 1 was the estimator's attributes, with any that a user had added."""
    per_sample = ("sample_ids", "mask", "memberships", "embedding", "confidence")
    same = "schema stages n_leading cluster_order view_weights history seed n_samples_seen"
    fitted: Content = {name: old[f"{name}_"] for name in same.split()} | {
        "n_dimensions": old["embedding_"].shape[1],
        "classifiers": [each and each | {"kappa": each["skill"]} for each in old["witnesses_"]],
        # These leave the support, which format 1 gave as the confidence, as it is.
        "calibration": {
            "slopes": np.array([1.0, 0]),
            "offsets": np.zeros(len(old["cluster_order_"])),
        },
        "choices": {name: [] for name in old["view_names_"]},
        "profiles": None,
        "voters": old["neighbors_"],
        "warm_up": old.get("opening_"),
        "samples": {name: old[f"{name}_"] for name in per_sample},
    }
    return {"parameters": old, "fitted": fitted}


def _from_format_2(old: Content) -> Content:
    """Format 2 knew no tree, no batches and no ceiling on confidence."""
    fitted = old["fitted"]
    added = {
        "hierarchy": None,
        "calibration": fitted["calibration"] | {"ceiling": 1.0},
        "samples": fitted["samples"] and upgraded_samples(fitted["samples"], 2),
    }
    return old | {"fitted": fitted | added}


def upgraded_samples(record: Content, version: int) -> Content:
    """Bring per-sample results, which may have a file of their own, up to the present format."""
    return record | dict.fromkeys(["batch", "leaves", "confidences"]) if version == 2 else record


MIGRATIONS: dict[int, Callable[[Content], Content]] = {1: _from_format_1, 2: _from_format_2}
