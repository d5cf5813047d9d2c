"""Test whether clusters follow the pattern of missing views."""

import warnings
from typing import Any

import numpy as np
from scipy.special import chdtrc, rel_entr

from imvc.core.errors import ImvcWarning
from imvc.numerics.types import Array

# Both must be passed: many samples make a trivial link significant, and few make one look large.
LEVEL = 0.001
MIN_EFFECT = 0.25


def check_pattern(labels: Array, mask: Array, names: list[str]) -> dict[str, Any]:
    """Test each incomplete view's presence against the clusters, and return the worst view's test.

    Returns
    -------
    dict
        ``view`` (None if there is nothing to test), ``cramers_v`` (less its expected value under
        independence), the G-test's ``statistic``, ``dof`` and ``p_value`` (times the number of
        views tested), and whether the clusters ``follows`` the pattern.
    """
    n, sizes = len(labels), np.bincount(labels)
    counted = [np.bincount(labels[column], minlength=len(sizes)) for column in mask.T]
    having, sizes = np.array(counted)[:, sizes > 0], sizes[sizes > 0]
    tested = np.flatnonzero((having != sizes).any(axis=1) & having.any(axis=1))
    dof = len(sizes) - 1
    if not (dof and len(tested)):
        return _result(None, 0, 0, 0, 1)
    results = []
    for view in tested:
        table = np.array([having[view], sizes - having[view]])
        # SciPy's own test takes as long as a small fit.
        expected = np.outer(table.sum(axis=1), sizes) / n
        statistic = max(2 * rel_entr(table, expected).sum(), 0)
        pearson = np.sum((table - expected) ** 2 / expected)
        effect = np.sqrt(max(pearson - dof, 0) / max(n - dof, 1))
        p_value = min(chdtrc(dof, statistic) * len(tested), 1)
        results.append(_result(names[view], effect, statistic, dof, p_value))
    return max(results, key=lambda each: each["cramers_v"] + (each["p_value"] < LEVEL))


def describe_statistic(check: dict[str, Any]) -> str:
    """Write out the figures of a `check_pattern` result."""
    p_value = "p < 1e-16" if check["p_value"] < 1e-16 else f"p = {check['p_value']:.2g}"
    return (
        f"Cramér's V = {check['cramers_v']:.2f}, G = {check['statistic']:,.1f} "
        f"on {check['dof']} df, {p_value}"
    )


def describe_pattern(check: dict[str, Any]) -> str:
    """Say what a `check_pattern` result means."""
    if check["view"] is None:
        return "The clusters cannot follow a pattern of missing views here."
    if not check["follows"]:
        return (
            "The clusters do not follow the pattern of missing views (the closest link is with "
            f"{check['view']!r}: {describe_statistic(check)})."
        )
    return (
        "The clusters follow the pattern of missing views: they differ in how many samples have "
        f"{check['view']!r} ({describe_statistic(check)}). They may reflect which views were "
        "measured. See whether they persist without that view, or among the samples that have it."
    )


def warn_of_pattern(check: dict[str, Any]) -> None:
    """Warn, at the caller's caller, if the clusters follow the pattern."""
    if check["follows"]:
        warnings.warn(describe_pattern(check), ImvcWarning, stacklevel=3)


def _result(
    view: str | None, effect: float, statistic: float, dof: int, p_value: float
) -> dict[str, Any]:
    return {
        "view": view,
        "cramers_v": float(effect),
        "statistic": float(statistic),
        "dof": dof,
        "p_value": float(p_value),
        "follows": bool(p_value < LEVEL and effect >= MIN_EFFECT),
    }
