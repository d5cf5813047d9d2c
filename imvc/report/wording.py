"""Findings, and numbers and lists as a sentence writes them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from imvc.evaluation.significance import N_PERMUTATIONS


class Finding(NamedTuple):
    """A short claim, the figures behind it, and whether it is a reason for caution."""

    claim: str
    detail: str
    caution: bool = False


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural if need be."""
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def percent(share: float) -> str:
    """Write a share as a whole percentage, but never round to none or to all."""
    if share != share:
        return "–"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def rounded(value: float) -> str:
    """Write a number of any size with about three digits, or a dash if there is none."""
    if not np.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def probability(value: float) -> str:
    """Write a p-value or a q-value."""
    if value != value:
        return "–"
    return "<1e-16" if value < 1e-16 else f"{value:.3g}" if 0.04 < value < 0.06 else f"{value:.2g}"


def stated_p(value: float, is_permuted: bool = False) -> str:
    """Write ``p = 0.03``, or a bound where the computation can give no less."""
    if value < 1e-16:
        return "p < 1e-16"
    is_least = is_permuted and value <= 1 / (N_PERMUTATIONS + 1)
    return f"p {'≤' if is_least else '='} {probability(value)}"


def joined(items: Iterable[object], limit: int = 1_000) -> str:
    """Write ``a, b and c``, and count those beyond `limit`."""
    texts = list(map(str, items))
    if len(texts) > limit:
        texts[limit:] = [f"{len(texts) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
