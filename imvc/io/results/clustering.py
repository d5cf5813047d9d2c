"""The files of a clustering: labels at one level and at all, the embedding, and ``run.json``."""

import json
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.registry import registry
from imvc.io.files import checksum
from imvc.io.results.folder import FIGURES, HIERARCHY
from imvc.io.results.writers import write_csv
from imvc.model.pipeline import Pipeline
from imvc.numerics.linalg import dense


def label_columns(placed: Pipeline) -> dict[str, Any]:
    """Return each sample's cluster, its confidence and the number of views that it has."""
    return {
        "sample": placed.sample_ids_,
        "cluster": placed.labels_,
        "confidence": np.round(placed.confidence_.astype(np.float64), 6),
        "views": placed.mask_.sum(axis=1),
    }


def write_labels(path: Path, placed: Pipeline) -> None:
    """Write the `label_columns`."""
    write_csv(path, label_columns(placed))


def write_samples(folder: Path, placed: Pipeline) -> None:
    """Write ``labels.csv``, ``embedding.csv`` and, for a tree, ``hierarchy.csv``."""
    write_labels(folder / "labels.csv", placed)
    # Single precision halves the file.
    values = dense(placed.embedding_).astype(np.float32)
    write_csv(folder / "embedding.csv", {"sample": placed.sample_ids_, "dim": values})
    if placed.state_.hierarchy is not None:
        write_csv(folder / HIERARCHY, {"sample": placed.sample_ids_} | placed.state_.level_labels)


def write_run(path: Path, placed: Pipeline, **details: Any) -> None:
    """Record what it takes to repeat a run: the recipe, the seed, the versions and `details`."""
    n_clusters = placed.memberships_.shape[1]
    record = {
        "method": placed.name,
        "n_clusters": n_clusters,
        "seed": placed.seed_,
        "n_samples": len(placed.labels_),
        "cluster_sizes": np.bincount(placed.labels_, minlength=n_clusters),
        "recipe": placed.recipe(),
        "versions": versions(placed),
        "choices": placed.choices_,
        **({"levels": tree.counts} if (tree := placed.state_.hierarchy) else {}),
        **details,
    }
    update_run(path, record)


def update_run(path: Path, record: dict[str, Any]) -> None:
    """Write a record, adding the checksums of the result's files that are already beside it."""
    beside = sorted([*path.parent.glob("*.*"), *path.parent.glob(f"{FIGURES}/*")])
    files = {each.relative_to(path.parent).as_posix(): checksum(each) for each in beside}
    record = record | {"files": record.get("files", {}) | files}
    text = json.dumps(record, indent=2, ensure_ascii=False, default=lambda array: array.tolist())
    path.write_text(text + "\n", "utf-8", errors="backslashreplace")


def versions(model: Pipeline, further: Sequence[str] = ()) -> dict[str, str]:
    """Return the versions of Python, of the packages behind a model, and of `further` ones."""
    known = registry()
    libraries = ["imvc", "numpy", "scipy", "scikit-learn", *further]
    stages = [stage.name for stage in model.stages_ if stage.name in known.stages]
    if any(known.stages[name].extra == "deep" for name in stages):
        libraries.append("torch")
    plugins = [known.owner("stage", name) for name in stages]
    if model.name in known.methods:
        plugins.append(known.owner("method", model.name))
    found = {"python": platform.python_version()} | {name: version(name) for name in libraries}
    return found | {plugin.package: plugin.version for plugin in plugins}
