from importlib.metadata import entry_points

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import imvc
from imvc.testing import check_method


def fit(name, views, **params):
    return imvc.stage(name, **params).fit(views, imvc.Context(3))


def graphs(missing):
    arrays, mask, _ = imvc.make_blobs((100, 100, 100), separation=3, missing=missing)
    return fit("scaled-exponential", imvc.as_views(arrays, mask), n_neighbors=5)


def top_rows(graph, k):
    kept = np.where(graph >= np.sort(graph)[:, [-k]], graph, 0)
    return kept / kept.sum(axis=1, keepdims=True)


def test_found_through_its_entry_point():
    assert entry_points(group="imvc")["omics"].dist.name == "imvc-omics"
    assert {m.name for m in imvc.list_methods() if m.family == "omics"} >= {"nemo", "snf"}


@pytest.mark.parametrize("name", ["nemo", "snf"])
def test_meets_the_contract(name):
    check_method(name)


def test_similarity_is_proportional_to_its_formula():
    points = np.random.default_rng(0).normal(size=(300, 4))
    squared = cdist(points, points, "sqeuclidean")
    local = np.sort(squared)[:, 1:8].mean(axis=1)
    scale = 0.5 * (local + local[:, None] + squared) / 3
    expected = np.exp(-(squared**2) / (2 * scale**2)) / scale
    found = fit("scaled-exponential", imvc.as_views([points]), n_neighbors=7)[0].values
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-6)


def test_nemo_averages_over_shared_views_and_fills_the_rest():
    views = graphs(missing=0.5)
    total = np.zeros((300, 300))
    for view in views:
        rows = top_rows(view.values, 6)
        total[np.ix_(view.rows, view.rows)] += rows + rows.T
    shared = views.mask.astype(int) @ views.mask.T
    assert (shared == 0).any()
    expected = total / np.maximum(shared, 1)
    expected[shared == 0] = expected[(shared > 0) & ~np.eye(300, dtype=bool)].mean()
    np.testing.assert_allclose(fit("nemo", views, n_neighbors=6).affinity, expected)


def test_snf_follows_the_plain_recurrence_in_any_view_order():
    def normalize(graph):
        rest = graph - np.diag(np.diag(graph))
        rows = rest / (2 * rest.sum(axis=1, keepdims=True)) + np.eye(300) / 2
        return (rows + rows.T) / 2

    views = graphs(missing=0)
    states = [normalize(view.values) for view in views]
    local = [top_rows(state, 6) for state in states]
    for _ in range(4):
        others = [(sum(states) - state) / 2 for state in states]
        states = [normalize(s @ p @ s.T) for s, p in zip(local, others, strict=True)]
    for ordered in (views, views.with_views(views.views[::-1])):
        found = fit("snf", ordered, n_neighbors=6, n_rounds=4).affinity
        np.testing.assert_allclose(found, normalize(sum(states) / 3), rtol=1e-4)


def test_snf_asks_for_a_completion():
    with pytest.raises(imvc.ImvcError, match="needs complete views"):
        imvc.Pipeline(["scaled-exponential", "snf", "spectral"])


@pytest.mark.parametrize("name", ["nemo", "snf"])
def test_duplicates_a_constant_view_and_a_lone_row(name):
    arrays, mask, truth = imvc.make_blobs((20, 20), (8, 8), missing=0.1)
    arrays[0][truth == 0] = arrays[0][truth == 0][0]
    views = [*arrays, np.ones((40, 2)), np.ones((40, 3))]
    mask = np.column_stack([mask, np.ones(40, bool), np.arange(40) == 0])
    labels = imvc.make(name, 2, random_state=0).fit_predict(views, mask=mask)
    assert imvc.score(truth, labels)["accuracy"] >= 0.9


@pytest.mark.parametrize("method", ["nemo", "snf", "integrao"])
def test_n_neighbors_reaches_every_stage_that_sizes_a_neighbourhood(method):
    if method == "integrao":
        pytest.importorskip("torch")

    def sizes(**params):
        stages = imvc.make(method, **params).build_stages()[-4:-1]
        return [s.n_neighbors for s in stages if s.name in ("scaled-exponential", method)]

    assert sizes(n_neighbors=7) == [7, 7]
    assert sizes(n_neighbors=7, scaled_exponential__n_neighbors=4) == [4, 7]
