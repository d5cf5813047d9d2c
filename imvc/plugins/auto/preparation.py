"""Prepare raw values as their field would. Every preparation keeps the view's columns."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from imvc import Context, PerView
from imvc.numerics.linalg import (
    as_sparse,
    dense,
    reciprocal,
    row_squares,
    scale_rows,
    stochastic_rows,
    with_entries,
)
from imvc.numerics.text import inverse_frequencies
from imvc.numerics.types import Array, Matrix, Sparse
from imvc.numerics.undetected import learn_zeros, surprises, zeros_filled
from imvc.plugins.auto.extremes import (
    cell_limits,
    clipped,
    column_floors,
    learn_logs,
    roots_above,
    row_bounds,
    with_logs,
)
from imvc.plugins.auto.recognition import (
    SKEWED_ABOVE,
    are_whole,
    log_factor,
    lognormal_columns,
    positive_entries,
    skewness,
)
from imvc.plugins.auto.reduction import leading_spike

_N_PATTERN_ROWS = 400


class Preparation(PerView):
    """A preparation that ``prepare`` and ``adaptive-scores`` can choose."""

    needs_non_negative = True
    action: ClassVar[str]

    def explain(self, learned: Any) -> str:
        return self.action


class LogNormalize(Preparation):
    """Scale each row of counts to the median depth, and take ``log(1 + x)``."""

    action = "normalised for depth and logged"

    def learn(self, values: Matrix, context: Context) -> Any:
        totals = values.sum(axis=1)
        return float(np.median(totals[totals > 0])) / _unit(values) if totals.any() else 1.0

    def map(self, values: Matrix, learned: Any) -> Matrix:
        scaled = scale_rows(values, learned * reciprocal(values.sum(axis=1)))
        return _each_entry(scaled, lambda entries: np.log(1 + entries))


class LogRenormalize(LogNormalize):
    """Undo ``log(1 + x)``, in any base and after any size factors; then as ``log-normalize``.

    Values that are not seen to be logged counts are taken for natural logarithms.
    """

    action = "unlogged, normalised for depth and logged again"

    def learn(self, values: Matrix, context: Context) -> Any:
        factor = log_factor(values) or 1.0
        return {"factor": factor, "depth": super().learn(_unlogged(values, factor), context)}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return super().map(_unlogged(values, learned["factor"]), learned["depth"])


class LogRatios(Preparation):
    """Take ``log(1 + x)`` and centre each row: centred log-ratios, as for antibody counts."""

    action = "centred log-ratios"

    def learn(self, values: Matrix, context: Context) -> Any:
        return _unit(values)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        logs = dense(_each_entry(values / learned, np.log1p))
        return logs - logs.mean(axis=1, keepdims=True)


class Hellinger(Preparation):
    """Scale each row to sum 1 and take square roots, as for proportions."""

    action = "square roots of shares"

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return _each_entry(stochastic_rows(values), np.sqrt)


class DampedTfidf(Preparation):
    """TF-IDF of logged counts. Long rows shrink to length 1; short ones say less and stay short."""

    action = "damped TF-IDF"

    def learn(self, values: Matrix, context: Context) -> Any:
        counts = as_sparse(values)
        unit = float(np.median(counts.data)) if counts.nnz else 1.0
        learned = {"unit": unit, "idf": inverse_frequencies(counts)}
        return learned | {"padding": float(row_squares(self._weighted(counts, learned)).mean())}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return _damped(self._weighted(as_sparse(values), learned), learned["padding"])

    def _weighted(self, counts: Sparse, learned: Any) -> Sparse:
        logs = np.log1p(np.maximum(counts.data, 0) / learned["unit"])
        return with_entries(counts, logs * learned["idf"][counts.indices])


class Events(Preparation):
    """Keep whether each event happened, as for mutations. A rare event counts like a common one.

    In a sparse table, rows with many events shrink, so that the mere number does not decide.
    """

    action = "each event weighted alike"

    def learn(self, values: Matrix, context: Context) -> Any:
        unit, is_dense = _unit(values), isinstance(values, np.ndarray)
        padding = None if is_dense else float(row_squares(self._events(values, unit)).mean())
        return {"unit": unit, "padding": padding}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        events = self._events(values, learned["unit"])
        return events if learned["padding"] is None else _damped(events, learned["padding"])

    def _events(self, values: Matrix, unit: float) -> Matrix:
        return _each_entry(values, lambda entries: np.minimum(entries / unit, 1))


class Unskew(Preparation):
    """Pull in lone, remote rows; take square roots if the columns skew right; clip wild cells.

    A row entered in the wrong unit would decide every column's scale. Rows are pulled towards the
    centre, to the distance of the furthest one that has companions, so a rare cluster stays put.
    In a table of over ten columns, a row's few wild cells are clipped at about eight deviations.
    Before all that, positive columns with tails too long for a root are logged.
    """

    needs_non_negative = False
    takes_roots: ClassVar[bool] = True
    version = 2

    def learn(self, values: Matrix, context: Context) -> Any:
        learned: dict[str, Any] = dict.fromkeys(["logs", "bounds", "floors", "limits"])
        if not isinstance(values, np.ndarray):
            return learned
        if (columns := lognormal_columns(values)).size:
            learned["logs"] = learn_logs(values, columns)
            values = with_logs(values, *learned["logs"])
        learned["bounds"] = row_bounds(values)
        values = self.map(values, learned | {"logs": None})
        if skewness(values).mean() > SKEWED_ABOVE and self.takes_roots:
            learned["floors"] = column_floors(values)
            values = roots_above(values, learned["floors"])
        return learned | {"limits": cell_limits(values)}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        if any(part is not None for part in learned.values()):
            values = dense(values)
        if learned["logs"] is not None:
            values = with_logs(values, *learned["logs"])
        if learned["bounds"] is not None:
            centre, factors = learned["bounds"]
            lengths = np.sqrt(row_squares((values - centre) * factors))
            if (remote := np.flatnonzero(lengths > 1)).size:
                values = values.copy()
                values[remote] = centre + (values[remote] - centre) / lengths[remote, None]
        if learned["floors"] is not None:
            values = roots_above(values, learned["floors"])
        return values if learned["limits"] is None else clipped(values, *learned["limits"])

    def explain(self, learned: Any) -> str:
        done = {
            "logs of long-tailed columns": "logs",
            "lone remote rows pulled in": "bounds",
            "square roots": "floors",
            "wild cells clipped": "limits",
        }
        return ", ".join(text for text, key in done.items() if learned[key] is not None)

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        for each in learned.get("learned_", []):
            each |= {"logs": None, "limits": None}


class Components(Unskew):
    """As ``unskew`` with no roots, for principal components, whose signs mean nothing.

    ``adaptive-scores`` does not standardise such a view, which would magnify its noise.
    """

    takes_roots = False


class FillZeros(Preparation):
    """Read 0 as "not detected", as in logged protein intensities; then as ``unskew``.

    A zero takes its column's detected mean. If the zeros follow a pattern beyond each row's and
    column's share of them, then they are put up to three deviations lower, so the pattern counts.
    The rows' shares count too where they fall into groups.
    """

    needs_non_negative = False

    def learn(self, values: Matrix, context: Context) -> Any:
        zeros = learn_zeros(values := dense(values))
        pattern = surprises(values[:_N_PATTERN_ROWS] == 0, zeros["rates"])
        # Exactly equal columns would pass for one category's indicators, and not count.
        spike = leading_spike(np.random.default_rng(0).normal(pattern, 0.01))
        zeros["depth"] *= float(np.interp(spike, [1.2, 4], [0, 3]))
        return {"zeros": zeros, "rest": Unskew().learn(zeros_filled(values, zeros), context)}

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return Unskew().map(zeros_filled(dense(values), learned["zeros"]), learned["rest"])

    def explain(self, learned: Any) -> str:
        return ", ".join(filter(None, ["zeros filled", Unskew().explain(learned["rest"])]))


class AsGiven(Preparation):
    """Leave the values alone."""

    needs_non_negative = False
    action = ""

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return values


def _unit(values: Matrix) -> float:
    """Return the size of one count: the smallest, or a small one where counts were rescaled."""
    entries = positive_entries(values)
    if not len(entries):
        return float(values.max()) or 1.0
    is_whole = are_whole(entries / entries.min())
    return float(entries.min() if is_whole else np.quantile(entries, 0.05))


def _each_entry(values: Matrix, function: Callable[[Array], Array]) -> Matrix:
    if isinstance(values, np.ndarray):
        return function(np.maximum(values, 0))
    return with_entries(values, function(np.maximum(values.data, 0)))


def _unlogged(values: Matrix, factor: float) -> Matrix:
    # No count is so large, and a greater one might overflow.
    return _each_entry(values, lambda entries: np.expm1(np.minimum(factor * entries, 50)))


def _damped(rows: Matrix, padding: float) -> Matrix:
    return scale_rows(rows, reciprocal(np.sqrt(row_squares(rows) + padding))).astype(np.float32)
