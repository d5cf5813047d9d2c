"""The masked batcher: rows of every view as one tensor, made dense a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from imvc import Views
from imvc.numerics.linalg import column_moments, dense
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**21
_MAX_BLOCK_ROWS = 1024

Scale = tuple[Array | float, float]


def learn_scale(values: Matrix) -> Scale:
    """Return the column means, and the one factor that gives the columns a mean variance of 1."""
    means, deviations = column_moments(values)
    return means, 1 / (float(np.sqrt(np.mean(deviations**2))) or 1)


@dataclass(frozen=True)
class Batch:
    """Some samples in all views.

    Attributes
    ----------
    samples : int array
        The samples' positions.
    observed : bool array of shape (n_views, n_rows)
    mask : tensor of shape (n_views, n_rows, 1)
        `observed`, as ones and zeros.
    values : tensor of shape (n_views, n_rows, widest view)
        Zero in the rows of a missing view, and in the columns past a view's width.
    inputs : tensor
        `values` plus the training noise.
    """

    samples: Array
    observed: Array
    mask: Tensor
    values: Tensor
    inputs: Tensor


class Batcher:
    """Cuts `views`, centred and scaled by `scales`, into batches."""

    def __init__(
        self, views: Views, scales: Sequence[Scale], device: torch.device, dtype: type = np.float32
    ) -> None:
        self.views, self.scales, self.device, self.dtype = views, scales, device, dtype
        self.widths = [view.n_features for view in views]
        self._stored_row = np.where(views.mask, views.mask.cumsum(axis=0) - 1, -1).T

    def tensor(self, array: Array | Sequence[Any]) -> Tensor:
        """Copy numbers to the device, in the working precision."""
        return torch.from_numpy(np.array(array, dtype=self.dtype)).to(self.device)

    def indices(self, array: Array) -> Tensor:
        """Copy positions to the device."""
        return torch.from_numpy(np.array(array, dtype=np.int64)).to(self.device)

    def take(
        self, samples: Array, noise: Callable[[tuple[int, ...]], Array] | None = None
    ) -> Batch:
        """Return the batch of `samples`: one list for all views, or one row for each view."""
        stored = np.take_along_axis(self._stored_row, np.atleast_2d(samples), axis=1)
        observed = stored >= 0
        values: Array = np.zeros((*stored.shape, max(self.widths)), self.dtype)
        jitter = values if noise is None else np.zeros_like(values)
        for position, (view, (means, factor)) in enumerate(
            zip(self.views, self.scales, strict=True)
        ):
            present = observed[position].nonzero()[0]
            rows = dense(view.values[stored[position, present]])
            values[position, present, : view.n_features] = (rows - means) * factor
            if noise is not None:
                jitter[position, present, : view.n_features] = noise(rows.shape)
        clean = torch.from_numpy(values).to(self.device)
        noisy = clean if noise is None else torch.from_numpy(values + jitter).to(self.device)
        return Batch(samples, observed, self.tensor(observed[:, :, None]), clean, noisy)

    def evaluate(self, function: Callable[[Batch], Tensor]) -> Array:
        """Return `function` of all samples, which lie along its result's last axis but one."""
        n_samples = self.views.n_samples
        step = int(
            np.clip(_BLOCK_CELLS // (len(self.views) * max(self.widths)), 1, _MAX_BLOCK_ROWS)
        )
        blocks = np.split(np.arange(n_samples), range(step, n_samples, step))
        with torch.no_grad():
            parts = [function(self.take(block)).cpu().numpy() for block in blocks]
        return np.concatenate(parts, axis=-2, dtype=np.float64)


def shuffled(pool: Array, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield `size` members of `pool` at a time, in one random order after another."""
    waiting = pool[:0]
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(pool)])
        yield waiting[:size]
        waiting = waiting[size:]


def random_subset(observed: Array, rng: np.random.Generator) -> Array:
    """Keep at least one of each sample's views and, if it has several, hide at least one."""
    ranks = np.where(observed, rng.random(observed.shape), 2).argsort(axis=0).argsort(axis=0)
    return ranks < rng.integers(1, np.maximum(observed.sum(axis=0), 2))
