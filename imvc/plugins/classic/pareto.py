"""Multi-objective spectral clustering."""

import numpy as np
import scipy.linalg

from imvc import Consensus, Context, Fusion, Kind, Positive, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import normalized_affinity, symmetrize
from imvc.numerics.linalg import unit_rows
from imvc.numerics.types import Array


class Pareto(Fusion):
    """Embed the samples by the cuts that no other cut beats in every view.

    Wang, Qian, Ye and Davidson, "Multi-Objective Multi-View Spectral Clustering via Pareto
    Optimization", SDM 2013. A cut is a unit vector f, which costs f' L_v f in the view whose
    normalised Laplacian is L_v. With two views the candidates solve L_1 f = λ L_2 f. Pareto fronts
    of their two costs are kept until they hold n_clusters - 1 cuts, and cheap cuts weigh most.

    The candidates and fronts are those of the authors' program. The rest is after the authors, as
    recalled, and could not be checked: each view is set against the mean of the others, the cuts
    are pooled, and each is divided by the square of its summed costs.

    Departures: cuts are sought in the span of the n_clusters lowest eigenvectors of each Laplacian
    and of their sum, so that nothing is cubic in the samples. The trivial cut is projected out,
    where the authors drop the first front. The median is added to the summed costs, which are 0 on
    a graph with several components.

    Parameters
    ----------
    ridge : float
        Added to the other views' Laplacian and to the summed costs, to keep both from 0.
    """

    takes = (Kind.GRAPHS,)
    needs_complete = True

    ridge: Positive = 1e-3

    def fit(self, views: Views, context: Context) -> Consensus:
        k, graphs = context.n_clusters, [symmetrize(view.values) for view in views]
        affinities = [normalized_affinity(graph) for graph in graphs]
        mean = sum(affinities[1:], affinities[0]) / len(views)
        smooth = np.hstack([top_eigen(each, k, floor=-1)[1] for each in (*affinities, mean)])
        trivial = unit_rows(np.sqrt(sum(graph.sum(axis=1) for graph in graphs))[None])
        basis = scipy.linalg.orth(smooth - trivial.T @ (trivial @ smooth), rcond=1e-6)
        if not (width := basis.shape[1]):
            return Consensus(embedding=smooth)
        laplacians = [np.eye(width) - basis.T @ (each @ basis) for each in affinities]
        cuts, totals = [], []
        for own in laplacians:
            others = (sum(laplacians) - own) / (len(views) - 1) if len(views) > 1 else own
            candidates = unit_rows(scipy.linalg.eigh(own, others + self.ridge * np.eye(width))[1].T)
            costs = np.array([(candidates @ each * candidates).sum(1) for each in (own, others)])
            kept = np.concatenate(pareto_fronts(costs[0], costs[1], max(k - 1, 1)))
            cuts.append(candidates[kept])
            totals.append(costs[:, kept].sum(axis=0))
        summed = np.concatenate(totals)
        weights = (summed + np.median(summed) + self.ridge) ** -2
        return Consensus(embedding=basis @ (np.vstack(cuts).T * weights / weights.max()))


def pareto_fronts(first: Array, second: Array, n_wanted: int) -> list[Array]:
    """Return the positions in successive fronts of two costs, until they number `n_wanted`."""
    left, fronts = np.lexsort((second, first)), []
    while len(left) and len(first) - len(left) < n_wanted:
        lowest_before = np.minimum.accumulate(np.r_[np.inf, second[left[:-1]]])
        in_front = second[left] < lowest_before
        fronts.append(left[in_front])
        left = left[~in_front]
    return fronts
