"""Self-weighted multi-view clustering."""

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.graphs import without_loops
from imvc.numerics.linalg import stochastic_rows
from imvc.numerics.rank import ConsensusGraph


class Swmc(Fusion):
    """Learn the graph nearest to all the views' graphs that has one component per cluster.

    Nie, Li and Li, "Self-weighted Multiview Clustering with Multiple Graphs", IJCAI 2017. With A_v
    a view's graph, its rows scaled to sum 1, it minimises ::

        sum_v ||S - A_v||    with rows of S on the simplex and rank L(S) = n - c

    Each round solves for S at fixed view weights, and then sets those to 1 / (2 ||S - A_v||).

    Departures: the weights start equal. A round goes on from the last one's graph and penalty,
    where the authors' program starts afresh.

    Parameters
    ----------
    max_iter : int
        The most rounds.
    max_inner_iter : int
        The most updates of S in a round.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.AFFINITY
    needs_complete = True

    max_iter: Count = 50
    max_inner_iter: Count = 50
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        graphs = [stochastic_rows(without_loops(view.values)) for view in views]
        learner = ConsensusGraph(graphs, context.n_clusters)

        def step() -> float:
            for _ in range(self.max_inner_iter):
                learner.learn()
                if learner.rank.settled:
                    break
            learner.reweigh()
            return float(learner.distances().sum())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(
            learner.rank.embedding, learner.affinity(), view_weights=learner.view_weights
        )
