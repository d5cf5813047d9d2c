"""The hidden layer of an extreme learning machine."""

from typing import Any

import numpy as np
from scipy.special import expit

from imvc import Context, Count, PerView, Positive
from imvc.numerics.linalg import column_moments, row_squares
from imvc.numerics.types import Matrix


class RandomFeatures(PerView):
    """Map each view through one wide, random, untrained layer of sigmoids.

    After Wang, Dou, Liu, Lv and Li, "Multi-view Clustering with Extreme Learning Machine",
    Neurocomputing 214, 2016. It is reconstructed from one sentence of a survey: neither the layer's
    scale nor the methods that follow it could be checked against the paper or its code. The map is
    sigmoid(X A + 1 b'), with normal A and b uniform on [-1, 1]. It has no objective.

    Our choices: the result is centred, since every sigmoid is near a half, and scaled to a mean
    squared row length of 1.

    Parameters
    ----------
    n_hidden : int
        The width of the layer.
    gain : float
        The deviation of A, times the view's root mean squared row length. Small values leave the
        map linear.
    """

    n_hidden: Count = 500
    gain: Positive = 2.0

    def learn(self, values: Matrix, context: Context) -> Any:
        context.require_memory(8.0 * self.n_hidden * (3 * values.shape[0] + values.shape[1]))
        deviation = self.gain / (np.sqrt(row_squares(values).mean()) or 1)
        layer = {
            "weights": context.rng.normal(0, deviation, (values.shape[1], self.n_hidden)),
            "biases": context.rng.uniform(-1, 1, self.n_hidden),
        }
        means, deviations = column_moments(self.map(values, layer | {"means": 0, "size": 1}))
        return layer | {"means": means, "size": float(np.linalg.norm(deviations)) or 1.0}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        hidden = expit(values @ learned["weights"] + learned["biases"])
        return (hidden - learned["means"]) / learned["size"]
