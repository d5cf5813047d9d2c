"""Summarise a study's runs: means, mean ranks and paired tests."""

import numpy as np
import pandas as pd
from scipy import stats

from imvc.core.errors import ParameterError, suggest
from imvc.evaluation.scores import SCORE_NAMES
from imvc.numerics.types import Array
from imvc.studies.oracles import BEST_POINT
from imvc.studies.runs import CONDITION, COSTS
from imvc.studies.trial import OK

MEASURES = (*SCORE_NAMES, *COSTS)
_TEST_COLUMNS = ["method", "against", *CONDITION, "test", "pairs", "difference", "p", "p_holm"]


def reported(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Keep the runs that tables show, with `measure` as ``value`` and oracles named as such.

    Of a grid only the best point is kept. The value of a run that did not finish is NaN.
    """
    if measure not in MEASURES:
        raise ParameterError(
            f"There is no score named {measure!r}.{suggest(measure, MEASURES)} "
            f"The scores: {', '.join(MEASURES)}."
        )
    shown = runs[(runs["grid"] == "") | runs["oracle"].str.startswith(BEST_POINT)]
    marks = (" (oracle: " + shown["oracle"] + ")").where(shown["oracle"] != "", "")
    return shown.assign(
        method=shown["method"] + marks, value=shown[measure].where(shown["status"] == OK)
    )


def means(runs: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """Return each method's mean, sample deviation and rank under each condition.

    `finished` of its `runs` count. A method that did not finish them all ranks last.
    """
    groups = reported(runs, measure).groupby([*CONDITION, "method"], dropna=False, sort=False)
    table = groups.agg(
        mean=("value", "mean"),
        deviation=("value", "std"),
        finished=("value", "count"),
        runs=("value", "size"),
        status=("status", "last"),
    ).reset_index()
    merit = table["mean"].where(table["finished"] == table["runs"]).round(10)
    by_condition = merit.groupby([table[key] for key in CONDITION], dropna=False)
    return table.assign(rank=by_condition.rank(ascending=measure in COSTS, na_option="bottom"))


def mean_ranks(runs: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """Return each method's mean rank and mean over the conditions, best first.

    The rank is taken over the conditions that every method was run under. The mean is given only
    for a method that finished every run of every condition.
    """
    table = means(runs, measure)
    conditions = table.groupby(CONDITION, dropna=False)
    shared = conditions["method"].transform("size") == table["method"].nunique()
    table = table.assign(rank=table["rank"].where(shared), whole=table["finished"] == table["runs"])
    ranks = table.groupby("method", sort=False).agg(
        mean_rank=("rank", "mean"), mean=("mean", "mean"), finished=("whole", "sum")
    )
    ranks["mean"] = ranks["mean"].where(ranks["finished"] == conditions.ngroups)
    ranks["conditions"] = conditions.ngroups
    return ranks.sort_values("mean_rank", kind="stable").reset_index()


def paired_tests(
    runs: pd.DataFrame, measure: str = "accuracy", against: str | None = None
) -> pd.DataFrame:
    """Test each method against one other, by default the first, on the cases both finished.

    Under each condition, a paired t-test over the repeats. Over several data sets, Wilcoxon's
    signed-rank test with one pair for each, in rows whose data set is blank. Tests are two-sided,
    and `p_holm` corrects for the number of methods.
    """
    shown = reported(runs, measure)
    names = list(shown["method"].unique())
    against = against or next(iter(names), "")
    if names and against not in names:
        raise ParameterError(f"The results have no method {against!r}.{suggest(against, names)}")
    is_reference = shown["method"] == against
    case = [*CONDITION, "repeat", "seed"]
    pairs = shown[~is_reference].merge(shown.loc[is_reference, [*case, "value"]], on=case)
    pairs = pairs.assign(gap=pairs["value_x"] - pairs["value_y"]).dropna(subset="gap")
    gaps = pairs.groupby(["method", *CONDITION], dropna=False, sort=False)["gap"]
    tests = gaps.agg(pairs="size", difference="mean", error="sem").reset_index()
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(tests["difference"] == 0, 0, tests["difference"].abs() / tests["error"])
    tests = tests.assign(test="paired t", p=2 * stats.t.sf(t, tests["pairs"] - 1))
    rows = tests.to_dict("records")
    by_dataset = pairs.groupby(["method", "dataset"], sort=False)["gap"].mean().round(10)
    for method, gap in by_dataset.groupby("method", sort=False):
        if len(gap) > 1:
            overall = {"method": method, "dataset": "", "protocol": "", "test": "Wilcoxon"}
            p = stats.wilcoxon(gap).pvalue if gap.any() else 1.0
            rows.append(overall | {"pairs": len(gap), "difference": gap.mean(), "p": p})
    table = pd.DataFrame(rows, columns=_TEST_COLUMNS).assign(against=against)
    return table.assign(p_holm=table.groupby(CONDITION, dropna=False)["p"].transform(holm))


def holm(p_values: Array) -> Array:
    """Return p-values adjusted by Holm's step-down rule; NaN stays NaN and does not count."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)
    factors = np.isfinite(p_values).sum() - np.arange(len(order))
    return np.minimum(np.maximum.accumulate(p_values[order] * factors), 1)[np.argsort(order)]
