"""A named batch goes wherever the samples go."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.inputs.table import Table

MADE = runpy.run_path(Path(__file__).parents[1] / "plugins/common/batch_situations.py")
blobs = MADE["blobs"]

pytestmark = pytest.mark.filterwarnings("ignore:.*does not resemble")


@pytest.fixture
def batched(rng):
    """Three types in three shifted batches: (Views with no batch, classes, batch)."""
    views, classes, batch = blobs(rng, [[40, 30, 20]] * 3)
    return imvc.as_views(views), classes, batch


def test_the_batch_follows_its_samples(batched):
    views, _, batch = batched
    named, rows = imvc.as_views(views, batch=batch), np.array([7, 2, 5])
    assert list(named.take(rows).batch) == list(batch[rows].astype(str))
    assert list(named.between(3, 9).batch) == list(batch[3:9].astype(str))
    assert named.hide(named.mask).batch is named.batch
    assert np.array_equal(named.batches["1"], np.flatnonzero(batch == 1))


def test_a_batch_with_ids_is_joined_by_them(frames):
    tables, classes = frames
    shuffled = classes.sample(frac=1, random_state=0)
    for batch in (shuffled, shuffled.to_dict(), shuffled.astype("category").to_frame()):
        views = imvc.as_views(tables, batch=batch)
        assert list(views.batch) == list(classes[views.sample_ids].astype(str))


def test_arrays_take_a_series_by_position(rng):
    shuffled = pd.Series(list("aabbb"), [4, 3, 2, 1, 0])
    assert list(imvc.as_views([rng.random((5, 2))], batch=shuffled).batch) == list("aabbb")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda batch: batch[1:], "have no batch: 's0'"),
        (lambda batch: batch.where(batch.index != "s3"), "have no batch: 's3'"),
        (lambda batch: batch.to_numpy()[1:], "one entry for each of the 90"),
        (lambda batch: pd.concat([batch, batch[:1] + 1]), "several batches: 's0'"),
        (lambda batch: batch + np.linspace(0, 1, 90), "IDs or a measurement"),
        (lambda batch: "site", "column of obs"),
    ],
)
def test_a_bad_batch_is_refused(frames, change, message):
    with pytest.raises(imvc.DataError, match=message):
        imvc.as_views(frames[0], batch=change(frames[1]))


@pytest.mark.parametrize("method", ["auto", "concat", "pic", "mkkm-ik", "multinmf"])
def test_any_method_removes_batches(batched, method):
    views, classes, batch = batched
    model = imvc.make(method, 3, random_state=0)
    assert ari(classes, model.fit_predict(views)) < 0.3
    assert ari(classes, model.fit_predict(views, batch=batch)) > 0.75


def test_only_the_correction_sees_the_batch(batched):
    class Spy(imvc.Representation):
        def fit(self, views, context):
            self.seen_ = views.batch
            return views

    stages = ["normalize", Spy(), "mean-fill", "concatenate", "kmeans"]
    model = imvc.Pipeline(stages, 3).fit(batched[0], batch=batched[2])
    assert model.stages_[1].name == "correct-batches"
    assert model.stages_[2].seen_ is None


def test_a_saved_model_takes_a_new_batch(batched, tmp_path):
    views, classes, batch = batched
    old, new = np.flatnonzero(batch < 2), np.flatnonzero(batch == 2)
    model = imvc.make("auto", 3, random_state=0).fit(views.take(old), batch=batch[old])
    model.save(tmp_path / "model.imvc", keep_samples=True)
    loaded = imvc.load(tmp_path / "model.imvc")
    assert np.array_equal(loaded.batch_, model.batch_)
    placed = loaded.assign(views.take(new), batch=batch[new])
    assert ari(classes[np.r_[old, new]], np.r_[model.labels_, placed.labels_]) > 0.9
    assert placed.confidence_.mean() > 0.8
    assert np.array_equal(placed.labels_, model.predict(views.take(new), batch=batch[new]))
    # Meeting a batch leaves the model as it was, so the name is free for another.
    again = model.predict(views.take(old), batch=np.where(batch[old], 2, 0))
    assert ari(again, model.labels_) > 0.9
    refitted, fresh = (m.fit_predict(views) for m in (loaded, imvc.make("auto", 3, random_state=0)))
    assert np.array_equal(refitted, fresh)


def test_predict_names_batches_just_when_the_fit_did(batched):
    views, _, batch = batched
    model = imvc.make("concat", 3)
    with pytest.raises(imvc.DataError, match="name each sample's batch"):
        model.fit(views, batch=batch).predict(views)
    with pytest.raises(imvc.DataError, match="fitted without batches"):
        model.fit(views).predict(views, batch=batch)


def test_blocks_beyond_the_landmarks_are_corrected(rng):
    views, classes, batch = blobs(rng, [[1_500] * 3, [1_200] * 3, [25] * 3])
    model = imvc.make("auto", 3, random_state=0, landmarks=300).fit(views, batch=batch)
    for each in range(3):
        chosen = (batch == each) | (np.arange(len(batch)) < 75)
        assert ari(classes[chosen], model.labels_[chosen]) > 0.9
    assert np.array_equal(model.predict(views, batch=batch), model.labels_)


def test_equal_rows_of_two_batches_may_differ(rng):
    values = 10.0 * np.repeat([0, 1, 2, 1, 2, 3], 20)[:, None] + np.tile(
        rng.normal(size=(20, 3)), (6, 1)
    )
    labels = imvc.make("concat", 3, random_state=0).fit_predict(values, batch=np.arange(120) // 60)
    assert labels[20] != labels[60]


def test_evidence_uses_the_batches_of_the_fit(batched):
    views, classes, batch = batched
    choice = imvc.choose_k(imvc.make(random_state=0), views, range(2, 6), batch=batch)
    assert ari(classes, choice.model.labels_) > 0.9
    assert imvc.stability(choice.model, views, runs=2).overall > 0.85
    analysis = imvc.analyze(choice.model, views)
    assert min(each.ari for each in analysis.basis.omissions) > 0.7
    assert "came in 3 batches" in imvc.describe_methods(analysis)
    assert "between the 3 batches were removed" in imvc.render_report(
        choice.model, views, refits=False
    )


def test_what_cannot_be_corrected_is_refused(batched):
    views, _, batch = batched
    with pytest.raises(imvc.DataError, match="stream"):
        imvc.make("opimc", 3).partial_fit(imvc.as_views(views, batch=batch))
    kernel = Table("k", np.eye(len(batch)) + 1, kind=imvc.Kind.KERNELS)
    with pytest.raises(imvc.DataError, match="precomputed"):
        imvc.make("mkkm-ik", 3).fit([kernel], batch=batch)


@pytest.mark.parametrize("kind", ["blobs", "counts"])
def test_batches_are_no_cluster_structure(rng, kind):
    views, _, batch = MADE[kind](rng, [[120]] * 3)
    assert imvc.find_structure(views, random_state=0).has_structure
    assert imvc.find_structure(views, batch=batch, random_state=0).is_absent
    views, _, batch = MADE[kind](rng, [[60, 60]] * 3)
    assert imvc.find_structure(views, batch=batch, random_state=0).has_structure


def test_small_batches_leave_the_structure_untested(rng):
    views, _, batch = blobs(rng, [[20]] * 3)
    assert imvc.find_structure(views, batch=batch, random_state=0).verdict == "untested"
