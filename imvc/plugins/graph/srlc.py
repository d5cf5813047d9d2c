"""Simultaneous representation learning and clustering."""

from typing import Annotated, Literal

import numpy as np
from scipy import sparse

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Range, Views
from imvc.numerics.graphs import (
    laplacian,
    normalized_affinity,
    scatter_graphs,
    spectral_embedding,
    symmetrize,
    without_loops,
)
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, polar, row_squares, unit_rows
from imvc.numerics.simplex import power_weights
from imvc.numerics.types import Array

_POWER_STEPS = 5


class Srlc(Fusion):
    """Learn a smooth embedding per view, and memberships that all the embeddings vote on.

    Zhuge, Hou, Liu, Tao and Yi, "Simultaneous Representation Learning and Clustering for
    Incomplete Multi-view Data", IJCAI 2019. With L_v the Laplacian of a view's normalised graph
    and e_j the j-th unit vector, it minimises ::

        sum_v [ sum_ij y_ij^gamma ||f_vi R_v - e_j||^2 + 2 lambda tr(F_v' L_v F_v) ]

    over orthonormal F_v and R_v, and rows of Y on the simplex; i runs over the view's samples.
    Rows of F_v are short, so Y stays close to uniform: read its order, not its values.

    Departures: Y starts from a spectral clustering of the summed graphs, because the authors'
    random start often ends in a poor minimum. R_v is absorbed in F_v, which changes no value of
    the objective. A view with fewer samples than clusters gets orthonormal rows instead.

    Parameters
    ----------
    smoothness : float
        lambda, the weight of the graphs.
    fuzziness : float
        gamma; 1 gives hard memberships.
    init : {"spectral", "paper"}
        The start. The paper's is random embeddings and even memberships.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.MEMBERSHIPS

    smoothness: NonNegative = 100.0
    fuzziness: Annotated[float, Range(1)] = 1.1
    init: Literal["spectral", "paper"] = "spectral"
    max_iter: Count = 50
    tol: NonNegative = 1e-6

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        graphs = [normalized_affinity(symmetrize(without_loops(view.values))) for view in views]
        if self.init == "paper":
            memberships = np.full((views.n_samples, k), 1 / k)
            embeddings = [polar(context.rng.random((view.n_observed, k))) for view in views]
        else:
            summed = scatter_graphs(graphs, [view.rows for view in views], views.n_samples)
            start = kmeans(unit_rows(spectral_embedding(summed, k)), k, context.rng)
            memberships = one_hot(start.labels, k)
            embeddings = [polar(memberships[view.rows]) for view in views]
        penalties = [self.smoothness * laplacian(graph) for graph in graphs]

        def step() -> float:
            nonlocal memberships
            pulls = memberships**self.fuzziness
            costs, roughness = np.zeros_like(pulls), 0.0
            for position, (view, penalty) in enumerate(zip(views, penalties, strict=True)):
                moved = embeddings[position] = _embed(
                    embeddings[position], penalty, pulls[view.rows]
                )
                costs[view.rows] += row_squares(moved)[:, None] - 2 * moved + 1
                roughness += 2 * np.vdot(moved, penalty @ moved)
            if self.fuzziness == 1:
                memberships = one_hot(costs.argmin(axis=1), k)
            else:
                memberships = power_weights(costs, self.fuzziness)
            return float(np.vdot(memberships**self.fuzziness, costs) + roughness)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        mean = np.zeros_like(memberships)
        for view, embedding in zip(views, embeddings, strict=True):
            mean[view.rows] += embedding / views.counts[view.rows, None]
        return Consensus(embedding=mean, memberships=memberships)


def _embed(embedding: Array, penalty: Array, pulls: Array) -> Array:
    """Lower ``tr(F' A F) - <F, pulls>`` by generalised power steps, then rotate F to `pulls`."""
    bound = 2 * penalty.diagonal().max() + 1
    shifted = 2 * (sparse.diags_array(bound - pulls.sum(axis=1) / 2, format="csr") - penalty)
    for _ in range(_POWER_STEPS):
        embedding = polar(shifted @ embedding + pulls)
    return embedding @ polar(embedding.T @ pulls)
