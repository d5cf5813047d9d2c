"""The whole methods, on raw data of awkward shapes."""

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.evaluation.scores import accuracy

METHODS = [spec.name for spec in imvc.list_methods() if spec.family == "factorization"]

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def fit(name, views, k, mask=None, **params):
    model = imvc.make(name, k, random_state=0, **params).fit(views, mask=mask)
    assert np.isfinite(model.embedding_).all() and np.isfinite(model.confidence_).all()
    return model


@pytest.mark.parametrize("name", METHODS)
def test_clusters_survive_awkward_views_beside_good_ones(name, rng):
    views, mask, truth = imvc.make_blobs((25,) * 4, (20, 20, 2, 1, 5, 5, 5, 5), separation=14.0)
    words = rng.random((100, 200)) < 0.2 * (np.arange(200) % 4 == truth[:, None])
    views[1] = sparse.csr_array(words * 1.0)
    views[4], views[5] = np.zeros((100, 5)), np.full((100, 5), 7.0)
    mask[:, 0], mask[2:, 6], mask[1:, 7], mask[0] = True, False, False, True
    assert accuracy(truth, fit(name, views, 4, mask).labels_) >= 0.9


@pytest.mark.parametrize("name", METHODS)
def test_degenerate_data_gives_a_result(name, rng):
    values = rng.normal(size=(12, 4))
    for views, k in [
        ([values], 1),
        ([values, values[:, :1]], 12),
        ([np.repeat(values[:2], 6, axis=0)], 2),
        ([np.zeros((12, 3))], 1),
        ([values[:1]], 1),
    ]:
        assert fit(name, views, k, max_iter=4).labels_.shape == (len(views[0]),)


@pytest.mark.parametrize("name", METHODS)
def test_scaling_can_be_swapped(name, blobs):
    views, truth = blobs
    assert accuracy(truth, fit(name, views, 3, scaling="standardize").labels_) >= 0.9


@pytest.mark.parametrize(
    "method", [spec.name for spec in imvc.list_methods(family="factorization")]
)
def test_each_start_is_used(method):
    views, mask, _ = imvc.make_blobs((20, 20, 20), separation=3)

    def first_objective(init):
        model = imvc.make(method, 3, random_state=0, init=init, max_iter=1).fit(views, mask=mask)
        return model.history_[method]["objective"][0]

    assert first_objective("shared") not in (first_objective("random"), first_objective("paper"))


def test_the_baseline_is_where_opimc_starts():
    views, mask, _ = imvc.make_blobs((20, 20, 20), separation=3)
    scaled = imvc.stage("normalize").fit(imvc.as_views(views, mask), imvc.Context(3))
    members = imvc.stage("shared-start").fit(scaled, imvc.Context(3)).memberships
    solver = imvc.stage("opimc", max_iter=1, chunk_size=60, ridge=0)
    solver.fit(scaled, imvc.Context(3))
    own = members[scaled[0].rows]
    assert np.allclose(solver.bases_[0], (own / own.sum(axis=0)).T @ scaled[0].values)


@pytest.mark.parametrize("method", ["opimc", "omvc"])
def test_by_default_small_data_has_chunks_that_a_second_pass_revisits(method):
    # Overlapping clusters, which one pass does not settle.
    views, mask, _ = imvc.make_blobs((300, 300, 300), separation=1)
    once, twice, whole = (
        imvc.make(method, 3, random_state=0, **params).fit(views, mask=mask).stages_[-2].bases_[0]
        for params in ({}, {"n_passes": 2}, {"chunk_size": 900})
    )
    assert not np.allclose(once, twice)
    assert not np.allclose(once, whole)


def test_opimc_keeps_its_clusters_on_unit_rows_that_share_a_direction():
    views, mask, truth = imvc.make_blobs([9] * 10, (30, 30))
    model = imvc.make("opimc", 10, random_state=0, scaling="unit-rows")
    labels = model.fit_predict([view + 3 for view in views], mask=mask)
    assert len(set(labels)) == 10
    assert imvc.score(truth, labels)["accuracy"] > 0.7
