import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.model.equal_rows import distinct_rows

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def repeated(n_distinct, n_samples, seed=0):
    """Return a dense and a sparse view, a mask, and which of the distinct rows each sample is."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(np.arange(n_samples) % n_distinct)
    words = sparse.random_array((n_distinct, 300), density=0.05, rng=rng, format="csr")
    mask = np.c_[np.ones(n_distinct, bool), np.arange(n_distinct) % 3 > 0]
    return [rng.normal(size=(n_distinct, 13))[kinds], words[kinds]], mask[kinds], kinds


@pytest.mark.parametrize("landmarks", [None, 60])
@pytest.mark.parametrize("method", ["auto", "concat", "amgl", "mkkm-ik", "daimc", "opimc"])
def test_equal_rows_get_equal_results(method, landmarks):
    views, mask, kinds = repeated(12, 130)
    model = imvc.make(method, 5, random_state=0, landmarks=landmarks).fit(views, mask=mask)
    twins = np.unique(kinds, return_index=True)[1][kinds]
    for placed in (model, model.assign(views, mask=mask)):
        for result in (placed.labels_, placed.memberships_, placed.confidence_):
            assert np.array_equal(result, result[twins])
        np.testing.assert_allclose(placed.memberships_.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("landmarks", [None, 40])
def test_fewer_distinct_rows_than_clusters_is_an_error(landmarks):
    views, mask, _ = repeated(5, 100)
    with pytest.raises(imvc.DataError, match=r"8 clusters.*only 5 distinct rows"):
        imvc.make("concat", 8, landmarks=landmarks).fit(views, mask=mask)


def test_the_choice_of_k_stops_at_the_distinct_rows():
    views, mask, _ = repeated(5, 100)
    assert imvc.choose_k(imvc.make("concat"), views, mask=mask).table.index.max() == 5


def test_rare_rows_join_landmarks_that_are_too_alike():
    values = np.zeros((5000, 2))
    values[[7, 4000]] = np.eye(2)
    labels = imvc.make("concat", 3, random_state=0, landmarks=12).fit_predict([values])
    assert list(np.bincount(labels)) == [4998, 1, 1]


def test_rows_differ_by_any_value_or_by_their_views():
    first = np.array([[1e30, 1], [1e30, 2], [1e30, 1], [1e30, 1], [0.0, 3], [-0.0, 3]])
    mask = np.c_[np.ones(6, bool), np.arange(6) != 3]
    assert list(distinct_rows(imvc.as_views([first, np.zeros((6, 1))], mask))) == [0, 1, 3, 4]


def test_an_empty_cluster_is_pointed_out(blobs):
    class Lump(imvc.Fusion):
        gives = imvc.Kind.MEMBERSHIPS

        def fit(self, views, context):
            return imvc.Consensus(memberships=np.eye(3)[np.arange(views.n_samples) % 2])

    with pytest.warns(imvc.ImvcWarning, match="Only 2 of the 3 clusters"):
        imvc.Pipeline([Lump(), "argmax"], 3).fit(blobs[0])
