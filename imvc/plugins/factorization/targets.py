"""What one view contributes to a factorisation: ``sum_i weights[i] |x_i - factor[i] @ basis|^2``.

Solvers reach the data only through two products, so filled and smoothed rows are never stored and
sparse views stay sparse.
"""

import operator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imvc import View
from imvc.numerics.linalg import multiply, reciprocal, row_squares, scatter_rows
from imvc.numerics.nmf import quadratic_loss
from imvc.numerics.types import Array, Matrix


class Moments(NamedTuple):
    """What a basis U needs to know of rows and their factor; ``gram @ U = cross`` fits them."""

    gram: Array
    cross: Array
    squared_norm: float

    def plus(self, other: Moments | None) -> Moments:
        """Return the moments of both sets of rows."""
        return self if other is None else Moments(*map(operator.add, self, other, strict=True))

    def times(self, weight: float) -> Moments:
        """Return the moments of the same rows, reweighted."""
        return Moments(weight * self.gram, weight * self.cross, weight * self.squared_norm)

    def loss(self, basis: Array) -> float:
        """Return the squared residual of the rows."""
        return self.squared_norm + quadratic_loss(self.gram, self.cross, basis)


class Target:
    """A view's observed rows, each of weight 1.

    Attributes
    ----------
    rows : int array
        The samples that have a row x_i.
    earlier : Moments or None
        In a stream, the moments of the other chunks, which the basis must fit too.
    """

    def __init__(self, view: View) -> None:
        self.values, self.rows = view.values, view.rows
        self.weights = np.ones(view.n_observed)
        self.earlier: Moments | None = None
        self._transposed = view.values.T

    @cached_property
    def squared_norm(self) -> float:
        """The loss of a factor of zeros."""
        return float(row_squares(self.values).sum())

    def project(self, basis: Array) -> Array:
        """Return ``X @ basis.T``."""
        return multiply(self.values, basis.T)

    def correlate(self, factor: Array) -> Array:
        """Return ``factor.T @ X``."""
        if isinstance(self.values, np.ndarray):
            return factor.T @ self.values
        return (self._transposed @ factor).T

    def moments(self, factor: Array) -> Moments:
        """Sum up these rows and their `factor`."""
        weighted = factor * self.weights[:, None]
        return Moments(weighted.T @ factor, self.correlate(weighted), self.squared_norm)

    def normal_equations(self, factor: Array) -> tuple[Array, Array]:
        """Return the `gram` and `cross` that the basis must fit, earlier chunks included."""
        return self.moments(factor).plus(self.earlier)[:2]

    def loss(self, factor: Array, basis_gram: Array, projected: Array) -> float:
        """Return the weighted squared residual, from ``basis @ basis.T`` and `project`."""
        per_row = np.einsum("ij,ij->i", factor @ basis_gram - 2 * projected, factor)
        return self.squared_norm + float(self.weights @ per_row)


class FilledTarget(Target):
    """A row for every sample: a missing one is the view's `mean`, of weight `fill_weight`."""

    def __init__(
        self, view: View, n_samples: int, fill_weight: float, mean: Array | None = None
    ) -> None:
        super().__init__(view)
        self.observed, self.rows = view.rows, np.arange(n_samples)
        self.missing = np.setdiff1d(self.rows, view.rows, assume_unique=True)
        self.mean = view.values.sum(axis=0) / view.n_observed if mean is None else mean
        self.weights = np.ones(n_samples)
        self.weights[self.missing] = fill_weight
        self.squared_norm += fill_weight * len(self.missing) * float(self.mean @ self.mean)

    def project(self, basis: Array) -> Array:
        projected = scatter_rows(super().project(basis), self.observed, len(self.rows))
        projected[self.missing] = basis @ self.mean
        return projected

    def correlate(self, factor: Array) -> Array:
        filled = np.outer(factor[self.missing].sum(axis=0), self.mean)
        return super().correlate(factor[self.observed]) + filled


class SmoothedTarget(Target):
    """The loss ``sum_ij graph[j, i] |x_i - factor[j] @ basis|^2``.

    Up to a constant, row j fits the mean of its neighbours, with its degree as the weight.
    """

    def __init__(self, view: View, graph: Matrix) -> None:
        super().__init__(view)
        self.graph, self.weights = graph, graph.sum(axis=1)
        self.squared_norm = float(graph.sum(axis=0) @ row_squares(view.values))
        self._shares = reciprocal(self.weights)[:, None]

    def project(self, basis: Array) -> Array:
        return self.graph @ super().project(basis) * self._shares

    def correlate(self, factor: Array) -> Array:
        return super().correlate(self.graph.T @ (factor * self._shares))
