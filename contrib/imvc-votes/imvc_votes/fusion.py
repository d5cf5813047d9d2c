"""A vote among the views."""

from typing import Annotated

import numpy as np

import imvc
from imvc.numerics.eigen import principal_axes
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, scatter_rows
from imvc.numerics.neighbors import squared_distances


class Votes(imvc.Fusion):
    """Cluster each view alone, and describe a sample by the clusters that it falls in.

    Parameters
    ----------
    n_init : int
        Restarts of each view's k-means.
    """

    takes = (imvc.Kind.FEATURES,)
    gives = imvc.Kind.EMBEDDING

    n_init: Annotated[int, imvc.Range(1)] = 5

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        self.centres_ = [
            kmeans(view.values, context.n_clusters, context.rng, n_init=self.n_init).centres
            for view in views
        ]
        _, self.axes_ = principal_axes(self._ballots(views), context.n_clusters)
        return self.apply(views)

    def apply(self, views: imvc.Views) -> imvc.Consensus:
        return imvc.Consensus(embedding=self._ballots(views) @ self.axes_)

    def _ballots(self, views: imvc.Views) -> np.ndarray:
        ballots = []
        for view, centres in zip(views, self.centres_, strict=True):
            nearest = squared_distances(view.values, centres).argmin(axis=1)
            # A sample that lacks the view abstains: its row stays zero.
            ballots.append(scatter_rows(one_hot(nearest, len(centres)), view.rows, views.n_samples))
        return np.hstack(ballots)
