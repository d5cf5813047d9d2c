"""How far each view deserves to be heard. An informative view has weight 1."""

import numpy as np

from imvc import View, Views
from imvc.numerics.linalg import TINY, column_moments, dense, reciprocal, row_squares
from imvc.numerics.types import Array, Matrix

_MIN_WEIGHT = 0.001
_N_JUDGES = 1_000
_N_DIRECTIONS = 10
_FULL_VOICE = 0.25
_BORNE_OUT = 0.7
_COARSE_WIDTH = 100
_FEW_LEVELS = 5


def view_weights(views: Views, graphs: list[Matrix], coarse: Array) -> Array:
    """Weigh each view by how smoothly it varies over the other views' graphs.

    Where no views agree, those with a structure of their own outweigh the rest. `coarse` is from
    `coarse_views`.
    """
    heads = [graph[:_N_JUDGES] for graph in graphs]
    total = sum(heads)
    measured = [_smoothness(view, total - own) for view, own in zip(views, heads, strict=True)]
    smoothness, errors = np.transpose(measured)
    significant = smoothness > 4 * errors
    heard = significant | [not is_formless(dense(view.values)) for view in views]
    if significant.any():
        shares = np.maximum(smoothness + errors, 0) / (_FULL_VOICE * smoothness[significant].max())
        weights = np.where(heard, np.minimum(shares, 1) ** 4, 0)
    else:
        spiked = ~coarse & [_spike(dense(view.values)) > 1.2 for view in views]
        if spiked.any():
            heard &= spiked | (errors > 0.1)
        weights = 1.0 * (heard | ~heard.any())
    if (heard & ~coarse).any():
        # Any category splits the samples perfectly, so it counts only as far as others bear it out.
        borne_out = (np.maximum(smoothness, 0) / _BORNE_OUT) ** 3
        weights = np.where(coarse, np.minimum(borne_out, weights), weights)
    return np.maximum(weights, _MIN_WEIGHT)


def coarse_views(views: Views) -> Array:
    """Tell which views came as narrow tables of loosely related categories, like clinical data."""
    return np.array([_is_coarse(view.values) for view in views.unreduced or views])


def is_formless(values: Array) -> bool:
    """Tell whether a view looks like noise. A narrow one can hold clusters and look so too."""
    return min(values.shape) > _N_DIRECTIONS and _spike(values) <= 1.2


def _is_coarse(values: Matrix) -> bool:
    is_table = isinstance(values, np.ndarray) and values.shape[1] <= _COARSE_WIDTH
    if not is_table or len(values) <= 4 * _FEW_LEVELS:
        return False
    rows = values[:_N_JUDGES]
    n_steps = np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
    if 4 * sum((n_steps > 0) & (n_steps < _FEW_LEVELS)) <= sum(n_steps > 0):
        return False
    # The two indicators of one binary category alone give a spike of 2.
    return _spike(rows * reciprocal(column_moments(rows)[1])) < 3


def _spike(values: Array) -> float:
    """Return the top variance over what noise of this shape would give (Marchenko-Pastur)."""
    n, d = values.shape
    if not n:
        return 0.0
    centred = values - values.mean(axis=0)
    variances = np.linalg.eigvalsh(centred.T @ centred)
    return float(variances[-1] / (variances.mean() + TINY) / (1 + np.sqrt(d / n)) ** 2)


def _smoothness(view: View, links: Matrix) -> tuple[float, float]:
    """Return the view's correlation across `links` (Moran's I) and its standard error."""
    judges = view.rows[view.rows < links.shape[0]]
    links = links[judges][:, view.rows]
    values = dense(view.values[:, :_N_DIRECTIONS])
    if not len(values) or not np.ptp(values, axis=0).any():
        return 0.0, 0.0
    values = values - values.mean(axis=0)
    mass = float(links.sum() * row_squares(values).mean())
    if mass <= TINY:
        return 0.0, 1.0
    spread = np.linalg.norm(values.T @ values) / len(values)
    error = spread * np.sqrt(2 * np.sum(links.data**2)) / mass
    return float(np.sum(values[: len(judges)] * (links @ values)) / mass), float(error)
