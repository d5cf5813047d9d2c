"""The kernel methods, and the classic ones built on kernels, as users call them."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import imvc
from imvc.evaluation.scores import accuracy

FAMILY = [method.name for method in imvc.list_methods() if method.family == "kernel"]
METHODS = [*FAMILY, "cotrain", "coreg-pairwise", "coreg-centroid", "mvkkm", "cca", "kcca"]

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning", "error::RuntimeWarning")


def data(sizes=(20, 20, 20), widths=(12, 20, 16)):
    views, mask, truth = imvc.make_blobs(sizes, widths, separation=12)
    mask[:, 0] = True
    return views, mask, truth


def labels(method, views, mask=None, k=3):
    model = imvc.make(method, k, random_state=0).fit(views, mask=mask)
    assert np.isfinite(model.embedding_).all()
    assert np.allclose(model.memberships_.sum(axis=1), 1)
    return model.labels_


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("flaw", ["constant", "zero", "two samples", "duplicates", "one view"])
def test_a_flawed_view_does_not_hide_the_clusters(method, flaw):
    views, mask, truth = data()
    if flaw in ("constant", "zero"):
        views[2] = np.full((60, 4), 0.1 * (flaw == "constant"))
    elif flaw == "two samples":
        mask[:, 2] = np.arange(60) < 2
    elif flaw == "duplicates":
        views = [view[np.unique(truth, return_index=True)[1]][truth] for view in views]
    else:
        views, mask = views[:1], mask[:, :1]
    assert accuracy(truth, labels(method, views, mask)) >= 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [1, 3, 12])
def test_twelve_samples_and_a_one_column_view(method, k):
    views, mask, _ = data((4, 4, 4), (5, 1, 2))
    assert len(labels(method, views, mask, k)) == 12


@pytest.mark.parametrize("method", METHODS)
def test_data_without_any_variation(method):
    views = [np.ones((12, 3)), np.zeros((12, 2)), np.ones((12, 2))]
    views[1][:4] = views[2][8:] = np.nan
    assert len(labels(method, views)) == 12


@pytest.mark.parametrize("method", FAMILY)
def test_precomputed_views_beside_features(method):
    views, mask, truth = data()
    tables = [
        imvc.Table("kernel", sparse.csr_array(views[0] @ views[0].T), kind=imvc.Kind.KERNELS),
        imvc.Table("distances", cdist(views[1], views[1]), kind=imvc.Kind.DISTANCES),
        views[2],
    ]
    assert accuracy(truth, labels(method, tables, mask)) >= 0.9


@pytest.mark.parametrize("method", METHODS)
def test_views_large_enough_to_be_factored(method):
    views, mask, truth = data((260, 260, 260), (12, 20))
    assert accuracy(truth, labels(method, views, mask)) >= 0.95


def test_a_recipe_of_the_separate_stages(blobs):
    stages = ["standardize", "gaussian-kernel", "collective-kernel-completion"]
    model = imvc.Pipeline([*stages, {"kcca": {"regularization": 0.1}}, "kmeans"], 3, random_state=0)
    assert accuracy(blobs[1], model.fit_predict(blobs[0])) >= 0.9
