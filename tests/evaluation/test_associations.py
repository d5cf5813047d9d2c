import numpy as np
import pandas as pd
import pytest
from scipy import stats

import imvc
from imvc.evaluation.significance import compare_classes, compare_measurement


def test_each_annotation_gets_the_test_that_suits_it(separated, rng):
    _, _, model = separated
    labels = model.labels_
    table = pd.DataFrame(
        {
            "age": rng.normal(60 + 5 * labels, 8),
            "sex": rng.choice(["f", "m"], 120),
            "rare": np.where((labels == 2) & (np.arange(120) % 3 == 0), "yes", "no"),
            "lopsided": np.where(labels == 0, rng.random(120), np.nan),
        }
    )
    table.loc[:9, "age"] = np.nan
    found = imvc.associations(model, table.sample(frac=1, random_state=0)).set_index("annotation")
    assert dict(found["test"]) == {
        "age": "Kruskal-Wallis",
        "sex": "chi-square",
        "rare": "chi-square permutation",
    }
    ranks = table["age"].rank().dropna()
    explained = ranks.groupby(labels[10:]).transform("mean").var(ddof=0) / ranks.var(ddof=0)
    assert list(found.loc["age", ["effect", "samples"]]) == pytest.approx([explained, 110])
    counts = pd.crosstab(table["sex"], labels)
    chi2 = (counts.to_numpy() ** 2 / np.outer(counts.sum(axis=1), counts.sum())).sum()
    assert found.loc["sex", "effect"] == pytest.approx(np.sqrt(chi2 - 1))
    steps = found["p_value"] * 3 / np.arange(1, 4)
    assert list(found["q_value"]) == pytest.approx(list(steps[::-1].cummin()[::-1]))


def test_small_counts_get_the_exact_p_value():
    labels, values = np.repeat([0, 1, 2], [4, 3, 2]), np.array([1, 2, 3, 6, 4, 5, 8, 7, 9.0])
    groups = [values[labels == each] for each in range(3)]
    exact = stats.permutation_test(
        groups,
        lambda *parts, axis: sum(p.sum(axis) ** 2 / p.shape[axis] for p in parts),
        alternative="greater",
        n_resamples=np.inf,
    )
    assert compare_measurement(values, labels).p_value == pytest.approx(exact.pvalue, abs=0.008)
    # Of the 36 places for two rare samples, one puts both in the smallest cluster.
    assert compare_classes(labels == 2, labels).p_value == pytest.approx(1 / 36, abs=0.006)
    fisher = compare_classes(labels == 2, labels == 2)
    assert (fisher.test, fisher.p_value) == ("Fisher exact", pytest.approx(1 / 36))


def test_a_measurement_of_nearly_all_zeros_is_permuted_however_many_samples():
    labels, values = np.repeat([0, 1], [19_900, 100]), np.zeros(20_000)
    values[[*range(9), -1]] = np.arange(10, 0, -1)
    assert compare_measurement(values, labels).p_value == pytest.approx(0.049, abs=0.01)


def test_unrelated_annotations_are_significant_one_time_in_twenty(separated, rng):
    _, _, model = separated
    draws = (
        lambda: rng.exponential(size=120),
        lambda: rng.integers(3, size=120),
        lambda: rng.choice(list("abcde"), 120, p=[0.6, 0.2, 0.1, 0.05, 0.05]),
    )
    table = pd.DataFrame({f"c{number}": draws[number % 3]() for number in range(600)})
    found = imvc.associations(model, table)
    assert (found["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.022)


def test_traits_say_how_each_cluster_differs(separated, rng):
    _, _, model = separated
    labels = model.labels_
    table = pd.DataFrame(
        {"age": rng.normal(60 + 5 * labels, 8), "sex": rng.choice(["f", "m"], 120)}
    )
    traits = imvc.cluster_traits(model, table).set_index(["annotation", "level", "cluster"])
    inside, outside = table["age"][labels == 2], table["age"][labels != 2]
    other = stats.mannwhitneyu(inside, outside, use_continuity=False)
    figures = [
        inside.median(),
        2 * other.statistic / (len(inside) * len(outside)) - 1,
        other.pvalue,
    ]
    assert list(traits.loc[("age", "", 2), ["value", "effect", "p_value"]]) == pytest.approx(
        figures
    )
    counts = pd.crosstab(table["sex"] == "m", labels == 1)
    tail = min(stats.fisher_exact(counts, side).pvalue for side in ("less", "greater"))
    figures = [(table["sex"][labels == 1] == "m").mean(), min(2 * tail, 1)]
    assert list(traits.loc[("sex", "m", 1), ["value", "p_value"]]) == pytest.approx(figures)


def test_annotations_of_other_samples_are_refused(separated):
    _, _, model = separated
    read = imvc.read_annotations(pd.DataFrame({"x": np.arange(50.0)}), range(50))
    with pytest.raises(imvc.DataError, match="other samples"):
        imvc.associations(model, read)
