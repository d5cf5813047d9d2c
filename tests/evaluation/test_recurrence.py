import numpy as np
import pandas as pd
import pytest

import imvc

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


@pytest.fixture(scope="module", params=[(3, 3), (30, 20)])
def cohorts(request):
    arrays, _, _ = imvc.make_blobs((120, 100, 80), request.param)
    is_first = np.arange(300) % 2 == 0
    first, second = ([each[side] for each in arrays] for side in (is_first, ~is_first))
    model = imvc.make("concat", 3, random_state=0).fit(first)
    return model, imvc.rank_markers(model, first), second


def test_markers_recur_in_the_same_population(cohorts):
    model, markers, second = cohorts
    found = imvc.recurrence(model.assign(second), second, markers.sample(frac=1, random_state=0))
    assert list(found.markers["recurs"]) == ["yes"] * 3
    assert list(found.markers["retained"]) == pytest.approx([1, 1, 1], abs=0.2)


def test_they_do_not_in_a_cohort_without_clusters(cohorts, rng):
    model, markers, second = cohorts
    noise = [rng.normal(each.mean(axis=0), each.std(axis=0), each.shape) for each in second]
    assert "yes" not in set(imvc.recurrence(model.assign(noise), noise, markers).markers["recurs"])


def test_a_cluster_that_the_cohort_lacks_is_unclear(cohorts):
    model, markers, second = cohorts
    some = [each[model.predict(second) != 1] for each in second]
    assert imvc.recurrence(model.assign(some), some, markers).markers.loc[1, "recurs"] == "unclear"


def test_another_models_markers_are_refused(cohorts):
    model, markers, second = cohorts
    with pytest.raises(imvc.DataError, match="not this model's"):
        imvc.recurrence(model.assign(second), second, markers.assign(feature="other"))


def test_an_outcome_recurs_only_in_its_own_direction(cohorts, rng):
    model, markers, second = cohorts
    placed = model.assign(second)

    def traits(fitted, factor):
        time = rng.exponential(np.where(fitted.labels_ == 0, factor, 1))
        even = pd.Series(time).groupby(fitted.labels_).cumcount() % 7 / 2
        table = pd.DataFrame({"t": time, "e": 1, "even": even})
        return imvc.cluster_traits(fitted, table, survival="t,e")

    first = traits(model, 5)
    for factor, verdict in ((5, "yes"), (0.2, "no")):
        found = imvc.recurrence(placed, second, markers, (first, traits(placed, factor))).outcomes
        assert set(found["annotation"]) == {"survival"}
        assert found.set_index("cluster").loc[0, "recurs"] == verdict


def test_a_class_that_the_second_cohort_spells_otherwise_still_counts(cohorts):
    model, markers, second = cohorts
    placed = model.assign(second)
    pair = tuple(
        imvc.cluster_traits(each, pd.DataFrame({"kind": np.array(list(levels))[each.labels_]}))
        for each, levels in ((model, "abc"), (placed, "abx"))
    )
    found = imvc.recurrence(placed, second, markers, pair).outcomes
    assert list(found["recurs"]) == ["yes", "yes", "unclear"]
