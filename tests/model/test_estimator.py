import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info, threadpool_limits

import imvc

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


@pytest.fixture(params=["auto", "concat", "nemo"])
def model(request):
    if request.param not in {spec.name for spec in imvc.list_methods()}:
        pytest.skip("the plugin that stands for prediction by neighbours is not installed")
    return imvc.make(request.param, n_clusters=3, random_state=0)


def test_results_describe_every_sample_and_cluster_zero_is_largest(model):
    views, mask, truth = imvc.make_blobs((20, 50, 35))
    labels = model.fit_predict(views, mask=mask)
    assert imvc.score(truth, labels)["accuracy"] > 0.95
    assert list(np.bincount(labels)) == sorted(np.bincount(labels), reverse=True)
    assert len(model.embedding_) == len(model.sample_ids_) == 105
    assert 0 <= model.confidence_.min() <= model.confidence_.max() <= 1
    assert np.array_equal(model.mask_, mask)


def test_clone_is_unfitted_and_keeps_parameters(blobs):
    model = imvc.make("concat", 3, random_state=4, n_init=2).fit(blobs[0])
    copy = clone(model)
    assert not hasattr(copy, "labels_")
    assert {key: copy.get_params()[key] for key in ("n_init", "random_state")} == {
        "n_init": 2,
        "random_state": 4,
    }
    assert np.array_equal(copy.fit(blobs[0]).memberships_, model.memberships_)


def test_parameters_survive_a_round_trip(model):
    recipe = model.recipe()
    assert model.set_params(**model.get_params()).recipe() == recipe


def test_pickling_keeps_predictions(model, blobs):
    copy = pickle.loads(pickle.dumps(model.fit(blobs[0])))
    assert np.array_equal(copy.predict_proba(blobs[0]), model.predict_proba(blobs[0]))


def test_an_unfitted_model_says_so(model, blobs, tmp_path):
    with pytest.raises(NotFittedError):
        model.predict(blobs[0])
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model.imvc")


def test_fit_leaves_the_given_stage_objects_unfitted(blobs):
    stages = [imvc.stage(name) for name in ("mean-fill", "concatenate", "kmeans")]
    imvc.Pipeline(stages, n_clusters=3).fit(blobs[0])
    assert not hasattr(stages[0], "means_")


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_can_seed_a_model(generator, blobs):
    first, second = (imvc.make("concat", 5, random_state=generator(1)) for _ in range(2))
    assert np.array_equal(first.fit_predict(blobs[0]), second.fit_predict(blobs[0]))


def test_row_order_changes_nothing(model, rng):
    views, mask, _ = imvc.make_blobs(separation=3)
    order = rng.permutation(len(mask))
    labels = model.fit_predict(views, mask=mask)
    shuffled = clone(model).fit_predict([view[order] for view in views], mask=mask[order])
    assert np.array_equal(shuffled, labels[order])


def test_every_form_of_input_gives_one_result(model):
    views, mask, _ = imvc.make_blobs(separation=3)
    expected = model.fit_predict(views, mask=mask)
    gappy = [np.where(seen[:, None], v, np.nan) for v, seen in zip(views, mask.T, strict=True)]
    assert np.array_equal(model.fit_predict(gappy), expected)
    assert np.array_equal(model.fit_predict(dict(zip("xyz", gappy, strict=True))), expected)
    stored = [sparse.coo_matrix(view) for view in views]
    assert np.array_equal(model.fit_predict(stored, mask=mask), expected)


def test_fitting_several_counts_equals_fitting_each(model, blobs):
    for count, fitted in zip((2, 4), model.fit_each(blobs[0], (2, 4)), strict=True):
        alone = clone(model).set_params(n_clusters=count).fit(blobs[0])
        np.testing.assert_allclose(fitted.memberships_, alone.memberships_)


def test_predicts_from_any_subset_of_views_with_columns_in_any_order(model, frames):
    tables, _ = frames
    fitted = dict(zip(model.fit(tables).sample_ids_, model.labels_, strict=True))
    for names in ("b", "ca"):
        placed = model.assign({name: tables[name] for name in names})
        assert np.mean(placed.labels_ == [fitted[each] for each in placed.sample_ids_]) > 0.9
        reordered = {name: tables[name].iloc[:, ::-1].assign(extra=1.0) for name in names}
        np.testing.assert_allclose(model.predict_proba(reordered), placed.memberships_)
    assert len(model.labels_) == 90


