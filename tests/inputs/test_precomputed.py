"""Models whose views are partly precomputed."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import imvc


def mixed_views(kind):
    (first, second, _), _, truth = imvc.make_blobs((30, 30, 30), separation=12, missing=0)
    distances = cdist(first, first)
    matrix = distances if kind == "distances" else np.exp(-((distances / distances.mean()) ** 2))
    return {"a": imvc.Table("a", matrix, kind=imvc.Kind(kind)), "b": second}, truth


@pytest.mark.parametrize("method", ["auto", "ee-imvc", "pic"])
@pytest.mark.parametrize("kind", ["kernels", "distances"])
def test_the_feature_views_place_new_samples(method, kind, tmp_path):
    views, truth = mixed_views(kind)
    imvc.make(method, 3, random_state=0).fit(views).save(tmp_path / "model.imvc")
    labels = imvc.load(tmp_path / "model.imvc").predict({"b": views["b"]})
    assert imvc.score(truth, labels)["accuracy"] > 0.95


@pytest.mark.parametrize("kind", ["kernels", "distances"])
def test_the_number_of_clusters_is_chosen(kind):
    views, _ = mixed_views(kind)
    choice = imvc.choose_k(imvc.make(random_state=0), views, range(2, 6))
    assert (choice.n_clusters, choice.has_structure) == (3, True)
