from unittest.mock import patch

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.numerics.neighbors import nearest_neighbors


@pytest.fixture(scope="module")
def mosaic():
    """The second view hardly tells two of the three clusters apart, so filling it shrinks them."""
    rng = np.random.default_rng(0)
    classes, pattern = rng.integers(3, size=(2, 900))
    centres = [rng.normal(size=(3, 20)), rng.normal(size=(3, 12)) * [[1], [0.35], [0.35]]]
    views = [each[classes] + rng.normal(size=(900, each.shape[1])) for each in centres]
    data = imvc.as_views(views, np.c_[pattern != 1, pattern != 2])
    return data, classes, pattern, imvc.make("auto", 3, random_state=0).fit(data)


def share_alike(embedding, kinds):
    return np.mean(kinds[nearest_neighbors(embedding, 15)[0]] == kinds[:, None])


def test_neighbours_share_a_cluster_and_not_a_missing_pattern(mosaic):
    data, classes, pattern, model = mosaic
    for embedding in (model.embedding_, model.transform(data)):
        assert share_alike(embedding, pattern) < 0.42
        assert share_alike(embedding, classes) > 0.8


def test_labels_and_confidence_do_not_depend_on_it(mosaic):
    data, _, pattern, model = mosaic
    with patch("imvc.plugins.auto.refinement.learn_mixing", lambda *_: []):
        plain = imvc.make("auto", 3, random_state=0).fit(data)
    assert share_alike(plain.embedding_, pattern) > 0.5
    assert np.array_equal(plain.memberships_, model.memberships_)
    assert np.array_equal(plain.confidence_, model.confidence_)


@pytest.mark.filterwarnings("ignore:The clusters follow the pattern")
def test_a_pattern_keeps_its_own_mix_of_clusters():
    views, _, classes = imvc.make_blobs((200, 200, 200))
    mask = np.ones((600, 3), dtype=bool)
    mask[np.flatnonzero(classes == 1)[:150], 0] = False
    embedding = imvc.make("auto", 3, random_state=0).fit_transform(views, mask=mask)
    assert ari(classes, classes[nearest_neighbors(embedding, 1)[0][:, 0]]) > 0.97
