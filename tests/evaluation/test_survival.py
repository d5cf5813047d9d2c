import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import imvc


@pytest.fixture
def study(separated, rng):
    _, _, model = separated
    age = rng.normal(60, 10, 120)
    until = rng.exponential(20 * np.exp(-0.6 * model.labels_ - 0.04 * (age - 60)))
    end = rng.uniform(0, 40, 120)
    table = {"time": np.ceil(np.minimum(until, end)), "event": until < end, "age": age}
    return model, pd.DataFrame(table | {"sex": rng.choice(["f", "m"], 120)})


def efron(coefficients, design, time, event):
    risks, total = np.exp(design @ coefficients), (design @ coefficients)[event].sum()
    for moment in np.unique(time[event]):
        tied = risks[event & (time == moment)]
        total -= np.log(
            risks[time >= moment].sum() - tied.sum() * np.arange(len(tied)) / len(tied)
        ).sum()
    return -total


def test_curves_test_and_ratios_agree_with_scipy(study):
    model, table = study
    table.loc[model.labels_ == 2, "time"] = np.nan
    found = imvc.survival(model, table, "time,event", adjust="age")
    parts = [table[model.labels_ == cluster] for cluster in (0, 1)]
    samples = [stats.CensoredData.right_censored(part["time"], ~part["event"]) for part in parts]
    other = stats.logrank(*samples)
    assert found.test[1:3] == pytest.approx((other.statistic**2, other.pvalue))
    steps = found.curves[found.curves["cluster"] == 1]
    curve = stats.ecdf(samples[1]).sf
    assert list(steps["survival"]) == pytest.approx(curve.evaluate(steps["time"]))
    assert found.clusters.loc[1, "median"] == curve.quantiles[curve.probabilities <= 0.5][0]
    both = pd.concat(parts)
    design = np.column_stack([model.labels_[both.index], (both["age"] - 60) / 10])
    best = optimize.minimize(
        efron, [0, 0], (design, both["time"].to_numpy(), both["event"].to_numpy())
    )
    assert found.clusters.loc[1, "adjusted_ratio"] == pytest.approx(np.exp(best.x[0]), 1e-4)


def check_against_lifelines(model, read):
    lifelines = pytest.importorskip("lifelines")
    found = imvc.survival(model, read)
    table = pd.DataFrame({"t": read.follow_up.time, "e": read.follow_up.event}, read.table.index)
    table = table.assign(
        cluster=pd.Categorical(model.labels_), **read.table[list(read.covariates)]
    ).dropna(subset="t")
    test = lifelines.statistics.multivariate_logrank_test(table["t"], table["cluster"], table["e"])
    assert found.test.statistic == pytest.approx(test.test_statistic)
    assert found.is_permuted or found.test.p_value == pytest.approx(test.p_value)
    own = table[table["cluster"] == 0]
    curve = lifelines.KaplanMeierFitter().fit(own["t"], own["e"])
    bounds = lifelines.utils.median_survival_times(curve.confidence_interval_).iloc[0]
    medians = found.clusters.filter(like="median").loc[0].fillna(np.inf)
    assert list(medians) == [curve.median_survival_time_, *bounds]
    for kind, cases in (("hazard", table.iloc[:, :3]), ("adjusted", table.dropna())):
        cox = lifelines.CoxPHFitter().fit(pd.get_dummies(cases, drop_first=True), "t", "e")
        theirs = cox.summary.filter(like="cluster", axis=0).filter(regex=r"^exp|^p$")
        np.testing.assert_allclose(found.clusters.filter(like=kind)[1:], theirs, rtol=5e-3)


def test_every_figure_agrees_with_lifelines(study):
    model, table = study
    check_against_lifelines(
        model, imvc.read_annotations(table, model, survival="time,event", adjust="age,sex")
    )


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize(
    ("name", "view", "columns", "adjust", "counts"),
    [
        ("acc", "rna", "days_to_death,vital_status", "years_to_birth,gender", [79, 28]),
        ("cll", "drugs", "T5,treatedAfter", "Age4Main,IGHV", [174, 96]),
    ],
)
def test_real_studies(data_dir, name, view, columns, adjust, counts):
    folder = data_dir / "studies" / name
    model = imvc.make("concat", 2, random_state=0).fit(imvc.read(folder / f"{view}.csv"))
    read = imvc.read_annotations(folder / "clinical.csv", model, survival=columns, adjust=adjust)
    assert list(imvc.survival(model, read).clusters[["samples", "events"]].sum()) == counts
    check_against_lifelines(model, read)


def test_a_cluster_without_events_has_no_ratio_and_spoils_no_other(study):
    model, table = study
    table.loc[model.labels_ == 0, "event"] = False
    found = imvc.survival(model, table, "time,event")
    without = imvc.survival(model, table[model.labels_ != 0], "time,event")
    assert (found.reference, len(found.notes)) == (1, 1)
    assert np.isnan(found.clusters.loc[0, "hazard_ratio"])
    assert found.clusters.loc[2, "hazard_ratio"] == pytest.approx(
        without.clusters.loc[2, "hazard_ratio"]
    )


def test_a_covariate_that_repeats_the_clusters_gives_no_ratio(study):
    model, table = study
    table = table.assign(kind=model.labels_, again=table["age"] * 2)
    found = imvc.survival(model, table, "time,event", adjust="kind").clusters
    assert found["adjusted_p"].isna().all()
    once, twice = (
        imvc.survival(model, table, "time,event", adjust=a) for a in ("age", "age,again")
    )
    pd.testing.assert_frame_equal(once.clusters, twice.clusters)


def test_one_early_death_in_a_tiny_cluster_is_not_overwhelming(study):
    model, table = study
    lone = np.flatnonzero(model.labels_ == 1)[0]
    table.loc[lone, ["time", "event"]] = 0.1, True
    found = imvc.survival(model, table[(model.labels_ == 0) | (table.index == lone)], "time,event")
    assert found.is_permuted
    assert found.test.p_value > 1 / 70
    assert np.isnan(found.clusters.loc[1, "hazard_ratio"])
    kept = (model.labels_ != 1) | (table.index == lone)
    ratios = [
        imvc.survival(model, table[rows], "time,event").clusters
        for rows in (kept, model.labels_ != 1)
    ]
    assert ratios[0].loc[2, "hazard_ratio"] == pytest.approx(ratios[1].loc[2, "hazard_ratio"])


def test_without_events_there_is_no_test(study):
    model, table = study
    assert imvc.survival(model, table.assign(event=0), "time,event").test is None
    assert "log-rank" not in set(
        imvc.associations(model, table.assign(event=0), survival="time,event")["test"]
    )
