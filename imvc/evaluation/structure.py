"""Test whether data has clusters at all, is a continuum, or is noise."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from imvc.core.data import View, Views
from imvc.core.errors import ImvcWarning
from imvc.evaluation.drivers import shaping_views
from imvc.evaluation.null_model import NullModel, Table, has_factor, is_many_sided, principal_scores
from imvc.inputs.intake import as_views
from imvc.model.pipeline import Pipeline, draw_seed
from imvc.numerics.linalg import name_groups, unit_rows
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array
from imvc.numerics.valleys import Valley, clearest_valley

SIGNIFICANCE = 0.05
MIN_SAMPLES = 12
ABSENT = "The data shows no cluster structure."

# A second look at the same data needs this much smaller a p-value.
_DIRECTION_PENALTY = 3
_NEAR_MISS = 0.15
_N_BATCHES, _TELLING_BATCH = 4, 50
_MIN_DRAWS, _MAX_DRAWS = 2, 10


@dataclass(frozen=True)
class Structure:
    """What `find_structure` found.

    Attributes
    ----------
    verdict : {"clusters", "continuum", "noise", "untested"}
        A continuum has correlated columns but no valley. Too few samples are not tested.
    p_value : float
        The chance of so clear a valley in data without clusters, corrected for the number of views.
    view : str or None
        The view that shows the valley, or the continuum.
    depth : float or None
        The density in the valley, as a share of the lower peak's.
    """

    verdict: Literal["clusters", "continuum", "noise", "untested"]
    p_value: float
    view: str | None = None
    depth: float | None = None

    @property
    def has_structure(self) -> bool:
        """Whether there are clusters."""
        return self.verdict == "clusters"

    @property
    def reason(self) -> str:
        """The outcome in words."""
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        no_valley = f"no clearer valley than in like data without clusters ({p})."
        if self.p_value <= _NEAR_MISS:
            no_valley += " That is a near miss, so more samples might show groups."
        match self.verdict:
            case "clusters":
                return (
                    f"In {self.view!r}, the density between two groups falls to {self.depth:.0%} "
                    f"of the lower peak ({p}, against like data without clusters)."
                )
            case "continuum":
                return (
                    f"The samples look like a continuum: they vary along shared factors, as in "
                    f"{self.view!r}, with {no_valley}"
                )
            case "noise":
                return f"The density has {no_valley}"
        return "The views, or their batches, have too few samples for a test for clusters."

    @property
    def is_absent(self) -> bool:
        """Whether the test ran, and found no clusters."""
        return self.verdict in ("continuum", "noise")

    def warn_if_absent(self, n_clusters: int) -> None:
        """Warn that so many clusters were cut from data that shows none."""
        if self.is_absent:
            message = f"{ABSENT} {self.reason}{slices_advice(n_clusters)}"
            warnings.warn(message, ImvcWarning, stacklevel=3)


def slices_advice(n_clusters: int) -> str:
    """Say what the clusters of data without structure are."""
    advice = f" Treat the {n_clusters:,} clusters as slices, not as natural groups."
    return advice if n_clusters > 1 else ""


def find_structure(
    views: Any, *, mask: Any = None, batch: Any = None, random_state: Any = None
) -> Structure:
    """Test whether some view has groups with a valley of low density between them.

    Each view is prepared, reduced and searched for its clearest valley. So are draws from a null
    model, which keeps the view's values and leading correlations and has no clusters. The test
    needs neither a method nor a number of clusters, and reads a bounded part of each view. It
    stops at the first view that shows clusters. With `batch`, as in `as_views`, it looks within
    each of a view's four largest batches, so a difference between batches is no valley.

    Examples
    --------
    >>> import imvc
    >>> views, mask, _ = imvc.make_blobs((60, 40, 30))
    >>> find_structure(views, mask=mask, random_state=0).verdict
    'clusters'
    """
    data = as_views(views, mask, batch=batch)
    return _test_batches(list(data), data.batch, draw_seed(random_state))


def structure_behind(model: Pipeline, data: Views) -> Structure:
    """Test the views that shape a fitted model's clusters, or all if none does."""
    shaping = [data[name] for name in shaping_views(model)]
    return _test_batches(shaping or list(data), data.batch, model.seed_)


def _test_batches(views: list[View], batch: Array | None, seed: int) -> Structure:
    """Test within batches. Small ones that show no clusters are too little to rule them out."""
    if batch is None:
        return _test(views, seed)
    parts = []
    for view in views:
        groups = sorted(name_groups(batch[view.rows]).values(), key=len, reverse=True)
        parts += [view.select(g, view.rows[g]) for g in groups[:_N_BATCHES]]
    found, largest = _test(parts, seed), max(part.n_observed for part in parts)
    is_weak = largest < min(_TELLING_BATCH, max(view.n_observed for view in views))
    return Structure("untested", 1.0) if found.is_absent and is_weak else found


def _test(views: Iterable[View], seed: int) -> Structure:
    rng = np.random.default_rng(seed)
    tested = [view for view in views if view.n_observed >= MIN_SAMPLES]
    if not tested:
        return Structure("untested", 1.0)
    smallest = 1.0
    with own_threads():
        for name, valley, p_value in _attempts(tested, rng):
            if p_value <= SIGNIFICANCE:
                return Structure("clusters", p_value, name, valley.depth)
            smallest = min(smallest, p_value)
        varying = next((view.name for view in tested if has_factor(view, rng)), None)
    return Structure("noise" if varying is None else "continuum", smallest, varying)


def _attempts(views: list[View], rng: np.random.Generator) -> Iterator[tuple[str, Valley, float]]:
    """Yield each view's valley and its p-value; then those of the rows' directions."""
    many_sided = []
    for view in views:
        table = Table.of(view, rng)
        scores = principal_scores(table.prepared(rng))
        yield view.name, *_test_table(table, scores, len(views), rng)
        if is_many_sided(scores):
            many_sided.append((view.name, table, scores))
    n_tests = _DIRECTION_PENALTY * len(views)
    for name, table, scores in many_sided:
        yield name, *_test_table(table, scores, n_tests, rng, by_direction=True)


def _test_table(
    table: Table, scores: Array, n_tests: int, rng: np.random.Generator, by_direction: bool = False
) -> tuple[Valley, float]:
    """Draw from the null model until the outcome is beyond doubt."""

    def search(points: Array) -> Valley:
        return clearest_valley(unit_rows(points) if by_direction else points, rng)

    valley = search(scores)
    p_value = valley.p_value(n_tests=n_tests)
    if p_value > SIGNIFICANCE:
        return valley, p_value
    null = NullModel(table, scores.shape[1])
    draws: list[float] = []
    while len(draws) < _MAX_DRAWS:
        # Seen by direction, the corners of an even spread would be clusters themselves.
        drawn = null.draw(rng, is_even=not by_direction)
        draws.append(search(principal_scores(drawn.prepared(rng), scores.shape[1])).z)
        p_value = valley.p_value(draws, n_tests)
        if len(draws) >= _MIN_DRAWS and not 10.0 ** (-1 - 8 / len(draws)) < p_value < 0.5:
            break
    return valley, p_value
