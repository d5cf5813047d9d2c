"""One dominant cluster that varies along a factor is not cut in two."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.plugins.auto import starts


def test_the_start_from_valleys_keeps_a_stretched_cluster_whole(rng):
    truth = rng.permutation(np.repeat(np.arange(3), [700, 50, 40]))
    cloud = 3 * rng.normal(size=(790, 2)) @ rng.normal(size=(2, 12)) + rng.normal(size=(790, 12))
    assert starts.by_valleys(cloud, 2) is None
    assert ari(truth, starts.by_valleys(cloud + 9 * rng.normal(size=(3, 12))[truth], 3)) > 0.98


def test_the_t_cells_of_a_blood_sample_stay_together(data_dir):
    folder = data_dir / "studies" / "asap-batches"
    views, cells = imvc.read(folder / "protein.csv"), pd.read_csv(folder / "cells.csv", index_col=0)
    model = imvc.make("auto", 4, random_state=0).fit(views, batch=cells["batch"])
    assert ari(cells["coarse_cluster"][model.sample_ids_], model.labels_) > 0.7


@pytest.mark.parametrize(("depth", "is_levelled"), [(3.0, False), (-3.0, True)])
def test_only_shallow_counts_are_levelled_as_scores(depth, is_levelled):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(0, 1.5, 400) * rng.lognormal(depth, 0.5, (200, 1)))
    scores, whitening = imvc.make("auto", 2, random_state=0).fit([counts]).stages_[:2]
    paddings = scores.encoders_[0]["normalization"]["padding"], whitening.maps_[0]["padding"]
    assert [each is not None for each in paddings] == [is_levelled] * 2
