"""Tell whether some new rows clearly differ from a view's training rows, and say how."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from imvc.model.profiles import (
    MIN_ROWS,
    Profile,
    RowStatistics,
    correlations,
    has_fractions,
    moments,
    outline,
    pair_agreement,
    pair_up,
    probe_of,
    row_statistics,
)
from imvc.numerics.linalg import reciprocal
from imvc.numerics.types import Array, Matrix

# How far the cohort's middle row must lie outside the training rows' range.
_MARGINS = RowStatistics(size=np.log(1.5), negative=0.15, distance=0.25, pattern=0.2)
_CORRELATED = 0.2
# A correlation across so few columns says little, and they can be matched one by one.
_FEW_COLUMNS = 40


class Shift(NamedTuple):
    """What differs, in words, and whether the columns' order is at fault and not their scale."""

    what: str
    is_order: bool = False


OTHER_ORDER = Shift("its columns are like the training columns, but in another order", True)


def find_shift(profile: Profile, rows: Matrix, *, any_depth: bool = False) -> Shift | None:
    """Compare rows with a profile. With `any_depth`, larger or smaller counts are no shift."""
    probe = probe_of(rows, profile.columns)
    if _is_reordered(profile, rows, probe):
        return OTHER_ORDER
    found = row_statistics(probe, profile.centres, profile.scales)
    # Few training rows show only a part of the range.
    margins = np.array(_MARGINS) * (1 + MIN_ROWS / profile.n_rows)
    beyond = RowStatistics(*map(_excess, found, profile.ranges, margins, strict=True))
    if any_depth:
        beyond = beyond._replace(size=0, distance=0)
    what = next(_differences(profile, probe, found, beyond), None)
    # Rare events may leave the probe columns empty, and show only in the others.
    is_signed = profile.ranges.negative[1] or (profile.means < 0).any()
    if what is None and not is_signed and (rows < 0).sum() > (rows > 0).sum():
        what = "most of its values are negative, which in training they were not"
    if what is None and not any_depth and (factor := _common_factor(profile, probe)):
        what = f"its columns' means and deviations are about {factor:.2g} times those in training"
    return None if what is None else Shift(what)


def _differences(
    profile: Profile, probe: Array, found: RowStatistics, beyond: RowStatistics
) -> Iterator[str]:
    """Yield each difference, the most telling first."""
    usual = RowStatistics(*profile.summary[2])
    if _is_centred(profile, probe):
        yield "its columns are centred on 0, as z-scores are, and in training they were not"
    if beyond.negative:
        yield (
            f"{np.nanmedian(found.negative):.0%} of its values are negative, against "
            f"{usual.negative:.0%} in training"
        )
    if beyond.size:
        yield (
            f"a typical value has the size {np.exp(np.nanmedian(found.size)):.3g}, against "
            f"{np.exp(usual.size):.3g} in training"
        )
    if profile.is_whole and not are_counts(probe) and np.nanmedian(found.size) < usual.size:
        yield "it has small fractions, as logarithms are, where training had whole numbers"
    if beyond.distance > 0:
        yield (
            "its rows lie much further from the training means than the training rows did, a "
            f"quarter of the values by over {_offset(profile, probe, 0.75):.2g} standard deviations"
        )
    if beyond.pattern < 0:
        yield "the columns that were high in training are not those that are high in it"
    if _is_displaced(profile, probe):
        means = moments(probe)[0]
        yield (
            "it is as varied as the training data, yet a typical column's mean has moved by "
            f"{_offset(profile, means, 0.5):.2g} standard deviations"
        )


def is_usual(profile: Profile, rows: Matrix) -> bool:
    """Tell whether the middle row is like a typical training row, and not just like some."""
    found = row_statistics(probe_of(rows, profile.columns), profile.centres, profile.scales)
    return not any(
        abs(np.nanmedian(values) - mean) > 1.5 * deviation + 0.1
        for values, (_, _, mean, deviation) in zip(found, profile.ranges, strict=True)
        if np.isfinite(values).any()
    )


def are_counts(probe: Array) -> bool:
    """Tell whether most rows hold whole numbers, or multiples of a unit of their own."""
    units = np.where(abs(probe) > 0, abs(probe), np.inf).min(axis=1, keepdims=True)
    return bool(np.mean(has_fractions(probe) & has_fractions(probe / units)) <= 0.5)


