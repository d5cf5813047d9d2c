"""Fit without a number of clusters: find a tree, and the level of it that is supported best.

Two kinds of partition compete. One is the leaves that `grow_tree` finds in all the samples. The
others cut the embedding into 2, 3, ... clusters, since real classes often touch. If one of those
wins, its clusters are divided in turn, which gives finer levels. Rings, which neither kind follows,
go before both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree

from imvc.core.data import Views
from imvc.core.stages import Stage
from imvc.model import engine
from imvc.model.cuts import best_count, refined, score_cuts
from imvc.model.division import Pool, Tree, grow_tree
from imvc.model.engine import Run
from imvc.model.fitting import finish
from imvc.model.pooling import labels_of, pool_of, pooled_samples
from imvc.model.rings import find_rings
from imvc.model.separation import GraphQuality
from imvc.model.state import FittedState
from imvc.model.training import Plan, Training, choose_training
from imvc.numerics.partitions import first_of_each
from imvc.numerics.threads import THREADS_FROM, own_threads, threaded_map
from imvc.numerics.types import Array

MAX_LEVELS = 6

# Every candidate is fitted to them, so there are fewer landmarks than in a plain fit.
_LANDMARK_SHARE = 0.6
_NOMINAL_COUNT = 10
_MIN_LEAF_LANDMARKS = 40
_FINER_POWER, _FINER_NEEDS = 0.4, 0.93


class Winner(Enum):
    """The kind of partition that became the best level."""

    CUT = auto()
    VALLEYS = auto()
    RINGS = auto()


@dataclass(frozen=True, eq=False)
class Search:
    """A fit at the best level, the `GraphQuality` of each number tried, and which kind won."""

    state: FittedState
    table: pd.DataFrame
    winner: Winner


def builds_tree(stages: Sequence[Stage]) -> bool:
    """Tell whether a method finds a tree when it is given no number of clusters."""
    return stages[-1].takes_start


@own_threads()
def search_tree(plan: Plan, data: Views, counts: Sequence[int] | None = None) -> Search:
    """Fit a tree. With `counts`, its best level has one of those numbers of clusters."""
    plan, highest = plan.suited_to(data), max(counts or [2])
    if plan.landmarks is not None and data.n_samples > plan.landmarks:
        plan = replace(plan, landmarks=max(int(_LANDMARK_SHARE * plan.landmarks), 30 * highest))
    training = root = choose_training(plan, data, highest)
    shared = fused = Run.on(root.views)
    nominal = min(max(_NOMINAL_COUNT, highest // 2), root.n_distinct)
    for fused in engine.walk(plan.stages[:-1], shared, nominal, [plan.seed]):
        shared = shared if fused.depends_on_k else fused
    samples = pooled_samples(data, root, plan.seed)
    places = np.empty(data.n_samples, np.intp)
    places[samples] = np.arange(len(samples))

    def divide() -> tuple[Pool, Tree]:
        pool = pool_of(plan, data, samples, root, fused)
        return pool, grow_tree(pool, np.zeros(len(samples), dtype=np.intp))

    both: list[Any] = [divide, partial(score_cuts, plan, root, fused, counts)]
    (pool, tree), found = threaded_map(call, both, when=len(samples) >= THREADS_FROM)
    best, winner = best_count(found), Winner.CUT
    if rings := find_rings(plan, fused, found):
        best, winner = max(rings), Winner.RINGS
        found |= rings
    elif tree.n_leaves > 1 and (counts is None or tree.n_leaves in counts):
        _, own = refined(plan, fused, tree.leaves[places[root.samples]])
        if _leaves_win(own, found[best], are_fewer=tree.n_leaves < best):
            best, winner = tree.n_leaves, Winner.VALLEYS
            found[best] = own

    is_fitted = False
    if winner is not Winner.VALLEYS:
        *_, run = engine.walk(plan.stages, shared, best, [plan.seed])
        top = labels_of(run, root, data, samples, plan.seed)
        # The hole in a ring would pass for a valley.
        tree, n_used = grow_tree(pool, top, divides=winner is Winner.CUT), len(np.unique(top))
        is_fitted, best = tree.n_leaves == n_used == best, n_used
    del pool
    if not is_fitted:
        sizes = None
        if root.landmarks is not None:
            # With as many samples of each leaf, a rare one has a say in the components.
            quota = max(len(root.landmarks) // tree.n_leaves, _MIN_LEAF_LANDMARKS)
            landmarks = np.union1d(root.landmarks, samples[first_of_each(tree.leaves, quota)])
            training = Training.of(plan, data, landmarks, tree.n_leaves)
            shared, sizes = Run.on(training.views), np.bincount(tree.leaves)
        start = tree.leaves[places[training.samples]]
        *_, run = engine.walk(
            plan.stages, shared, tree.n_leaves, [plan.seed], start=start, sizes=sizes
        )
    levels = _levels(tree, best)
    # Landmarks that were drawn leaf by leaf leave a wider, uniform draw nothing to add.
    state = finish(run, training, data, plan, levels, tree.links, extends=is_fitted)
    table = pd.DataFrame(found.values(), index=pd.Index(found, name="k")).sort_index()
    return Search(state.at_level(best), table, winner)


def _leaves_win(leaves: GraphQuality, cut: GraphQuality, *, are_fewer: bool) -> bool:
    """Tell whether the groups that valleys separate are preferred to the best cut.

    Further splits have passed a test, and may each show in one view alone, or concern too few of
    the searched samples for a sharp centre. So they lose only if they shred the neighbour graph.
    """
    if are_fewer:
        return leaves.score >= cut.score
    own, other = (each.cohesion * each.entropy**_FINER_POWER for each in (leaves, cut))
    return bool(own >= _FINER_NEEDS * other)


def _levels(tree: Tree, best: int) -> list[Array]:
    """Return each leaf's cluster at the best level, the finest, and those that stand out most."""
    if tree.n_leaves == 1:
        return [np.zeros(1, dtype=np.intp)]
    by_gap = tree.n_leaves - 1 - np.argsort(-np.diff(tree.linkage[:, 2]), kind="stable")
    counts = list(dict.fromkeys([best, tree.n_leaves, *by_gap.tolist()]))[:MAX_LEVELS]
    return [cut_tree(tree.linkage, count).ravel() for count in sorted(counts)]
