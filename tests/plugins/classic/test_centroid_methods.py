import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.evaluation.scores import accuracy
from imvc.numerics.kmeans import kmeans
from imvc.numerics.partitions import nearest_members

METHODS = ["rmkmc", "tw-kmeans", "cofkm", "structured-sparsity", "joint-nmf"]


@pytest.fixture
def arrays():
    """Overlapping clusters in two views, and a view of noise; all non-negative."""
    views, _, _ = imvc.make_blobs((30, 30, 30), (6, 9), separation=4)
    views.append(np.random.default_rng(1).normal(size=(90, 7)))
    return [view - view.min() for view in views]


def fit(name, arrays, k=3, **params):
    stage, context = imvc.stage(name, **params), imvc.Context(k)
    consensus = stage.fit(imvc.as_views(arrays), context)
    return stage, consensus, np.array(context.history["objective"])


@pytest.mark.parametrize("name", METHODS)
def test_the_objective_never_rises(name, arrays):
    trace = fit(name, arrays, k=5, tol=0, max_iter=15)[2]
    assert (np.diff(trace) <= 1e-9 * np.abs(trace[:-1])).all()
    assert trace[-1] < trace[0]


@pytest.mark.parametrize("name", METHODS)
def test_sparse_storage_gives_the_dense_result(name, arrays):
    plain, stored = fit(name, arrays)[2], fit(name, list(map(sparse.csr_array, arrays)))[2]
    assert stored[-1] == pytest.approx(plain[-1], rel=1e-4)


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize("name", [*METHODS, "concat", "bsv"])
@pytest.mark.parametrize("k", [1, 3, 12])
def test_awkward_views_give_a_result(name, k, rng):
    views = [rng.normal(size=(12, 1)), np.ones((12, 3)), np.repeat(np.eye(4, 40), 3, axis=0)]
    views[0][:10] = views[2][-1] = np.nan
    for given, n_distinct in ((views, 6), (views[1:2], 1), ([rng.normal(size=(12, 1))], 12)):
        model = imvc.make(name, min(k, n_distinct), random_state=0).fit(given)
        assert np.allclose(model.memberships_.sum(axis=1), 1)
        assert np.isfinite(model.embedding_).all()


def test_rmkmc_reports_its_objective_and_resists_an_outlier(arrays):
    stage, consensus, trace = fit("rmkmc", arrays, power=3)
    labels = consensus.memberships.argmax(axis=1)
    losses = [
        np.linalg.norm(x - c[labels], axis=1).sum()
        for x, c in zip(arrays, stage.centres_, strict=True)
    ]
    assert trace[-1] == pytest.approx(consensus.view_weights**3 @ losses, rel=1e-6)
    assert np.allclose(fit("rmkmc", arrays, power=500)[1].view_weights, 1 / 3, atol=1e-3)
    column = np.r_[np.linspace(-1, 1, 21), 1000][:, None]
    assert abs(fit("rmkmc", [column], k=1)[0].centres_[0].item()) < 0.5


def test_tw_kmeans_gives_noise_little_weight(arrays):
    arrays[0] = np.c_[arrays[0], 1e-3 * np.random.default_rng(2).normal(size=90), np.ones(90)]
    stage, consensus, _ = fit("tw-kmeans", arrays)
    assert consensus.view_weights.argmin() == 2
    assert stage.feature_weights_[0][-1] == 0
    assert stage.feature_weights_[0][-2] < np.median(stage.feature_weights_[0])


def test_tw_kmeans_with_even_weights_is_kmeans(arrays, rng):
    consensus = fit("tw-kmeans", arrays, feature_evenness=1e9, view_evenness=1e9, tol=0)[1]
    labels = consensus.memberships.argmax(axis=1)
    points = np.hstack([x / x.std(axis=0) / np.sqrt(x.shape[1]) for x in arrays])
    centres = np.array([points[labels == c].mean(axis=0) for c in range(3)])
    assert (kmeans(points, 3, rng, start=centres).labels == labels).all()


def test_cofkm_at_full_collaboration_is_fuzzy_kmeans_side_by_side(arrays):
    apart = fit("cofkm", arrays, collaboration=1)[1].memberships
    together = fit("cofkm", [np.hstack(arrays)])[1].memberships
    assert np.allclose(apart, together, atol=1e-6)


def test_cofkm_reports_its_objective(arrays):
    stage, _, trace = fit("cofkm", arrays, fuzziness=1.25)
    errors = np.array(
        [((x[:, None] - c) ** 2).sum(axis=2) for x, c in zip(arrays, stage.centres_, strict=True)]
    )
    eta = 0.5 * 2 / 3

    def mix(by_view):
        return (1 - eta) * by_view + eta / 2 * (by_view.sum(axis=0) - by_view)

    shares = mix(errors) ** -4
    shares /= shares.sum(axis=2, keepdims=True)
    assert trace[-1] == pytest.approx(np.sum(mix(shares**1.25) * errors))


def test_cofkm_keeps_its_centres_apart_in_wide_views():
    views, _, truth = imvc.make_blobs([40] * 8, (100, 100), separation=7)
    found = [fit("cofkm", views, 8, fuzziness=f)[1].memberships.argmax(1) for f in (None, 1.25)]
    assert accuracy(truth, found[0]) > 0.95 > accuracy(truth, found[1])


def test_structured_sparsity_is_orthonormal_and_drops_the_noise_view(arrays):
    weak, strong = (
        fit("structured-sparsity", arrays, view_penalty=p, feature_penalty=0)[1]
        for p in (1e-4, 1.0)
    )
    assert np.allclose(strong.embedding.T @ strong.embedding, np.eye(3), atol=1e-6)
    shares = [each.view_weights[2] / each.view_weights.sum() for each in (weak, strong)]
    assert shares[1] < shares[0] / 10


def test_joint_nmf_factorises_the_weighted_views_side_by_side(arrays):
    stage, consensus, trace = fit("joint-nmf", arrays, weights=[2, 1, 1], tol=1e-9)
    shares = [0.5, 0.25, 0.25]
    joined = np.hstack(
        [x * s**0.5 / np.linalg.norm(x) for x, s in zip(arrays, shares, strict=True)]
    )
    residual = joined - consensus.embedding @ stage.basis_
    assert np.sum(residual**2) == pytest.approx(trace[-1], rel=1e-3)
    assert consensus.embedding.min() >= 0 <= stage.basis_.min()
    with pytest.raises(imvc.DataError, match="negative"):
        imvc.Pipeline(["mean-fill", "joint-nmf", "kmeans"], 3).fit([np.eye(9) - 0.5])


def test_the_completion_can_be_swapped(blobs):
    views, truth = blobs
    model = imvc.make("rmkmc", 3, random_state=0, completion="gaussian-fill").fit(views)
    assert model.stages_[1].name == "gaussian-fill"
    assert accuracy(truth, model.labels_) > 0.95


def test_an_empty_cluster_takes_the_worst_fitted_sample_that_is_not_alone():
    distances = np.array([[1.0, 99, 99], [3, 99, 99], [99, 8, 99]])
    assert list(nearest_members(distances).argmax(axis=1)) == [0, 2, 1]