def _excess(values: Array, summary: Array, margin: float) -> int:
    """Return 1 or -1 if the middle value is clearly above or below the training range, else 0."""
    if not len(known := values[np.isfinite(values)]):
        return 0
    low, high, _, deviation = summary
    middle, margin = np.median(known), (margin + deviation) / len(known) + margin
    return int(middle > high + margin) - int(middle < low - margin)


def _offset(profile: Profile, values: Array, quantile: float) -> float:
    return float(np.nanquantile(abs(values - profile.centres) / profile.scales, quantile))


def _is_centred(profile: Profile, probe: Array) -> bool:
    """Tell whether the columns were centred, and so all have means closer to 0 than in training.

    A subtype may lie at 0 too, but it is less varied than the whole, and its deviations differ.
    """
    means, deviations = moments(probe)
    varies = deviations > 0
    if len(probe) < MIN_ROWS or not varies.any():
        return False
    means, deviations = means[varies], deviations[varies]
    centres, scales = profile.means[profile.columns][varies], profile.scales[varies]
    before, now = np.median(abs(centres) / scales), np.median(abs(means) / deviations)
    chance = 2 / np.sqrt(profile.n_rows)
    if now < 1e-3 and np.median(abs(deviations - 1)) < 1 / len(probe):
        return bool(max(before, np.mean(abs(np.log(scales)))) > 0.15 + chance)
    is_varied = np.median(deviations / scales) > 0.7
    return bool(
        is_varied and len(means) >= 10 and before > 0.3 + chance and now < min(before, 1) / 4
    )


def _is_displaced(profile: Profile, probe: Array) -> bool:
    """Tell whether the columns moved, yet kept their deviations and correlations.

    A subtype that lies so far out in many columns lacks the variation between subtypes.
    """
    means, deviations = moments(probe)
    if len(probe) < 2 * MIN_ROWS or (varies := deviations > 0).sum() < 50:
        return False
    scales = profile.deviations[profile.columns][varies]
    steps = abs(means - profile.means[profile.columns])[varies]
    low, high = np.quantile(deviations[varies] / scales, [0.25, 0.75])
    moved = np.median(steps / np.maximum(scales, deviations[varies]))
    if low < 0.7 or high > 1.5 * low or moved < 0.7 + 1 / np.sqrt(profile.n_rows):
        return False
    return _keeps_pairs(profile, probe)


def _common_factor(profile: Profile, probe: Array) -> float | None:
    """Return the large factor by which the rows are the whole training data over again, if any.

    Where rows differ much in size, each one of a rescaled cohort may still be within their range.
    """
    means, deviations = moments(probe)
    if len(probe) < 2 * MIN_ROWS or (varies := deviations > 0).mean() < 0.9:
        return None
    centres, scales = (x[profile.columns][varies] for x in (profile.means, profile.deviations))
    low, factor, high = np.quantile(deviations[varies] / scales, [0.25, 0.5, 0.75])
    if 1 / 5 < factor < 5 or high > 2 * low:
        return None
    is_same = np.median(abs(means[varies] / factor - centres) / scales) < 0.2
    return float(factor) if is_same and _keeps_pairs(profile, probe) else None


def _keeps_pairs(profile: Profile, probe: Array) -> bool:
    usual = profile.repeatability[2]
    return bool(usual > _CORRELATED and _agreement(profile, probe) > 0.7 * usual)


