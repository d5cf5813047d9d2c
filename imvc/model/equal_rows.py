"""Find samples of one batch that have the same views and values, so that they get one result."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from imvc.core.data import Consensus, Views
from imvc.core.kinds import Kind
from imvc.inputs.schema import ViewSchema, convert
from imvc.model.blocks import by_blocks
from imvc.numerics.types import Array, Matrix


def row_keys(views: Views) -> Array:
    """Return a number for each converted sample, which equal samples share and few others do."""
    keys = np.zeros(views.n_samples)
    with np.errstate(all="ignore"):
        for position, view in enumerate(views):
            if not view.n_observed:
                continue
            values, weights = view.values, _weights(position, view.n_features)
            # Unlike BLAS, these two add up a row in one order wherever it stands.
            is_dense = isinstance(values, np.ndarray)
            sums = np.einsum("ij,j->i", values, weights) if is_dense else values @ weights
            np.add.at(keys, view.rows, sums)
    return keys


def first_equal(schema: list[ViewSchema], views: Views, keys: Array | None = None) -> Array | None:
    """Return, for each sample, the position of the first one equal to it; None if all differ."""
    # A precomputed row is compared whole, so picking rows must leave its columns alone.
    tables = views.with_views(replace(view, kind=Kind.FEATURES) for view in views)

    def each_block(function: Callable[[Views], Array], pick: Callable[..., Views], n: int) -> Array:
        return by_blocks(lambda *run: [function(convert(schema, pick(*run)))], n, "equal rows")[0]

    if keys is None:
        keys = each_block(row_keys, tables.between, views.n_samples)
    ordered = np.sort(keys)
    if not (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return None
    suspects = np.flatnonzero(np.isin(keys, repeated))
    hashes = each_block(_hashes, lambda a, b: tables.take(suspects[a:b]), len(suspects))
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    if len(firsts) == len(suspects):
        return None
    first = np.arange(views.n_samples)
    first[suspects] = suspects[firsts][groups]
    return first


def distinct_rows(views: Views) -> Array:
    """Return the position of the first sample of each kind."""
    first = first_equal([ViewSchema.of(view) for view in views], views)
    return np.arange(views.n_samples) if first is None else np.unique(first)


def equalized(consensus: Consensus, first: Array) -> Consensus:
    """Give equal samples their mean memberships, and one place in the embedding."""
    totals = np.zeros_like(consensus.memberships)
    np.add.at(totals, first, consensus.memberships)
    means = totals[first] / np.bincount(first)[first, None].astype(totals.dtype)
    embedding = None if consensus.embedding is None else consensus.embedding[first]
    return consensus.replace(memberships=means, embedding=embedding)


@lru_cache(maxsize=32)
def _weights(position: int, width: int) -> Array:
    return 1 + np.random.default_rng(position).random(width)


def _hashes(views: Views) -> Array:
    hashes = np.zeros(views.n_samples, dtype=np.int64)
    for position, view in enumerate(views):
        rows = _row_bytes(view.values)
        hashes[view.rows] ^= np.array([hash((position, row)) for row in rows], dtype=np.int64)
    for name, samples in views.batches.items():
        hashes[samples] ^= hash(name)
    return hashes


def _row_bytes(values: Matrix) -> list[bytes]:
    if isinstance(values, np.ndarray):
        # Adding 0 turns -0.0 into 0.0.
        return list((values + 0.0).view(f"V{8 * values.shape[1]}").ravel().tolist())
    entries = np.column_stack([values.indices, values.data])
    return [entries[start:stop].tobytes() for start, stop in pairwise(values.indptr)]
