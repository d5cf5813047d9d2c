"""Try several partitions, and keep the one that the graph and the views support best."""

from dataclasses import replace
from itertools import compress

import numpy as np

from imvc import Consensus, Context, Count, Kind
from imvc.numerics.partitions import cut_ratio, cuts_far_less, flows_between
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto import starts
from imvc.plugins.auto.merit import Merit
from imvc.plugins.auto.neighborhoods import each_of, soft_graph
from imvc.plugins.auto.normalization import BY_ANGLE
from imvc.plugins.auto.refinement import Refine, Refiner
from imvc.plugins.auto.subspace import joint_components

_TRIAL_ROUNDS = 4
# The merit overrates a cut through a large cluster, which a start from valleys never makes.
_VALLEY_CREDIT = 0.45
_NEGLIGIBLE_WEIGHT = 0.05
_CLUMPED = (*BY_ANGLE, "given-components")


class PartitionSearch(Refine):
    """Start from several partitions, refine each briefly, and refine the best to the end.

    The starts are spectral clustering, k-means, a merging of smaller parts, and a Gaussian
    mixture. Two more merge the groups of samples that all of those keep together. The last, which
    wins a close contest, is the groups that density valleys separate, if there are enough. Where a
    view holds categories, events or words, k-means on the other views takes its place. A partition
    is judged by the views' likelihood, the margins between its clusters and its modularity. The
    refinement is that of the stage ``refine``.

    If the spectral clusters cut far fewer edges than the winner does, then they are kept, and each
    is modelled by a chain of small Gaussians. So rings are found, and new samples placed in them.

    Given a start, as in the search for a tree of clusters, it refines that one briefly. New
    samples are then placed with the clusters' sizes in the whole search, where those are given.

    Parameters
    ----------
    n_init : int
        How many times to draw the first four starts.
    ridge, neighbor_share, max_iter, measured_only
        As for ``refine``.
    """

    takes = (Kind.EMBEDDING,)
    takes_start = True

    n_init: Count = 1

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        k, embedding = context.n_clusters, consensus.embedding
        if consensus.affinity is None:
            consensus = consensus.replace(affinity=soft_graph(embedding, 10))
        graph, refiner = consensus.affinity, self._refiner(consensus, context)
        if context.start is not None:
            refined = refiner.refine(context.start, _TRIAL_ROUNDS)
            if context.sizes is not None:
                refined = replace(refined, priors=np.log1p(context.sizes, dtype=np.float32))
            return self._finish(consensus, refined, context)
        joint, _ = joint_components(consensus.views, max(20, 2 * k))
        spectral = starts.eigenvectors(graph, k)
        coverage = refiner.views.mask @ self.weights_
        first = []
        for _ in range(self.n_init):
            first += starts.first_starts(
                embedding, graph, spectral, joint, coverage, k, context.rng
            )

        has_levels, matters = _has_levels(refiner), refiner.weights > _NEGLIGIBLE_WEIGHT
        is_clumped = (has_levels & matters).any()
        if is_clumped and (others := tuple(compress(consensus.views, matters & ~has_levels))):
            first.append(starts.from_views(replace(consensus.views, views=others), k, context.rng))

        def attempt(start: Array) -> Array:
            return refiner.refine(start, _TRIAL_ROUNDS, with_counts=False).labels

        trials = each_of(attempt, first, consensus.views)
        context.record(len(trials), len(first) + 2)
        trials += each_of(attempt, starts.recombined(trials, embedding, graph, k), consensus.views)
        merits = list(map(merit := Merit(refiner, joint, graph), trials))
        if not is_clumped and (separated := starts.by_valleys(joint, k)) is not None:
            trials.append(attempt(separated))
            n_used, value = merit(trials[-1])
            merits.append((n_used, value + _VALLEY_CREDIT))
        best = trials[merits.index(max(merits))]
        if _is_curved(graph, k, first[0], best):
            return self._finish(consensus, refiner.follow(first[0], context.rng), context)
        return self._finish(consensus, refiner.refine(best, self.max_iter), context)


def _has_levels(refiner: Refiner) -> Array:
    """Tell for each view whether it holds categories, events or words, which all have valleys.

    Principal components may have been taken of those.
    """
    pairs = zip(refiner.views.unreduced or refiner.views, refiner.models, strict=True)
    return np.array([model.categorical or view.preparation in _CLUMPED for view, model in pairs])


def _is_curved(graph: Matrix, k: int, spectral: Array, best: Array) -> bool:
    """Tell whether the spectral clusters cut far less than the `best` of the others do."""
    own, other = (cut_ratio(flows_between(graph, labels, k)) for labels in (spectral, best))
    return len(np.unique(spectral)) == k and cuts_far_less(own, other)
