"""The number of clusters where compact cuts mislead: discrete views, and rings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.model.latent_classes import LatentClasses, fewest_needed

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def panel(rng, classes, k):
    chances = 0.05 + 0.85 * np.kron(np.eye(k), np.ones(rng.integers(3, 6)))
    return 1.0 * (rng.random((len(classes), chances.shape[1])) < chances[classes])


def questionnaire(rng, classes, k):
    usual = np.column_stack([rng.permutation(5)[:k] for _ in range(8)])
    return np.clip(np.rint(usual[classes] + rng.normal(0, 0.4, (len(classes), 8))), 0, 4)


def categories(rng, classes, k):
    usual = np.column_stack([rng.permutation(5)[:k] for _ in range(6)])[classes]
    codes = np.where(rng.random(usual.shape) < 0.87, usual, rng.integers(5, size=usual.shape))
    return np.array([*"abcde"])[codes]


@pytest.mark.parametrize("has_weak_view", [False, True])
@pytest.mark.parametrize("make", [panel, questionnaire, categories])
@pytest.mark.parametrize("seed", range(2))
def test_a_discrete_view_is_not_cut_between_levels(seed, make, has_weak_view):
    rng = np.random.default_rng(seed)
    k = rng.integers(3, 6)
    classes = rng.integers(k, size=rng.integers(200, 500))
    weak = rng.normal(rng.normal(0, 0.3, (k, 20))[classes])
    tables = [make(rng, classes, k), weak][: 1 + has_weak_view]
    model = imvc.make(random_state=0).fit([pd.DataFrame(each).add_prefix("x") for each in tables])
    assert len(set(model.labels_)) == k
    assert ari(classes, model.labels_) > 0.9


def test_a_discrete_view_hides_no_clusters_of_a_continuous_one():
    rng, classes = np.random.default_rng(0), np.arange(480) % 6
    views = [panel(rng, classes % 2, 2), rng.normal(rng.normal(0, 1.2, (6, 30))[classes])]
    assert ari(classes, imvc.make(random_state=0).fit_predict(views)) > 0.95


def test_the_likelihood_is_that_of_a_model_fitted_without_the_sample():
    rng, rows = np.random.default_rng(0), np.arange(30)
    labels, variables = rows % 3, rng.integers(3, size=(4, 30))
    found = LatentClasses([(rows, codes) for codes in variables], []).likelihoods(labels)
    for sample in rows:
        total = 0
        for cluster in range(3):
            others = (labels == cluster) & (rows != sample)
            same = variables == variables[:, [sample]]
            chances = (same[:, others].sum(axis=1) + same.mean(axis=1)) / (others.sum() + 1)
            total += (others.sum() + 1 / 3) * chances.prod()
        assert found[sample] == pytest.approx(np.log(total))


def test_a_gain_within_its_error_needs_no_further_cluster():
    noise = np.resize([1.0, -1.0], 100)
    assert fewest_needed({2: noise - 1, 3: noise - 0.05, 4: 0 * noise}) == 3


@pytest.mark.parametrize(("k", "n_views"), [(2, 1), (2, 2), (3, 1)])
def test_rings_are_counted(k, n_views):
    rng, classes = np.random.default_rng(k), np.arange(450 * k) % k
    points = (1 + classes) * np.exp(2j * np.pi * rng.random((n_views, len(classes))))
    views = [rng.normal(np.c_[each.real, each.imag], 0.07) for each in points]
    choice = imvc.choose_k(imvc.make(random_state=0), views)
    assert "one within another" in choice.reason
    assert ari(classes, choice.model.labels_) > 0.99
    assert ari(classes, choice.model.predict(views)) > 0.99
