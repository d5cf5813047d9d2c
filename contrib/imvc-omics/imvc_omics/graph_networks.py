"""What the two graph networks share: all views as one tensor, and full-batch training."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

import imvc
from imvc.numerics.linalg import column_moments, dense, stochastic_rows
from imvc.numerics.networks import Network, Width
from imvc.numerics.training import Adam
from imvc.numerics.types import Array, Matrix

Terms = dict[str, tuple[float, Tensor]]
"""The terms of a loss by name, each with its weight."""


class _Product(torch.autograd.Function):
    """A sparse product by `embedding_bag`, which is quicker than PyTorch's sparse tensors."""

    @staticmethod
    def forward(record: Any, rows: Tensor, matrix: Any, transposed: Any) -> Tensor:
        record.transposed = transposed
        columns, starts, weights = matrix
        return torch.nn.functional.embedding_bag(
            columns, rows.detach().contiguous(), starts, mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(record: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return _Product.apply(slope, record.transposed, None), None, None


class Stack:
    """Each view's observed rows as a layer of one tensor, padded to the longest and the widest.

    Attributes
    ----------
    features : tensor of shape (n_views, n_rows, width)
        Centred, and scaled by one factor for each view to a mean variance of 1.
    mask : tensor of shape (n_views, n_rows, 1)
        1 for a row, and 0 for padding.
    """

    def __init__(self, views: imvc.Views, context: imvc.Context, device: str) -> None:
        self.context, self.device = context, imvc.choose_device(device)
        self.widths = [view.n_features for view in views]
        self.lengths = np.array([view.n_observed for view in views])
        is_row = np.arange(self.lengths.max()) < self.lengths[:, None]
        context.require_memory(40.0 * is_row.size * (max(self.widths) + 256))
        features = np.zeros((*is_row.shape, max(self.widths)), np.float32)
        for layer, view in zip(features, views, strict=True):
            means, deviations = column_moments(view.values)
            scaled = (dense(view.values) - means) / (np.sqrt(np.mean(deviations**2)) or 1)
            layer[: view.n_observed, : view.n_features] = scaled
        self.features, self.mask = self.tensor(features), self.tensor(is_row[:, :, None])
        ends = np.flatnonzero(is_row), np.concatenate([view.rows for view in views])
        owners = sparse.csr_array((np.ones(is_row.sum()), ends), (is_row.size, views.n_samples))
        self._spread = self._linear(owners)
        self._mean = self._linear(stochastic_rows(owners.T.tocsr()))

    def tensor(self, array: Array) -> Tensor:
        """Copy numbers to the device."""
        return torch.from_numpy(np.array(array, dtype=np.float32)).to(self.device)

    def network(self, *sizes: Width, n_stacked: int | None = None, **options: Any) -> Network:
        """Return an untrained network for each view, or `n_stacked` of them."""
        n_stacked = n_stacked or len(self.widths)
        return Network.random(sizes, n_stacked, self.context.rng, self.tensor, **options)

    def joined(self, graphs: Sequence[Matrix]) -> Matrix:
        """Return the views' graphs as one, over all rows of the stack."""
        padded = [sparse.csr_array(graph, copy=True) for graph in graphs]
        for graph in padded:
            graph.resize(self.mask.shape[1], self.mask.shape[1])
        return sparse.csr_array(sparse.block_diag(padded))

    def propagation(self, graphs: Sequence[Matrix]) -> Callable[[Tensor], Tensor]:
        """Return the map that multiplies each view's layer by its graph."""
        product = self._linear(self.joined(graphs))
        return lambda rows: product(rows.flatten(0, 1)).view(rows.shape)

    def mean(self, rows: Tensor) -> Tensor:
        """Return each sample's mean row over the views that it has."""
        return self._mean(rows.flatten(0, 1))

    def spread(self, samples: Tensor) -> Tensor:
        """Return a stack that has each sample's row in every view that has the sample."""
        return self._spread(samples).view(*self.mask.shape[:2], -1)

    def train(
        self, terms: Callable[[int], Terms], networks: Sequence[Network], n_epochs: int, rate: float
    ) -> None:
        """Minimise `terms(epoch)` by Adam, whose rate falls to 0 over the second half."""
        learner = Adam([p for network in networks for p in network.parameters()], 0.9, 0.0)
        for epoch in range(n_epochs):
            with torch.enable_grad():
                found = terms(epoch)
                gradients = learner.gradients(sum(weight * term for weight, term in found.values()))
            losses = {name: term.item() for name, (_, term) in found.items()}
            self.context.record(epoch + 1, n_epochs, **losses)
            learner.step(gradients, rate * min(1, 2 * (1 - epoch / n_epochs)))

    def _linear(self, matrix: Matrix) -> Callable[[Tensor], Tensor]:
        def parts(rows: Any) -> tuple[Tensor, ...]:
            positions = (p.astype(np.int64) for p in (rows.indices, rows.indptr[:-1]))
            return *(torch.from_numpy(p).to(self.device) for p in positions), self.tensor(rows.data)

        both = parts(matrix), parts(matrix.T.tocsr())
        return lambda rows: _Product.apply(rows, *both)


def to_numpy(rows: Tensor) -> Array:
    """Copy a result from the device."""
    return rows.detach().cpu().numpy().astype(np.float64)
