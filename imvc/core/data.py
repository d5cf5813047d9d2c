"""The values that pass between stages: `Views` before fusion and `Consensus` after it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from imvc.core.errors import DataError, suggest
from imvc.core.kinds import Kind
from imvc.numerics.linalg import name_groups
from imvc.numerics.types import Array, Matrix

_ABSENT: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """One view. Only its observed rows are stored, so a hidden row cannot leak.

    Attributes
    ----------
    values : array or CSR array
        (n_observed, n_features) for features, (n_observed, n_observed) for the other kinds.
    rows : int array of shape (n_observed,)
        The position of each row among all samples, ascending.
    feature_names : array of str or None
        None when the columns have no names.
    categories : mapping
        For each categorical column, its levels; level ``b`` of ``a`` is the feature ``a=b``.
    filled : bool array of shape (n_observed,) or None
        After a completion stage, true where the row is an estimate.
    preparation : str or None
        How whoever read the view asked for it to be prepared; in `Views.unreduced`, how it was.
    """

    name: str
    values: Matrix
    rows: Array
    kind: Kind = Kind.FEATURES
    feature_names: Array | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    filled: Array | None = None
    preparation: str | None = None

    @property
    def n_observed(self) -> int:
        """The number of samples that have this view."""
        return len(self.rows)

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return int(self.values.shape[1])

    def with_values(self, values: Matrix, rows: Array | None = None) -> View:
        """Return this view holding other values, and perhaps other rows."""
        if rows is None:
            return View(self.name, values, self.rows, self.kind, filled=self.filled)
        return View(self.name, values, rows, self.kind)

    def select(self, local: Array | slice, rows: Array) -> View:
        """Keep the stored rows `local`, which now stand at the sample positions `rows`."""
        values = self.values[local]
        if self.kind is not Kind.FEATURES:
            values = values[:, local]
        filled = None if self.filled is None else self.filled[local]
        return replace(self, values=values, rows=rows, filled=filled)

    def measured(self) -> View:
        """Return this view without the rows that a completion stage filled."""
        if self.filled is None or not self.filled.any():
            return self
        return self.select(np.flatnonzero(~self.filled), self.rows[~self.filled])

    def __repr__(self) -> str:
        return f"View({self.name!r}, {self.n_observed} x {self.n_features} {self.kind})"


@dataclass(frozen=True, eq=False, repr=False)
class Views:
    """Samples described by several views. Iterate over it, or index it by position or name.

    Attributes
    ----------
    sample_ids : array of shape (n_samples,)
        Text IDs or index labels; positions, for input that has none.
    source : Views or None
        The values of another kind that these were built from, row for row: the features behind
        graphs, say. Only a stage that declares `also_reads` sees them.
    notes : tuple of str
        What reading the input decided or noticed.
    unreduced : Views or None
        The fuller features that an earlier stage with `gives_unreduced` handed on, in measured rows
        only. Only a stage that declares `reads_unreduced` sees them. `take`, `between` and `hide`
        leave out both these and `source`.
    batch : array of str of shape (n_samples,), or None
        Each sample's batch, if the user named any. Only a stage that declares `corrects_batches`
        or `reads_batch` sees it.
    """

    views: tuple[View, ...]
    sample_ids: Array
    source: Views | None = None
    notes: tuple[str, ...] = ()
    unreduced: Views | None = None
    batch: Array | None = None

    def __iter__(self) -> Iterator[View]:
        return iter(self.views)

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, key: int | str) -> View:
        if not isinstance(key, str):
            return self.views[key]
        if key not in self.names:
            raise DataError(f"There is no view named {key!r}.{suggest(key, self.names)}")
        return self.views[self.names.index(key)]

    @property
    def n_samples(self) -> int:
        """The number of samples, over all views."""
        return len(self.sample_ids)

    @property
    def names(self) -> list[str]:
        """The views' names."""
        return [view.name for view in self]

    @cached_property
    def mask(self) -> Array:
        """(n_samples, n_views), true where the sample has the view."""
        mask = np.zeros((self.n_samples, len(self)), dtype=bool)
        for column, view in enumerate(self):
            mask[view.rows, column] = True
        mask.flags.writeable = False
        return mask

    @cached_property
    def counts(self) -> Array:
        """(n_samples,), how many views each sample has."""
        return np.bincount(np.concatenate([view.rows for view in self]), minlength=self.n_samples)

    @cached_property
    def batches(self) -> dict[str, Array]:
        """The positions of each batch's samples, by its name, in sorted order."""
        return {} if self.batch is None else name_groups(self.batch)

    def batches_in(self, view: View) -> dict[str, Array]:
        """Return the positions of each batch among a view's stored rows."""
        return {} if self.batch is None else name_groups(self.batch[view.rows])

    @property
    def is_complete(self) -> bool:
        """Whether every sample has every view."""
        return all(view.n_observed == self.n_samples for view in self)

    def with_views(self, views: Iterable[View]) -> Views:
        """Return the same samples described by other views."""
        return replace(self, views=tuple(views))

    def with_values(self, values: Iterable[Matrix]) -> Views:
        """Return the same views and rows, holding one new matrix each."""
        return self.with_views(v.with_values(new) for v, new in zip(self, values, strict=True))

    def with_unreduced(self, unreduced: Views | None) -> Views:
        """Return these views, handing on the fuller features that they were reduced from."""
        return replace(self, unreduced=unreduced)

    def measured(self) -> Views:
        """Return the same samples without the rows that a completion stage filled."""
        source = self.source and self.source.measured()
        return replace(self, views=tuple(view.measured() for view in self), source=source)

    def completed(self, values: Iterable[Matrix]) -> Views:
        """Return the same views, holding one matrix each that covers every sample."""
        everyone = np.arange(self.n_samples)
        views = (v.with_values(new, everyone) for v, new in zip(self, values, strict=True))
        return replace(self, views=tuple(views), source=None)

    def take(self, samples: Array) -> Views:
        """Return the samples at these positions, in this order. A view may end up empty."""
        views = []
        for view in self:
            local = view.rows.searchsorted(samples)
            present = np.flatnonzero(local < view.n_observed)
            present = present[view.rows[local[present]] == samples[present]]
            views.append(view.select(local[present], present))
        return self._part(views, samples)

    def between(self, start: int, stop: int) -> Views:
        """Return a run of consecutive samples, without copying dense values."""
        runs = (slice(*view.rows.searchsorted([start, stop])) for view in self)
        views = (v.select(run, v.rows[run] - start) for v, run in zip(self, runs, strict=True))
        return self._part(views, slice(start, stop))

    def hide(self, mask: Array) -> Views:
        """Drop every row where `mask`, of shape (n_samples, n_views), is false."""
        kept = (np.flatnonzero(mask[view.rows, column]) for column, view in enumerate(self))
        views = (view.select(k, view.rows[k]) for view, k in zip(self, kept, strict=True))
        return replace(self, views=tuple(views), source=None, unreduced=None)

    def _part(self, views: Iterable[View], samples: Array | slice) -> Views:
        batch = None if self.batch is None else self.batch[samples]
        return Views(tuple(views), self.sample_ids[samples], batch=batch)

    def __repr__(self) -> str:
        return f"Views({self.n_samples} samples: {', '.join(map(repr, self))})"


@dataclass(frozen=True, eq=False, repr=False)
class Consensus:
    """What fusion makes of all views. A stage fills in the field of the kind that it gives.

    A field that no stage has filled in is None.

    Attributes
    ----------
    embedding : array of shape (n_samples, n_dimensions)
    affinity : array or CSR array of shape (n_samples, n_samples)
        A symmetric, non-negative consensus graph.
    memberships : array of shape (n_samples, n_clusters)
        Rows are non-negative and sum to 1. A sample's label is its largest entry.
    view_weights : array of shape (n_views,)
        Learned, non-negative weights in any scale; the model reports them summing to 1.
    views : Views
        What the fusion stage was given. The pipeline sets it.
    coordinates : array of the shape of `embedding`
        What the model reports in place of an `embedding` that is made only to be cut.
    """

    # Typed as present, since the chain check guarantees a stage the fields that it takes.
    embedding: Matrix = _ABSENT
    affinity: Matrix = _ABSENT
    memberships: Array = _ABSENT
    view_weights: Array | None = None
    views: Views = _ABSENT
    coordinates: Array | None = None

    def replace(self, **changes: Any) -> Consensus:
        """Return a copy with some fields changed."""
        return replace(self, **changes)
