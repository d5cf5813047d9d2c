"""Score partitions of one fused embedding into different numbers of clusters."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from imvc.core import progress
from imvc.model import engine
from imvc.model.engine import Run
from imvc.model.latent_classes import LatentClasses, fewest_needed
from imvc.model.separation import GraphQuality, graph_quality
from imvc.model.training import Plan, Training
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import dense, one_hot
from imvc.numerics.partitions import weighted_means
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array

MIN_MEAN_SIZE = 5

_N_LINKED = 2_000
_ALWAYS_TRIED = 12
_GROWTH, _FALLEN_TO = 1.4, 0.85


def refined(plan: Plan, fused: Run, start: Array) -> tuple[Array, GraphQuality]:
    """Have the last stage refine some labels; return the new ones, and their score."""
    used, start = np.unique(start, return_inverse=True)
    (run,) = engine.walk(plan.stages, fused, len(used), [plan.seed], start=start)
    return run.value.memberships.argmax(axis=1), graph_quality(run.features, run.value)


def score_cuts(
    plan: Plan, training: Training, fused: Run, counts: Sequence[int] | None
) -> dict[int, GraphQuality]:
    """Score refined cuts of Ward's tree of the embedding, by their numbers of clusters.

    Without `counts`, the numbers grow until the score has clearly fallen, and then close in on the
    best. With a discrete view, more clusters than its `LatentClasses` need score 0.
    """
    points = dense(fused.value.embedding)
    linked = points[: max(_N_LINKED, 4 * max(counts or [0]))]
    limit = min(max(len(linked) // MIN_MEAN_SIZE, 2), training.n_distinct)
    linkage = ward(linked) if len(linked) > 1 else None
    classes = LatentClasses.of(training.views, fused)
    found: dict[int, GraphQuality] = {}
    likelihoods: dict[int, Array] = {}

    def cut(count: int) -> Array:
        if count == 1:
            return np.zeros(len(points), dtype=np.intp)
        parts = fcluster(linkage, count, "maxclust") - 1
        centres = weighted_means(linked, one_hot(parts, parts.max() + 1))
        unused = np.random.default_rng(0)
        return kmeans(points, len(centres), unused, start=centres, max_iter=10).labels

    def try_out(untried: Sequence[int]) -> None:
        progress.report("numbers of clusters", len(found))
        results = threaded_map(
            lambda count: refined(plan, fused, cut(count)),
            untried,
            when=len(points) >= THREADS_FROM,
        )
        for count, (labels, quality) in zip(untried, results, strict=True):
            found[count] = quality
            if classes:
                likelihoods[count] = classes.likelihoods(labels)

    def needed() -> int:
        return fewest_needed(likelihoods) if likelihoods else max(found)

    def scored() -> dict[int, GraphQuality]:
        most = needed()
        return {k: each if k <= most else each._replace(score=0.0) for k, each in found.items()}

    try_out(counts or range(min(2, limit), min(_ALWAYS_TRIED, limit) + 1))
    while counts is None and (last := max(found)) < min(limit, 2 * needed()):
        if found[last].score <= _FALLEN_TO * found[best_count(found)].score:
            break
        try_out(sorted({min(int(last * _GROWTH**step), limit) for step in (1, 2)}))
    while counts is None and (untried := _midpoints(sorted(found), best_count(scored()))):
        try_out(untried)
    return scored()


def best_count(found: dict[int, GraphQuality]) -> int:
    """Return the number with the highest score, and the smaller one of a tie."""
    return max(sorted(found), key=lambda count: round(found[count].score, 9))


def _midpoints(tried: list[int], best: int) -> list[int]:
    """Return the untried numbers halfway from the best to its two neighbours."""
    neighbors = tried[max(tried.index(best) - 1, 0) : tried.index(best) + 2]
    return [(best + near) // 2 for near in neighbors if abs(best - near) > 1]
