"""Kernels whose missing samples are imputed from an embedding, and never stored whole."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from imvc import Views
from imvc.numerics.linalg import TINY, multiply
from imvc.numerics.simplex import power_weights
from imvc.numerics.subspaces import Operator
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array, Matrix


class ImputedKernel:
    """The kernel T K Tᵀ, where T is the identity on the observed rows and combines them elsewhere.

    It starts zero-filled.
    """

    def __init__(self, observed: Matrix, rows: Array, n_samples: int) -> None:
        self.observed, self.rows, self.n_samples = observed, rows, n_samples
        self.gap = np.delete(np.arange(n_samples), rows)
        # The missing rows of T are ``coefficients @ anchors.T``.
        self.anchors, self.coefficients = np.empty((len(rows), 0)), np.empty((len(self.gap), 0))

    def __matmul__(self, block: Array) -> Array:
        folded = block[self.rows] + self.anchors @ (self.coefficients.T @ block[self.gap])
        image = multiply(self.observed, folded)
        product = np.empty((self.n_samples, block.shape[1]))
        product[self.rows], product[self.gap] = image, self.coefficients @ (self.anchors.T @ image)
        return product

    def impute(self, embedding: Array, ridge: float) -> float:
        """Refill the kernel so that tr(K (I - H Hᵀ)) is least, and return that loss."""
        self.anchors, missing = embedding[self.rows], embedding[self.gap]
        identity = np.eye(embedding.shape[1])
        self.coefficients = missing @ np.linalg.inv(
            self.anchors.T @ self.anchors + ridge * identity
        )
        captured = self.anchors.T @ multiply(self.observed, self.anchors)
        reach = identity + self.coefficients.T @ missing
        added = np.vdot(captured, self.coefficients.T @ self.coefficients - reach @ reach.T)
        return max(float(self.observed.diagonal().sum() + added), 0.0)


def weighted_sum(kernels: Sequence[ImputedKernel], weights: Array) -> Operator:
    """Return the weighted sum of the kernels, as they stand whenever it is applied."""
    pairs = list(zip(weights, kernels, strict=True))
    n = kernels[0].n_samples

    def times(block: Array) -> Array:
        parts = threaded_map(lambda p: p[0] * (p[1] @ block), pairs, when=n >= THREADS_FROM)
        return reduce(np.add, parts)

    return Operator(n, times)


class KernelWeights:
    """The view weights β of multiple kernel k-means, which minimise Σ_v β_v² s_v loss_v.

    A view's loss grows with its observed samples, so the plain rule, s_v = 1, favours the
    emptiest view. With `balance`, s_v = (n / n_v)², and only the loss per sample counts. A view
    that is constant, or has no more samples than clusters, has no loss whatever the clustering,
    and gets no weight.
    """

    def __init__(self, views: Views, n_clusters: int, balance: bool) -> None:
        sizes = np.array([view.n_observed for view in views])
        usable = (sizes > n_clusters) & [view.values.diagonal().sum() > TINY for view in views]
        self.usable = usable if usable.any() else ~usable
        self.scales = (views.n_samples / sizes) ** 2 if balance else np.ones(len(views))
        self.update(sizes.astype(float) if balance else np.ones(len(views)))

    @property
    def coefficients(self) -> Array:
        """Each kernel's coefficient in the combined kernel."""
        return self.beta**2 * self.scales

    def update(self, losses: Array) -> float:
        """Set the best weights for these losses, and return the objective."""
        self.beta = np.zeros(len(losses))
        self.beta[self.usable] = power_weights((losses * self.scales)[self.usable], 2)
        return float(self.coefficients @ losses)
