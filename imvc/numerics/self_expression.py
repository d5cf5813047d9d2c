"""Rebuilding each sample from a few candidates, as the subspace methods do."""

import numpy as np

from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array, Matrix


class Dictionaries:
    """For each sample, the rows of its candidates. Coefficients have the shape of `candidates`.

    `candidates` is an (n_samples, n_candidates) array of positions among the rows of `points`.

    Attributes
    ----------
    atoms : array of shape (n_samples, n_candidates, n_features)
        In single precision, since passes over it take most of a solver's time.
    """

    def __init__(self, points: Matrix, candidates: Array) -> None:
        self.candidates = candidates
        self.points = dense(points).astype(np.float32)
        self.atoms = self.points[candidates]

    def grams(self) -> Array:
        """Return the inner products among each sample's candidates."""
        return (self.atoms @ self.atoms.transpose(0, 2, 1)).astype(float)

    def correlate(self, targets: Array) -> Array:
        """Return the inner products of row i of `targets` with the candidates of sample i."""
        return times(self.atoms, targets.astype(np.float32, copy=False))

    def rebuild(self, coefficients: Array) -> Array:
        """Return each sample's combination of its candidates."""
        return self.graph(coefficients.astype(np.float32)) @ self.points

    def graph(self, coefficients: Array) -> Matrix:
        """Return the coefficients as a square sparse matrix."""
        return neighbor_graph(self.candidates, coefficients)


def dictionary_bytes(n_samples: int, n_candidates: int | None, n_features: int) -> float:
    """Estimate the memory of one view's dictionaries and of a few arrays like their `grams`.

    None for `n_candidates` stands for all samples.
    """
    width = min(n_candidates or n_samples, n_samples)
    return float(n_samples) * (width * (4 * n_features + 24 * width) + 32 * n_features)


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply each of the (n, a, b) `matrices` by its own row of the (n, b) `vectors`."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


def solve_shifted(grams: Array, shifts: Array, targets: Array) -> Array:
    """Solve ``(grams[i] + diag(shifts[i])) @ z = targets[i]`` for every i."""
    systems = grams.copy()
    np.einsum("ijj->ij", systems)[...] += shifts
    return np.linalg.solve(systems, targets[:, :, None])[:, :, 0]
