import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import imvc

SITUATIONS = runpy.run_path(Path(__file__).with_name("situations.py"))

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def fit(views, classes, **params):
    return imvc.make("auto", int(classes.max()) + 1, random_state=0, **params).fit(views)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("situation", SITUATIONS["ALL"], ids=lambda each: each.__name__)
def test_easy_clusters_are_found_and_predicted(situation, seed):
    views, classes = situation(np.random.default_rng(seed))
    model = fit(views, classes)
    assert adjusted_rand_score(classes, model.labels_) >= 0.9
    assert adjusted_rand_score(classes, model.predict(views)) >= 0.9


def test_rings_found_on_landmarks_hold_for_the_rest_and_in_a_saved_model(tmp_path):
    views, classes = SITUATIONS["rings"](np.random.default_rng(0), 6000)
    model = fit(views, classes, landmarks=1500)
    assert adjusted_rand_score(classes, model.labels_) > 0.98
    model.save(tmp_path / "rings.imvc")
    np.testing.assert_array_equal(imvc.load(tmp_path / "rings.imvc").predict(views), model.labels_)


def test_a_copy_lends_a_view_nothing(rng):
    views, classes = SITUATIONS["an_irrelevant_table_twice"](rng)
    once, twice = (fit(views[:count], classes).view_weights_ for count in (2, 3))
    assert twice[1] / twice[0] < once[1] / once[0] + 0.05


def test_a_view_with_its_own_split_keeps_its_weight(rng):
    weights = fit(*SITUATIONS["a_split_of_one_view"](rng)).view_weights_
    assert weights[-1] > 0.9 * weights.max()


@pytest.mark.parametrize("completion", ["neighbor-fill", "mean-fill"])
def test_the_completion_can_be_swapped(completion, rng):
    views, classes = SITUATIONS["rows_in_the_wrong_unit"](rng)
    model = fit(views, classes, completion=completion)
    assert completion in [stage.name for stage in model.stages_]
    assert adjusted_rand_score(classes, model.labels_) > 0.9


def test_zeros_for_undetected_hide_no_clusters_from_the_test_for_structure(rng):
    views, _ = SITUATIONS["zeros_for_undetected"](rng)
    assert imvc.find_structure(views).verdict == "clusters"
