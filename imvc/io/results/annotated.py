"""Store a model's results in an AnnData or a MuData, where scanpy looks for them."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from imvc import __version__
from imvc.core.errors import DataError, ParameterError, examples
from imvc.core.parameters import Range, check_value
from imvc.inputs.annotated import is_annotated
from imvc.inputs.cells import text_array
from imvc.model.pipeline import Pipeline
from imvc.numerics.eigen import principal_axes
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.large_graphs import approximate_neighbors, fuzzy_graph
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array, Sparse

Neighbors = Annotated[int, Range(2)]

_MAX_DIMENSIONS = 200
_GRAPHS = ("connectivities", "distances")


def add_results(data: Any, model: Pipeline, *, key: str = "imvc", n_neighbors: int = 15) -> None:
    """Store labels, confidence, the embedding and its neighbour graph in `data`, joined by ID.

    They go to ``obs[key]``, ``obs[key + "_confidence"]``, ``obsm["X_" + key]`` and ``uns[key]``.
    Each level of a tree gets a column too, such as ``obs[key + "_k6"]``.
    The graph goes where ``scanpy.pp.neighbors`` would put it, so ``scanpy.tl.umap`` and
    ``scanpy.tl.leiden`` work next. Another graph that was there moves to the key
    ``"neighbors_before_" + key``. Cells that the model has not placed get no value and no edge.

    Parameters
    ----------
    data : AnnData or MuData
        It is changed in place.
    model : Pipeline
        A fitted model, or what ``assign`` returned.
    n_neighbors : int
        The size of a neighbourhood, which counts the cell itself, as in scanpy.
    """
    if not is_annotated(data):
        raise ParameterError(f"Results go into an AnnData or a MuData; got {data!r:.80}.")
    check_is_fitted(model, "state_")
    check_value("key", str, key)
    check_value("n_neighbors", Neighbors, n_neighbors)
    rows, n_cells = _rows_of(model.sample_ids_, data.obs_names), len(data.obs_names)
    points = _points(model)
    embedding = np.full((n_cells, points.shape[1]), np.nan, dtype=np.float32)
    embedding[rows] = points
    graphs = _graphs(points, n_neighbors, np.random.default_rng(model.seed_))

    # Writing to obsm first turns a view of an AnnData into an object of its own.
    data.obsm[f"X_{key}"] = embedding
    for name, column in obs_columns(model, key).items():
        data.obs[name] = pd.Series(column, rows).reindex(range(n_cells)).array
    _set_aside_graph(data, key)
    for name, graph in zip(_GRAPHS, graphs, strict=True):
        entries = graph.tocoo()
        ends = rows[entries.row], rows[entries.col]
        # scanpy reads sparse matrices, and not yet sparse arrays.
        data.obsp[name] = sparse.csr_matrix((entries.data, ends), shape=(n_cells, n_cells))
    settings = {"method": "umap", "metric": "euclidean", "use_rep": f"X_{key}", "random_state": 0}
    data.uns["neighbors"] = {f"{name}_key": name for name in _GRAPHS} | {
        "params": {"n_neighbors": min(n_neighbors, len(rows))} | settings
    }
    details = {"method": model.name, "n_clusters": model.state_.n_clusters, "seed": model.seed_}
    data.uns[key] = {"params": details, "version": __version__}
    # Colours that scanpy chose for an earlier result may be too few.
    data.uns.pop(f"{key}_colors", None)


def obs_columns(model: Pipeline, key: str) -> dict[str, Any]:
    """Return every per-sample column that goes to ``obs``, by name."""
    levels = model.state_.level_labels if model.state_.hierarchy else {}
    own = {key: _categorical(model.labels_), f"{key}_confidence": model.confidence_}
    return own | {f"{key}_{name}": _categorical(labels) for name, labels in levels.items()}


def _categorical(labels: Array) -> pd.Categorical:
    """Return clusters as scanpy has them: categories of text, in numeric order."""
    clusters, codes = np.unique(labels, return_inverse=True)
    return pd.Categorical.from_codes(codes, pd.Index(text_array(clusters), dtype=object))


def _rows_of(sample_ids: Array, obs_names: Any) -> Array:
    """Return each sample's row. Samples that had no IDs go by position."""
    n = len(sample_ids)
    if sample_ids.dtype != object and np.array_equal(sample_ids, np.arange(len(obs_names))):
        return np.arange(n)
    names = pd.Index(text_array(obs_names))
    if not names.is_unique:
        raise DataError("The cells' names repeat. Call obs_names_make_unique() before the fit.")
    rows = names.get_indexer(text_array(sample_ids))
    if (rows < 0).any():
        raise DataError(
            f"The model's samples {examples(sample_ids[rows < 0])} are not among obs_names. Pass "
            "the object that it was fitted on or, for other cells, what model.assign returns."
        )
    return rows


def _points(model: Pipeline) -> Array:
    """Return the embedding; if it is as wide as whole views, its principal components."""
    values = model.embedding_
    if values.shape[1] > _MAX_DIMENSIONS:
        means = np.asarray(values.mean(axis=0))
        axes = principal_axes(values, _MAX_DIMENSIONS, centre=means, n_power=2)[1]
        values = values @ axes - means @ axes
    return dense(values).astype(np.float32)


def _graphs(points: Array, n_neighbors: int, rng: np.random.Generator) -> tuple[Sparse, Sparse]:
    if len(points) < 2:
        return sparse.csr_array((1, 1)), sparse.csr_array((1, 1))
    found, squared = approximate_neighbors(points, n_neighbors - 1, rng)
    distances = np.sqrt(squared, dtype=np.float32)
    return fuzzy_graph(found, distances), neighbor_graph(found, distances)


def _set_aside_graph(data: Any, key: str) -> None:
    """Move a graph that is not of this key's embedding to a `neighbors_key` of its own."""
    earlier = dict(data.uns.get("neighbors", {}))
    present = [name for name in _GRAPHS if name in data.obsp]
    if not present or earlier.get("params", {}).get("use_rep") == f"X_{key}":
        return
    free = f"neighbors_before_{key}"
    while free in data.uns:
        free += "_"
    for name in present:
        data.obsp[f"{free}_{name}"] = data.obsp[name]
    data.uns[free] = earlier | {f"{name}_key": f"{free}_{name}" for name in _GRAPHS}
