import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.numerics.linalg import dense, unit_rows


def fill(arrays, mask, **params):
    views = imvc.as_views(arrays, mask)
    return [dense(v.values) for v in imvc.stage("code-fill", **params).fit(views, imvc.Context(2))]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_row_comes_from_the_best_donor_in_the_shared_views(rng, store):
    arrays = [rng.normal(size=(60, width)) for width in (3, 5, 4)]
    mask = imvc.make_blobs((30, 30))[1]
    filled = fill([store(arrays[0]), store(arrays[1]), arrays[2]], mask, n_neighbors=1)
    cosines = np.array([unit_rows(each) @ unit_rows(each).T for each in arrays])
    for sample, view in np.ndindex(mask.shape):
        donor = sample
        if not mask[sample, view]:
            shared = mask & mask[sample]
            scores = (cosines[:, sample].T * shared).sum(axis=1) / shared.sum(axis=1).clip(1)
            donor = np.where(mask[:, view] & shared.any(axis=1), scores, -2).argmax()
        np.testing.assert_allclose(filled[view][sample], arrays[view][donor])


def test_views_that_never_meet_are_filled_through_a_third():
    labels = np.arange(12) % 2
    mask = np.repeat([[1, 0, 0], [1, 1, 0], [0, 1, 1]], 4, axis=0)
    filled = fill([np.eye(2)[labels]] * 3, mask, n_neighbors=2)
    np.testing.assert_allclose(filled, [np.eye(2)[labels]] * 3)


def test_a_view_with_no_donor_gets_its_mean():
    filled = fill([np.array([[1.0], [3], [0]]), np.ones((3, 1))], [[1, 0], [1, 0], [0, 1]])
    assert filled[0].tolist() == [[1], [3], [2]]


def test_few_donors_are_enough(blobs):
    views, truth = blobs
    stages = ["pca", {"code-fill": {"max_donors": 20}}, "concatenate", "kmeans"]
    model = imvc.Pipeline(stages, 3, random_state=0).fit(views)
    assert imvc.score(truth, model.labels_)["accuracy"] > 0.95
    assert all(len(donors) == 20 for donors in model.stages_[1].donors_)
