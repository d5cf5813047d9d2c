"""`partial_fit` of the two online methods."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.core.context import Context
from imvc.core.recipes import stage
from imvc.evaluation.scores import accuracy
from imvc.numerics.linalg import dense

online = pytest.mark.parametrize("name", ["omvc", "opimc"])


def stream(n=1500, separation=6.0):
    return imvc.make_blobs((n // 5,) * 5, separation=separation)


def feed(model, views, mask, start, stop, size):
    for first in range(start, stop, size):
        chunk = slice(first, first + size)
        model.partial_fit([values[chunk] for values in views], mask=mask[chunk])
        assert len(model.labels_) == len(model.sample_ids_) == len(model.mask_) == size
    return model


@online
def test_a_stream_is_about_as_accurate_as_a_batch_and_stops_growing(name):
    views, mask, truth = stream(3000)
    batch = accuracy(truth, imvc.make(name, 5, random_state=0).fit_predict(views, mask=mask))
    model = feed(imvc.make(name, 5, random_state=0), views, mask, 0, 600, 200)
    size = len(pickle.dumps(model))
    feed(model, views, mask, 600, 3000, 200)
    assert len(pickle.dumps(model)) < 1.01 * size
    assert accuracy(truth, model.predict(views, mask=mask)) > batch - 0.02


@online
@pytest.mark.parametrize("late", [200, 700])
def test_a_view_may_come_late_and_go_again(name, late):
    views, mask, truth = stream(separation=10.0)
    mask[:late, 0], mask[:late, 1], mask[1200:, 0], mask[1200:, 1:] = False, True, True, False
    model = feed(imvc.make(name, 5, random_state=0), views, mask, 0, late, 100)
    with pytest.raises(imvc.ImvcError, match="No chunk so far has had view 'view_0'"):
        model.predict(views)
    with pytest.raises(imvc.ImvcError, match="nothing links it"):
        model.partial_fit({"view_0": views[0]})
    feed(model, views, mask, late, 1200, 100).partial_fit({"view_0": views[0][1200:]})
    for position, values in enumerate(views):
        assert accuracy(truth, model.predict({f"view_{position}": values})) > 0.95
    assert np.mean(model.predict({"view_0": views[0]}) == model.predict(views)) > 0.95


@online
def test_a_stray_sample_with_only_a_new_view_does_not_stop_a_stream(name):
    views, mask, truth = stream(600, separation=12.0)
    mask[:300, 0], mask[:300, 1] = False, True
    mask[150] = True, False, False
    model = feed(imvc.make(name, 5, random_state=0), views, mask, 0, 600, 100)
    assert accuracy(truth, model.predict(views, mask=mask)) > 0.95
    imvc.make(name, 5).partial_fit([values[145:155] for values in views], mask=mask[145:155])


@online
def test_clusters_keep_their_numbers_through_the_warm_up(name):
    views, mask, _ = stream(separation=12.0)
    model = feed(imvc.make(name, 5, random_state=0), views, mask, 0, 100, 100)
    first = model.assign(views, mask=mask)
    feed(model, views, mask, 100, 500, 100)
    last = model.assign(views, mask=mask)
    assert np.mean(first.labels_ == last.labels_) > 0.97
    assert np.array_equal(model.labels_, last.labels_[400:500])
    assert last.confidence_.mean() == pytest.approx(first.confidence_.mean(), abs=0.1)


@online
@pytest.mark.parametrize("pause", [200, 600])
def test_a_saved_stream_goes_on_as_if_never_stopped(name, pause, tmp_path):
    views, mask, _ = stream()
    mask[:300, 0], mask[:300, 1] = False, True
    model = feed(imvc.make(name, 5, random_state=0), views, mask, 0, pause, 200)
    model.save(tmp_path / "model.imvc")
    resumed = feed(imvc.load(tmp_path / "model.imvc"), views, mask, pause, 800, 200)
    assert np.allclose(resumed.memberships_, feed(model, views, mask, pause, 800, 200).memberships_)


@online
def test_single_samples_can_follow_a_batch_fit(name):
    views, mask, truth = stream(100, separation=12.0)
    model = imvc.make(name, 5, random_state=0).fit([v[:90] for v in views], mask=mask[:90])
    feed(model, views, mask, 90, 100, 1)
    assert model.n_samples_seen_ == 100
    assert accuracy(truth, model.predict(views, mask=mask)) > 0.95


@pytest.mark.parametrize("form", ["wide", "narrow", "counts"])
def test_streamed_scaling_equals_the_batch_one(form, rng):
    values = rng.normal(5, 2, size=(90, 4 if form == "narrow" else 20))
    values[:, 0], values[:40, 1] = 0.1, 3.0
    views = imvc.as_views([sparse.csr_array(values * (values > 7)) if form == "counts" else values])
    scaler = stage("normalize")
    scaler.fit(views.take(np.arange(7)), Context(2))
    for chunk in np.split(np.arange(7, 90), [1, 30]):
        scaler.partial_fit(views.take(chunk), Context(2))
    expected = stage("normalize").fit(views, Context(2))[0].values
    assert np.allclose(dense(scaler.apply(views)[0].values), dense(expected))
