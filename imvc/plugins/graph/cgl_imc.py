"""Consensus graph learning."""

from imvc import Consensus, Context, Count, Fusion, Kind, Views
from imvc.numerics.graphs import without_loops
from imvc.numerics.linalg import stochastic_rows
from imvc.numerics.rank import ConsensusGraph


class CglImc(Fusion):
    """Learn a graph near all the views' graphs that has one connected component per cluster.

    Zhou, Wang and Yang, "Consensus Graph Learning for Incomplete Multi-view Clustering",
    PAKDD 2019. With S_v the completed graphs, it minimises ::

        sum_v ||Z - S_v||    with rows of Z on the simplex and rank L(Z) = n - c

    Each round updates Z, the penalty that stands in for the rank, and the view weights
    1 / (2 ||Z - S_v||), until Z has c components.

    Departures: `cgl-imc` completes a graph with the plain mean of the other views' rows, where the
    paper weights them. Z keeps to edges that some view has, and the S_v stay fixed.

    Parameters
    ----------
    max_iter : int
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.AFFINITY
    needs_complete = True

    max_iter: Count = 50

    def fit(self, views: Views, context: Context) -> Consensus:
        graphs = [stochastic_rows(without_loops(view.values)) for view in views]
        learner = ConsensusGraph(graphs, context.n_clusters)

        def step() -> float:
            learner.learn()
            learner.reweigh()
            return float(learner.distances().sum())

        context.iterate(step, max_iter=self.max_iter, tol=0, until=lambda: learner.rank.settled)
        return Consensus(
            learner.rank.embedding, learner.affinity(), view_weights=learner.view_weights
        )
