"""Complete each view's graph with rows from the other views."""

import numpy as np

from imvc import Completion, Context, Kind, View, Views
from imvc.numerics.graphs import scatter_graphs, without_loops
from imvc.numerics.linalg import scale_rows, stochastic_rows
from imvc.numerics.types import Matrix


class GraphRowCompletion(Completion):
    """Give a sample that lacks a view the mean of its rows in the graphs that have it.

    Wang, Zong, Liu, Yang and Zhou, "Spectral Perturbation Meets Incomplete Multi-view Data",
    IJCAI 2019, where every row sums to 1. For other graphs, a borrowed row is scaled to the mean
    degree of the graph that receives it. Observed rows stay as they are, less any loops.
    """

    takes = (Kind.GRAPHS,)

    def fit(self, views: Views, context: Context) -> Views:
        padded = [_pad(view, views.n_samples) for view in views]
        shares = [stochastic_rows(graph) for graph in padded]
        typical = stochastic_rows(sum(shares[1:], shares[0]))
        completed = []
        for view, graph, observed in zip(views, padded, views.mask.T, strict=True):
            degree = graph.sum() / view.n_observed or 1.0
            completed.append(graph + scale_rows(typical, np.where(observed, 0, degree)))
        return views.completed(completed)


def _pad(view: View, n_samples: int) -> Matrix:
    return scatter_graphs([without_loops(view.values)], [view.rows], n_samples)
