"""Count clusters that enclose one another, which no cut of the embedding follows."""

from itertools import compress

from imvc.model import engine
from imvc.model.engine import Run
from imvc.model.separation import GraphQuality, graph_quality, weighted_views
from imvc.model.training import Plan
from imvc.numerics.eigen import has_many_directions
from imvc.numerics.partitions import cuts_far_less

_CHANCE_AGREEMENT = 0.1


def find_rings(plan: Plan, fused: Run, cuts: dict[int, GraphQuality]) -> dict[int, GraphQuality]:
    """Score plain fits of flat views, for the smallest numbers of `cuts`, while they give rings.

    Rings share a centre, so nearest centres tell them apart no better than chance. Yet far fewer
    edges run between them than between the clusters of the cut with their number.
    """
    rings: dict[int, GraphQuality] = {}
    views = compress(fused.features, weighted_views(fused.value))
    if any(has_many_directions(view.values) for view in views):
        return rings
    for count in sorted(cuts.keys() - {1}):
        (run,) = engine.walk(plan.stages, fused, count, [plan.seed])
        own = graph_quality(run.features, run.value)
        is_cleaner = cuts_far_less(1 - own.cohesion, 1 - cuts[count].cohesion)
        if own.agreement > _CHANCE_AGREEMENT or not is_cleaner:
            break
        rings[count] = own
    return rings
