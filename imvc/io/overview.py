"""Describe views before a fit: coverage, missing patterns, overlap, and what stands in the way."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.errors import DataError
from imvc.core.kinds import Kind
from imvc.inputs.intake import with_everyone_observed
from imvc.inputs.schema import check_fittable
from imvc.numerics.linalg import dense

MAX_PATTERNS = 1000
_FEW_SAMPLES = 10
_LOW_SHARE = 0.1
_MANY_EMPTY_CELLS = 0.2


def describe(views: Views) -> dict[str, Any]:
    """Return the facts as plain data. `problems` would stop a fit; `warnings` may weaken it."""
    facts = [describe_view(view, views.n_samples) for view in views]
    overlap = (views.mask.T.astype(np.float64) @ views.mask).astype(int)
    packed = np.packbits(views.mask, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    names = np.array(views.names, dtype=object)
    checks: list[Callable[[Views], Any]] = [with_everyone_observed, lambda v: check_fittable(v, 1)]
    problems = []
    for check in checks:
        try:
            check(views)
        except DataError as error:
            problems.append(str(error))
    return {
        "n_samples": views.n_samples,
        "first_samples": [str(each) for each in views.sample_ids[:3]],
        "n_complete": int((views.counts == len(views)).sum()),
        "views": facts,
        "n_patterns": len(counts),
        "patterns": [
            {"views": names[views.mask[first[i]]].tolist(), "n_samples": int(counts[i])}
            for i in np.argsort(-counts, kind="stable")[:MAX_PATTERNS]
        ],
        "overlap": overlap.tolist(),
        "problems": problems,
        "warnings": _weaknesses(views, facts, overlap),
        "notes": list(views.notes),
    }


def describe_view(view: View, n_samples: int) -> dict[str, Any]:
    """Return one view's shape, type and coverage."""
    values, is_sparse = view.values, sparse.issparse(view.values)
    entries = values.data if is_sparse else values
    n_empty = int(np.count_nonzero(np.isnan(entries)))
    n_cells, n_constant = max(view.n_observed * view.n_features, 1), 0
    if view.n_observed and view.kind is Kind.FEATURES:
        if is_sparse:
            low, high = dense(values.min(axis=0)), dense(values.max(axis=0))
        else:
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        n_constant = int(np.count_nonzero(low == high if is_sparse else ~(low < high)))
    return {
        "name": view.name,
        "n_samples": view.n_observed,
        "n_features": view.n_features,
        "coverage": view.n_observed / max(n_samples, 1),
        "type": _type(view, entries),
        "sparse": bool(is_sparse),
        "empty_cells": n_empty / n_cells,
        "constant_columns": n_constant,
        "categories": {name: list(levels) for name, levels in view.categories.items()},
    }


def _type(view: View, entries: Any) -> str:
    if view.kind is not Kind.FEATURES:
        return str(view.kind)
    if view.categories:
        n_encoded = sum(map(len, view.categories.values()))
        return "categorical" if n_encoded == view.n_features else "mixed"
    blocks = np.array_split(entries, entries.size // 2**20 + 1)
    if any(((block < 0) | (block % 1 > 0)).any() for block in blocks):
        return "continuous"
    return "counts" if any((block > 1).any() for block in blocks) else "binary"


def _weaknesses(views: Views, facts: list[dict[str, Any]], overlap: Any) -> list[str]:
    found = []
    for view, fact in zip(views, facts, strict=True):
        if not view.n_observed:
            continue
        about, linked = f"View {view.name!r}", int((views.counts[view.rows] > 1).sum())
        if fact["coverage"] < _LOW_SHARE or view.n_observed < _FEW_SAMPLES:
            found.append(f"{about} has only {view.n_observed:,} of {views.n_samples:,} samples.")
        elif 0 < linked < max(_FEW_SAMPLES, _LOW_SHARE * view.n_observed):
            found.append(
                f"{about} shares only {linked:,} of its {view.n_observed:,} samples with other "
                "views, which is little to link them by. Check that the IDs agree."
            )
        if fact["empty_cells"] > _MANY_EMPTY_CELLS:
            found.append(
                f"{about} has {fact['empty_cells']:.0%} of its cells empty; a fit fills them with "
                "column means."
            )
        if fact["constant_columns"] == view.n_features:
            found.append(f"{about} is the same for every sample, so it tells no clusters apart.")
        elif fact["constant_columns"]:
            found.append(f"{about} has constant or empty columns: {fact['constant_columns']:,}.")
    seen = overlap.diagonal() > 0
    if len(apart := np.argwhere(np.triu(overlap == 0) & np.outer(seen, seen))):
        first, second = (views.names[each] for each in apart[0])
        more = f", nor do {len(apart) - 1:,} other pairs" * (len(apart) > 1)
        found.append(f"Views {first!r} and {second!r} share no sample{more}.")
    if len(views) > 1 and (alone := np.mean(views.counts == 1)) > 0.5:
        found.append(f"{alone:.0%} of the samples have a single view.")
    return found