def _is_reordered(profile: Profile, rows: Matrix, probe: Array) -> bool:
    """Tell whether the columns match training's as a set, and not one by one.

    A subtype may match badly too, but then it does so in any order.
    """
    if len(probe) < MIN_ROWS:
        return False
    unit = np.median(profile.scales)
    before, now = np.array([profile.means, profile.deviations]), np.array(moments(rows))
    before, now = (each[:, np.isfinite(before + now).all(axis=0)] for each in (before, now))
    old, new = (outline(means, deviations, unit) for means, deviations in (before, now))
    # A subtype is less varied than the whole. So seem rare events, when the rows are fewer.
    is_dense = np.mean(probe == 0) < 0.5
    least = 0.8 if is_dense else 0.5
    if not old.size or not least * old[1].mean() < new[1].mean() < old[1].mean() / least:
        return False
    if old.shape[1] <= _FEW_COLUMNS and _are_swapped(before, now, min(profile.n_rows, len(probe))):
        return True
    if old.shape[1] < 4:
        return False
    # Fewer rows repeat the means and deviations less well.
    usual = profile.repeatability * min(1, np.sqrt(2 * len(probe) / min(profile.n_rows, 400)))
    usual[2] = profile.repeatability[2]
    found = np.nan_to_num([*correlations(old, new), _agreement(profile, probe)])
    chance = 2 / np.sqrt(old.shape[1])
    if (found > np.maximum(usual / 2, chance))[usual > _CORRELATED].any():
        return False
    # Among thousands of rare events the means repeat faintly, yet far better than by chance.
    if not is_dense and (abs(found[:2]) < 1.5 * chance).all():
        spread = _spread_of_means(before, profile.n_rows)
        # The spread is the covariance that the two sets of means would have in the same order.
        is_clear = spread > 3 * chance * before[0].std() * now[0].std()
        if is_clear and spread / 3 < _spread_of_means(now, len(probe)) < 2 * spread:
            return True
    as_given = np.linalg.norm(new - old, axis=1)
    as_set = np.linalg.norm(np.sort(new) - np.sort(old), axis=1)
    if as_set[0] > 0.35 * as_given[0] + 0.2 * np.linalg.norm(old[1]):
        return False
    # Any order keeps the correlations' strength, unless it puts empty columns in the probe.
    if is_dense and usual[2] > _CORRELATED and pair_up(probe)[2] < usual[2] / 3:
        return False
    is_lost = (usual[:2] > 2 * _CORRELATED + min(chance, 0.3)) & (as_set < as_given / 4)
    return bool(is_lost.any() or has_other_pairs(profile, probe))


def _are_swapped(before: Array, now: Array, n_rows: int) -> bool:
    """Tell whether columns clearly differ from their own means and deviations, and have others'."""
    sizes = np.maximum(before[1, :, None], now[1])
    gaps = (abs(before[:, :, None] - now[:, None]) * reciprocal(sizes)).max(axis=0)
    own, matched = gaps.diagonal(), gaps[linear_sum_assignment(gaps**2)]
    noise = np.sqrt(2 / n_rows)
    is_alike = np.median(matched) < 2 * noise
    return bool(is_alike and np.linalg.norm(own) > 3 * np.linalg.norm(np.maximum(matched, noise)))


def _spread_of_means(columns: Array, n_rows: int) -> float:
    """Return the variance of the columns' means, less what sampling adds. A subtype's is larger."""
    return float(columns[0].var() - np.mean(columns[1] ** 2) / n_rows)


def has_other_pairs(profile: Profile, probe: Array) -> bool:
    """Tell whether the columns are as correlated as in training, but each with other ones."""
    usual = profile.repeatability[2]
    if usual < _CORRELATED + 1 / np.sqrt(probe.shape[1] * profile.n_rows / 20):
        return False
    return bool(_agreement(profile, probe) < usual / 4 and pair_up(probe)[2] > usual / 2)


def _agreement(profile: Profile, probe: Array) -> float:
    return pair_agreement(probe, profile.partners, profile.signs)


def find_shift_by_means(trained: Array, rows: Matrix) -> Shift | None:
    """Compare rows with the training means alone, which is all that an early model file has."""
    means, deviations = moments(rows)
    known = np.isfinite(means)
    means, deviations, trained = means[known], deviations[known], trained[known]
    # Signed values may average 0 in one subtype, and anything in another.
    if rows.shape[0] < MIN_ROWS or len(means) < 3 or np.mean(trained >= 0) < 0.95:
        return None
    before, now = trained.mean(), means.mean()
    # Rare events may be all but absent from one subtype.
    is_rare = (rows > 0).sum() < rows.shape[0] * rows.shape[1] / 10 and not (rows < 0).sum()
    if before > 0 and (now > before * 8 or (now < before / 8 and not is_rare)):
        return Shift(f"its values average {now:.3g}, against {before:.3g} in training")
    is_patterned = len(means) >= 50 and trained.std() > np.median(deviations) > 0
    as_set = np.linalg.norm(np.sort(means) - np.sort(trained))
    if is_patterned and as_set < np.linalg.norm(means - trained) / 8:
        return OTHER_ORDER if np.corrcoef(means, trained)[0, 1] < 0.3 else None
    return None
