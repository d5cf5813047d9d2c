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
