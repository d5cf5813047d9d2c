"""Reduce each view to fewer columns."""

from typing import Any, ClassVar

from imvc import Context, Count, PerView
from imvc.numerics.eigen import principal_axes
from imvc.numerics.types import Matrix


class Pca(PerView):
    """Keep each view's leading principal components. Sparse views are centred implicitly.

    Parameters
    ----------
    n_components : int
        The most to keep.
    """

    n_components: Count = 50
    _power_rounds: ClassVar[int] = 4

    def learn(self, values: Matrix, context: Context) -> Any:
        means = values.sum(axis=0) / values.shape[0]
        _, axes = principal_axes(
            values, self.n_components, centre=means, n_power=self._power_rounds
        )
        return axes, means @ axes

    def map(self, values: Matrix, learned: Any) -> Matrix:
        axes, offsets = learned
        return values @ axes - offsets


class Compress(Pca):
    """Replace wide views by their leading principal components, and leave narrow ones alone.

    Parameters
    ----------
    n_components : int
        The most to keep of a wide view.
    max_width : int
        A view with more columns than this is wide.
    """

    n_components: Count = 100
    max_width: Count = 300
    # Distances need only the span of these many axes, not each axis precisely.
    _power_rounds: ClassVar[int] = 1

    def learn(self, values: Matrix, context: Context) -> Any:
        return super().learn(values, context) if values.shape[1] > self.max_width else None

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return values if learned is None else super().map(values, learned)