def test_a_sample_is_placed_alike_alone_and_in_company(model, frames):
    table = frames[0]["b"]
    together = model.fit(frames[0]).predict_proba({"b": table})
    np.testing.assert_allclose(model.predict_proba({"b": table[:1]}), together[:1], atol=1e-3)


def test_predict_names_a_missing_column_and_an_unknown_view(frames):
    tables, _ = frames
    model = imvc.make("concat", 3).fit(tables)
    with pytest.raises(imvc.DataError, match=r"'a'.*a0"):
        model.predict({"a": tables["a"].drop(columns=["a0", "a1"])})
    with pytest.raises(imvc.DataError, match="other"):
        model.predict({"other": np.ones((2, 5))})


def test_isolated_empty_cells_keep_their_rows(model, rng):
    views, mask, truth = imvc.make_blobs()
    for view in views:
        view[rng.random(view.shape) < 0.05] = np.nan
    views[0][:, 0] = np.nan
    labels = model.fit_predict(views, mask=mask)
    assert np.array_equal(model.mask_, mask)
    assert imvc.score(truth, labels)["accuracy"] > 0.95
    assert np.mean(model.predict(views, mask=mask) == labels) > 0.95


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda a, b: [a, b[:, :1]], id="one column"),
        pytest.param(lambda a, b: [np.column_stack([a, np.full(len(a), 7.0)]), b], id="constant"),
        pytest.param(lambda a, b: [a], id="single view"),
    ],
)
def test_degenerate_views_work(model, change):
    views, _, truth = imvc.make_blobs(widths=(12, 20))
    assert imvc.score(truth, model.fit_predict(change(*views)))["accuracy"] > 0.9


def test_a_sparse_embedding_is_predicted_in_blocks(monkeypatch):
    class Unchanged(imvc.Fusion):
        def fit(self, views, context):
            return self.apply(views)

        def apply(self, views):
            return imvc.Consensus(embedding=views[0].values)

    monkeypatch.setattr("imvc.model.blocks.BLOCK_SAMPLES", 16)
    words = sparse.random_array((40, 200), density=0.05, rng=0)
    model = imvc.Pipeline([Unchanged(), "kmeans"], 2).fit([words])
    assert np.array_equal(model.transform([words]).toarray(), words.toarray())


def test_landmarks_score_the_samples_that_were_not_learned_from():
    views, mask, truth = imvc.make_blobs((200, 200, 200))
    model = imvc.make("concat", 3, random_state=0, landmarks=100).fit(views, mask=mask)
    assert imvc.score(truth, model.labels_)["accuracy"] > 0.95
    assert np.array_equal(model.labels_, model.predict(views, mask=mask))


@pytest.mark.parametrize("landmarks", [None, 100])
def test_blocks_threads_and_deferred_rows_change_nothing(monkeypatch, landmarks):
    views, mask, _ = imvc.make_blobs((200, 200, 200), separation=4)
    frames = {f"t{v}": pd.DataFrame(view).add_prefix(f"c{v}_") for v, view in enumerate(views)}
    model = imvc.make("concat", 3, random_state=0, landmarks=landmarks)
    plain = model.fit(frames, mask=mask).memberships_
    monkeypatch.setattr("imvc.model.blocks.BLOCK_SAMPLES", 16)
    monkeypatch.setattr("imvc.inputs.intake._DEFERRED_ABOVE", 16)
    with threadpool_limits(2):
        np.testing.assert_allclose(model.fit(frames, mask=mask).memberships_, plain)
        reordered = {name: frame.iloc[:, ::-1] for name, frame in frames.items()}
        np.testing.assert_allclose(model.predict_proba(reordered, mask=mask), plain, atol=1e-9)


def test_a_fit_gives_the_thread_pools_back(blobs):
    with threadpool_limits(2):
        before = threadpool_info()
        imvc.make("concat", 3, random_state=0).fit(blobs[0])
        assert threadpool_info() == before


@pytest.mark.parametrize("has_empty_cells", [False, True])
def test_changing_the_input_after_a_fit_changes_nothing_that_is_learned_later(has_empty_cells):
    views, _, _ = imvc.make_blobs(missing=0)
    views[0][3, 1] = np.nan if has_empty_cells else 0
    kept = [view.copy() for view in views]
    eager = imvc.make("concat", 3, random_state=0).fit(kept)
    expected = eager.confidence_
    model = imvc.make("concat", 3, random_state=0).fit(views)
    labels = model.labels_
    for view in views:
        view *= -50
    model = pickle.loads(pickle.dumps(model))
    assert np.array_equal(model.confidence_, expected)
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.assign(kept).confidence_, eager.assign(kept).confidence_)
