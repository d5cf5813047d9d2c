"""Read the clusters off a graph that was learned to fall apart into them."""

import warnings

from scipy.sparse.csgraph import connected_components

from imvc import Assignment, Consensus, Context, ImvcWarning, Kind, stage
from imvc.numerics.linalg import one_hot


class Components(Assignment):
    """Make each connected component of the consensus graph a cluster.

    If their number is not the number of clusters, this warns and runs the stage `spectral`.
    """

    takes = (Kind.AFFINITY,)

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        found, labels = connected_components(consensus.affinity > 0, directed=False)
        if found == context.n_clusters:
            return consensus.replace(memberships=one_hot(labels, found))
        warnings.warn(
            f"The learned graph has {found} connected components, not {context.n_clusters}, so "
            "it was cut by spectral clustering. Another n_neighbors may give the right number.",
            ImvcWarning,
            stacklevel=2,
        )
        assigned: Consensus = stage("spectral").fit(consensus, context)
        return assigned
