"""The files of a clustering: ``labels.csv``, ``embedding.csv`` and ``run.json``."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.pipeline import Pipeline
from imvc.core.registry import registry
from imvc.io.writers import write_csv
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import dense

# An embedding can be as wide as all the features, which for sparse views no CSV file should hold.
MAX_EMBEDDING_COLUMNS = 2_000
REDUCED_COLUMNS = 50


def write_labels(path: Path, placed: Pipeline) -> None:
    """Write each sample's cluster, its confidence and the number of views that it has."""
    columns = {
        "sample": placed.sample_ids_,
        "cluster": placed.labels_,
        "confidence": np.round(placed.confidence_.astype(np.float64), 6),
        "views": placed.mask_.sum(axis=1),
    }
    write_csv(path, columns)


def write_embedding(path: Path, placed: Pipeline, fitted: Pipeline) -> None:
    """Write the embedding or, if it is very wide, its scores on the training samples' axes."""
    values, prefix = placed.embedding_, "dim"
    if values.shape[1] > MAX_EMBEDDING_COLUMNS:
        means = np.asarray(fitted.embedding_.mean(axis=0))
        _, axes = principal_axes(fitted.embedding_, REDUCED_COLUMNS, centre=means)
        values, prefix = values @ axes - means @ axes, "pc"
    write_csv(path, {"sample": placed.sample_ids_, prefix: dense(values).astype(np.float32)})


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
        "versions": _versions(placed),
        **details,
    }
    text = json.dumps(record, indent=2, ensure_ascii=False, default=lambda array: array.tolist())
    path.write_text(text + "\n", "utf-8", errors="backslashreplace")


def _versions(model: Pipeline) -> dict[str, str]:
    known = registry()
    libraries = ["imvc", "numpy", "scipy", "scikit-learn"]
    if any(known.stages[stage.name].extra == "deep" for stage in model.stages_):
        libraries.append("torch")
    plugins = [known.owner("stage", stage.name) for stage in model.stages_]
    if model.name in known.methods:
        plugins.append(known.owner("method", model.name))
    versions = {"python": platform.python_version()} | {name: version(name) for name in libraries}
    return versions | {plugin.package: plugin.version for plugin in plugins}
