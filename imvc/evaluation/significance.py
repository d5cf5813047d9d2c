"""Tests of whether clusters differ, which count permutations where the counts are small."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from imvc.numerics.types import Array

LEVEL = 0.05
N_PERMUTATIONS = 9_999

_FIRST_ROUND = 999
_MAX_DRAWN_CELLS = 1_000


class Test(NamedTuple):
    """A test's name and outcome, its effect size, and the number of samples behind it."""

    test: str
    statistic: float
    p_value: float
    effect: float
    samples: int


def cross_table(codes: Array, labels: Array) -> Array:
    """Count the samples of each code in each cluster, leaving out empty rows and columns."""
    return stats.contingency.crosstab(codes, labels).count


def compare_classes(codes: Array, labels: Array) -> Test:
    """Test classes against clusters: Pearson's chi-square, with Cramér's V as the effect."""
    table = cross_table(codes, labels)
    statistic, p_value, _, expected = stats.chi2_contingency(table, correction=False)
    name = "chi-square"
    if table.shape == (2, 2) and are_small(expected):
        name, p_value = "Fisher exact", stats.fisher_exact(table).pvalue
    elif are_small(expected):
        name += " permutation"
        p_value = _permuted(table, lambda tables: (tables**2 / expected).sum(axis=(-2, -1)))
    effect = stats.contingency.association(table)
    return Test(name, float(statistic), float(p_value), effect, len(labels))


def compare_measurement(values: Array, labels: Array) -> Test:
    """Test a measurement against clusters: Kruskal-Wallis, with epsilon squared as the effect."""
    clusters, sizes = np.unique(labels, return_counts=True)
    statistic, p_value = stats.kruskal(*(values[labels == cluster] for cluster in clusters))
    # Ranks are as informative as the most even cut through the values, which ties can spoil.
    below = np.unique(values, return_counts=True)[1].cumsum() / len(values)
    share = below[np.abs(below - 0.5).argmin()]
    name = "Kruskal-Wallis"
    if are_small(np.outer([share, 1 - share], sizes)):
        name, p_value = f"{name} permutation", permute_scores(stats.rankdata(values), labels)
    return Test(name, float(statistic), float(p_value), statistic / (len(values) - 1), len(values))


def are_small(expected: Array) -> bool:
    """Apply Cochran's rule: an expected count is below 1, or over a fifth are below 5."""
    return bool(expected.min() < 1 or np.mean(expected < 5) > 0.2)


def permute_scores(scores: Array, labels: Array) -> float:
    """Return the permutation p-value of the differences between the clusters' mean scores."""
    codes = np.unique(scores, return_inverse=True)[1]
    n_bins = max(_MAX_DRAWN_CELLS // len(np.unique(labels)), 10)
    if codes.max() >= n_bins:
        # Neighbouring scores share a bin, so that the cost does not grow with the samples.
        codes = codes * n_bins // (codes.max() + 1)
    table = cross_table(codes, labels)
    means = np.bincount(codes, scores - scores.mean()) / table.sum(axis=1)
    sizes = table.sum(axis=0)
    return _permuted(table, lambda tables: ((means @ tables) ** 2 / sizes).sum(axis=-1))


def contrast_scores(scores: Array, labels: Array, n_clusters: int) -> tuple[Array, Array]:
    """Return each cluster's mean score less that of all other samples, and its p-value."""
    n, sizes = len(scores), np.bincount(labels, minlength=n_clusters)
    excess = np.bincount(labels, scores - scores.mean(), n_clusters)
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs = np.where(sizes < n, sizes * (n - sizes), 0).astype(float)
        pairs[pairs == 0] = np.nan
        z = excess / np.sqrt(scores.var() * pairs / max(n - 1, 1))
    return excess * n / pairs, 2 * stats.norm.sf(np.abs(z))


def _permuted(table: Array, statistic: Callable[[Array], Array]) -> float:
    """Draw tables with the same margins, as shuffling the labels would. The seed is fixed."""
    tables = stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=np.random.default_rng(0))
    observed, n_drawn, n_reached = statistic(table) * (1 - 1e-12), 0, 0
    # A p-value that is far from significant needs no more digits.
    while n_drawn < N_PERMUTATIONS and n_reached < 1_000:
        size = 1_000 if n_drawn else _FIRST_ROUND
        n_reached += int((statistic(tables.rvs(size)) >= observed).sum())
        n_drawn += size
    return (n_reached + 1) / (n_drawn + 1)
