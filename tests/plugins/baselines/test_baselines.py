import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.evaluation.oracles import labels_by_view
from imvc.evaluation.scores import accuracy

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def test_concat_is_kmeans_on_the_mean_filled_views():
    views, mask, _ = imvc.make_blobs(separation=4)
    model = imvc.make("concat", 3, random_state=0, scaling="unit-rows").fit(views, mask=mask)
    rows = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in views]
    filled = np.hstack(
        [np.where(m[:, None], x, x[m].mean(0)) for x, m in zip(rows, mask.T, strict=True)]
    )
    assert np.allclose(model.embedding_, filled)
    centres = np.array([filled[model.labels_ == c].mean(axis=0) for c in range(3)])
    assert (((filled[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == model.labels_).all()


@pytest.mark.parametrize("method", ["concat", "bsv"])
def test_a_sparse_view_is_never_made_dense(method, rng):
    n, width = 3000, 10_000
    words = sparse.random_array((n, width), density=0.002, rng=rng, format="csr")
    mask = imvc.simulate_missing((n, 2), 0.3)
    tracemalloc.start()
    try:
        model = imvc.make(method, 3, random_state=0).fit([words, rng.random((n, 4))], mask=mask)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * width / 4
    assert isinstance(model.embedding_, np.ndarray)
    assert model.embedding_.shape[1] <= 104


def test_concatenate_reduces_very_wide_views_and_keeps_their_distances(rng):
    wide = sparse.random_array((40, 5000), density=0.01, rng=rng, format="csr")
    model = imvc.Pipeline(["zero-fill", "concatenate", "kmeans"], 2).fit([wide])
    centred = wide.toarray() - wide.mean(axis=0)
    assert model.embedding_.shape[1] < 40
    assert np.allclose(model.embedding_ @ model.embedding_.T, centred @ centred.T)
    assert np.allclose(model.transform([wide]), model.embedding_)


def test_bsv_picks_the_clear_view_without_labels_and_exposes_every_view(rng):
    views, mask, truth = imvc.make_blobs(widths=(12, 12, 12))
    views[0], views[2] = rng.normal(size=(2, 150, 12))
    model = imvc.make("bsv", 3, random_state=0).fit(views, mask=mask)
    assert list(model.view_weights_) == [0, 1, 0]
    singles = labels_by_view(model, views, mask=mask)
    assert max(singles, key=lambda name: accuracy(truth, singles[name])) == "view_1"
    assert (singles["view_1"] == model.labels_).all()
    singles = labels_by_view(
        model.set_params(absent="mean").fit(views, mask=mask), views, mask=mask
    )
    for labels, observed in zip(singles.values(), mask.T, strict=True):
        assert len(set(labels[~observed])) == 1


def test_bsv_as_published_uses_the_named_view_alone(blobs):
    views, _ = blobs
    model = imvc.make("bsv", 3, random_state=0, view="view_2", absent="mean").fit(views)
    assert (model.labels_ == labels_by_view(model, views)["view_2"]).all()
    with pytest.raises(imvc.ImvcError, match="no view 'rna'"):
        imvc.make("bsv", 3, view="rna").fit(views)


def test_bsv_reaches_views_that_share_no_sample_with_the_chosen_one():
    views, _, truth = imvc.make_blobs()
    thirds = np.arange(150) // 50
    mask = np.c_[thirds == 0, np.arange(150) < 125, thirds == 2]
    model = imvc.make("bsv", 3, random_state=0, view=0).fit(views, mask=mask)
    assert accuracy(truth, model.labels_) > 0.95
