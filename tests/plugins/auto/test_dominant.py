"""One dominant cluster that varies along a factor is not cut in two."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.plugins.auto import starts


def stretched(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(3), [700, 50, 40])
    factors, views = rng.normal(size=(len(truth), 2)), []
    for _ in range(2):
        noise = factors @ rng.normal(size=(2, 8)) + rng.normal(size=(len(truth), 8))
        views.append(2.5 * rng.normal(size=(3, 8))[truth] + noise)
    return views, truth


def test_the_start_from_valleys_finds_small_clusters_that_the_others_miss(monkeypatch):
    def scores():
        cases = map(stretched, range(8))
        return [ari(y, imvc.make("auto", 3, random_state=0).fit_predict(x)) for x, y in cases]

    found = scores()
    monkeypatch.setattr(starts, "by_valleys", lambda *_: None)
    assert np.median(found) > 0.95 and np.mean(found) > np.mean(scores())


@pytest.mark.parametrize(("depth", "is_levelled"), [(3.0, False), (-3.0, True)])
def test_only_shallow_counts_are_levelled_as_scores(depth, is_levelled):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(0, 1.5, 400) * rng.lognormal(depth, 0.5, (200, 1)))
    scores, whitening = imvc.make("auto", 2, random_state=0).fit([counts]).stages_[:2]
    paddings = scores.encoders_[0]["normalization"]["padding"], whitening.maps_[0]["padding"]
    assert [each is not None for each in paddings] == [is_levelled] * 2
