"""What users see of the graph family and of the classic methods that share its stages."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import imvc
from imvc.core.errors import ImvcWarning, TooLargeError
from imvc.core.kinds import Kind
from imvc.evaluation.scores import accuracy

FROM_GRAPHS = ["scimc", "pic", "cgl-imc", "srlc", "mmsc", "amgl", "swmc"]
FROM_FEATURES = ["imsc-agl", "awgf-imsc", "mlan", "pairwise-ssc", "mvsc"]
QUICK = {name: {"max_iter": 5} for name in ("imsc-agl", "awgf-imsc", "srlc", "mvsc")}


def awkward_inputs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 40, 12))
    nobody = np.full((40, 12), np.nan)
    islands = np.repeat(100 * np.eye(8), 20, axis=0) + rng.normal(size=(160, 8))
    words = sparse.csr_array((rng.random((40, 200)) < 0.05) * (np.arange(40) > 4)[:, None] * 1.0)
    return {
        "one view": ([first], 3),
        "one cluster": ([first, second], 1),
        "two samples": ([first[:2], second[:2]], 2),
        "a cluster per sample": ([first[:12], second[:12]], 12),
        "twelve narrow views": (list(first.T), 4),
        "a constant view": ([first, np.ones((40, 3))], 3),
        "only duplicates": ([np.repeat(first[:2], 20, axis=0)], 2),
        "many duplicates": ([np.repeat(first[:4], 10, axis=0), second], 3),
        "empty rows": ([words, second], 3),
        "a view of one sample": ([first, np.vstack([second[:1], nobody[1:]])], 3),
        "a view of two samples": ([first, np.vstack([second[:2], nobody[2:]])], 5),
        "more islands than clusters": ([islands, -islands], 3),
    }


@pytest.mark.filterwarnings("ignore::imvc.core.errors.ImvcWarning")
@pytest.mark.parametrize("case", awkward_inputs())
@pytest.mark.parametrize(
    ("method", "params"),
    [(name, QUICK.get(name, {})) for name in FROM_GRAPHS + FROM_FEATURES]
    + [("imsc-agl", {"exact_up_to": 0, "max_iter": 10})],
)
def test_awkward_input_gives_a_finite_result(method, params, case):
    views, k = awkward_inputs()[case]
    model = imvc.make(method, k, random_state=0, **params).fit(views)
    assert np.isfinite(model.embedding_).all()
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1)


@pytest.mark.parametrize("kind", [Kind.KERNELS, Kind.DISTANCES, Kind.GRAPHS])
@pytest.mark.parametrize("method", FROM_GRAPHS)
def test_precomputed_views_are_clustered(blobs, method, kind):
    views, labels = blobs
    tables = []
    for view in views:
        distances = cdist(view.values, view.values)
        values = np.exp(-((3 * distances / distances.mean()) ** 2))
        values = distances if kind is Kind.DISTANCES else values
        tables.append(imvc.Table(view.name, values, view.rows, kind=kind))
    model = imvc.make(method, 3, random_state=0).fit(tables)
    assert accuracy(labels[model.sample_ids_.astype(int)], model.labels_) > 0.95


def test_the_neighbour_form_of_imsc_agl_finds_the_exact_forms_clusters(blobs):
    exact, local = (
        imvc.make("imsc-agl", 3, random_state=0, exact_up_to=limit).fit_predict(blobs[0])
        for limit in (300, 0)
    )
    assert accuracy(exact, local) > 0.97


def test_too_many_components_warn_and_keep_each_one_whole():
    views, k = awkward_inputs()["more islands than clusters"]
    with pytest.warns(ImvcWarning, match="8 connected components, not 3"):
        labels = imvc.make("cgl-imc", k, random_state=0).fit_predict(views)
    assert len(set(labels)) == 3
    assert not np.ptp(labels.reshape(8, 20), axis=1).any()


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("imsc-agl", {"exact_up_to": 10**6}),
        ("pairwise-ssc", {"n_candidates": None}),
        ("mvsc", {"n_candidates": None}),
    ],
)
def test_an_exact_form_that_cannot_fit_is_refused(rng, method, params):
    with pytest.raises(TooLargeError, match="'auto'"):
        imvc.make(method, 3, landmarks=None, **params).fit([rng.normal(size=(200_000, 2))])
