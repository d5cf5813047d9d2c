"""The neighbour graph of each view."""

from imvc import Context, Count, Kind, Representation, Views
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import Weights, knn_graph


class KnnGraph(Representation):
    """Link each sample to its nearest others among those that have the view.

    The graphs are sparse and have no loops. Precomputed distances and kernels serve as well as
    features.

    Parameters
    ----------
    n_neighbors : int
        Neighbours per sample; a view with too few samples uses all that it has.
    weights : {"binary", "heat", "adaptive", "self-tuning"}
        With d the distance, "heat" is exp(-d^2 / 2t^2), where t is the view's mean distance, and
        "self-tuning" is exp(-d^2 / 2 s_i s_j), where s_i is the mean length of the edges at i.
        These two and "binary" give symmetric graphs. "adaptive" gives a directed graph whose rows
        sum to 1: a weight falls linearly in d^2, to 0 at the first sample left out.
    """

    takes = (Kind.FEATURES, Kind.DISTANCES, Kind.KERNELS)
    gives = Kind.GRAPHS

    n_neighbors: Count = 10
    weights: Weights = "adaptive"

    def fit(self, views: Views, context: Context) -> Views:
        return views.with_values(
            knn_graph(Metric(view.values, view.kind), self.n_neighbors, self.weights)
            for view in views
        )
