"""Each solver's reported objective against the plain formula, its constraints and its limits."""

import inspect
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.special import kl_div, xlogy

import imvc
from imvc.core.recipes import build_stage
from imvc.evaluation.scores import accuracy
from imvc.model.engine import fit_stages
from imvc.numerics.graphs import laplacian, normalized_affinity
from imvc.numerics.kernels import FactoredKernel
from imvc.numerics.linalg import dense, one_hot, scatter_rows, unit_rows
from imvc.plugins.classic.lmf import linked_loss
from imvc.plugins.classic.mspl import pace_weights
from imvc.plugins.classic.mvec import co_associations
from imvc.plugins.classic.pareto import pareto_fronts

GRAPH = {"knn-graph": {"n_neighbors": 5, "weights": "binary"}}
BEFORE = {
    "imf": [{"base-partitions": {"n_partitions": 3, "vary_clusters": True}}],
    "patterns": [{"base-partitions": {"soft": True, "vary_clusters": True}}],
    "lmf": [GRAPH],
    "similarity-nmf": [GRAPH],
    "dcnmf": ["non-negative", GRAPH],
    "wmcfs": ["mean-fill"],
    "dekm": ["mean-fill"],
    "okkc": ["mean-fill", "gaussian-kernel"],
    "mspl": [],
    "imsl": [],
    "sparse-cocluster": [],
}


def blobs(missing=0.3, separation=4):
    """Overlapping clusters in two views, and a view of noise, with rows of length about 1."""
    arrays, mask, _ = imvc.make_blobs(
        (20, 20, 20), (6, 9, 7), separation=separation, missing=missing
    )
    arrays[2] = np.random.default_rng(1).normal(size=(60, 7))
    return imvc.as_views([(x - x.mean(axis=0)) / x.std() / 3 for x in arrays], mask)


def through(stages, views, k=3):
    return fit_stages(list(map(build_stage, stages)), views, k, [0]).value


def given(name, **options):
    return through(BEFORE[name], blobs(**options))


def fit(name, views, k=3, **params):
    stage, context = imvc.stage(name, **params), imvc.Context(k)
    consensus = stage.fit(views, context)
    return stage, consensus, np.array(next(iter(context.history.values()), []))


def locals_of(name, views, monkeypatch, **params):
    """Fit, and also return the solver's variables that the stage does not keep."""
    found, iterate = {}, imvc.Context.iterate

    def spy(context, step, **options):
        trace = iterate(context, step, **options)
        found.update(inspect.getclosurevars(step).nonlocals)
        return trace

    monkeypatch.setattr(imvc.Context, "iterate", spy)
    return *fit(name, views, **params), found


@pytest.mark.parametrize("name", sorted(set(BEFORE) - {"sparse-cocluster", "mspl"}))
def test_the_objective_never_rises(name, monkeypatch):
    poor_start = one_hot(np.arange(60) % 5, 5)
    monkeypatch.setattr("imvc.plugins.classic.centroids.kmeans_start", lambda *_: poor_start)
    trace = fit(name, given(name), k=5, tol=0, max_iter=12)[2]
    assert (np.diff(trace) <= 1e-9 * np.abs(trace[:-1])).all()
    assert trace[-1] < trace[0]


@pytest.mark.parametrize("name", ["sparse-cocluster", "mspl"])
def test_the_objective_never_rises_within_a_cluster_or_phase(name, monkeypatch):
    traces, iterate = [], imvc.Context.iterate
    monkeypatch.setattr(imvc.Context, "iterate", lambda *a, **k: traces.append(iterate(*a, **k)))
    fit(name, blobs(), k=5, tol=0)
    assert len(traces) >= 5
    for trace in traces:
        assert (np.diff(trace) <= 1e-9 * np.abs(trace[:-1])).all()
    assert traces[0][-1] < traces[0][0]


@pytest.mark.parametrize("name", ["imf", "wmcfs", "dekm", "mspl", "imsl", "sparse-cocluster"])
def test_sparse_storage_gives_the_dense_result(name):
    views = given(name)
    plain, stored = (
        views.with_values(f(v.values) for v in views) for f in (dense, sparse.csr_array)
    )
    assert fit(name, stored)[2][-1] == pytest.approx(fit(name, plain)[2][-1], rel=1e-4)


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize("name", [*BEFORE, "pareto", "mvec", "elm"])
def test_awkward_views_give_a_result(name, rng):
    views = [rng.normal(size=(12, 1)), np.ones((12, 3)), np.repeat(np.eye(4, 40), 3, axis=0)]
    views[0][:11] = views[2][-1] = np.nan
    for arrays, k in ((views, 4), (views[1:2], 1), ([rng.normal(size=(12, 1))], 12)):
        model = imvc.make(name, k, random_state=0).fit(arrays)
        assert np.allclose(model.memberships_.sum(axis=1), 1)
        assert np.isfinite(model.embedding_).all()


def test_pareto_fronts_hold_no_dominated_cut(rng):
    costs = rng.random((40, 2))
    fronts = pareto_fronts(*costs.T, 20)
    assert sum(map(len, fronts[:-1])) < 20 <= sum(map(len, fronts))
    left = set(range(40))
    for front in fronts:
        assert set(front) == {i for i in left if not (costs[list(left)] < costs[i]).all(1).any()}
        left -= set(front)


def test_pareto_keeps_the_smoothest_cuts_of_identical_views():
    graphs = through([GRAPH], imvc.as_views([blobs(0, separation=2)[0].values] * 2))
    smoothest = np.linalg.eigh(dense(normalized_affinity(graphs[0].values)))[1][:, -3:-1]
    embedding = fit("pareto", graphs)[1].embedding
    assert embedding.shape == (60, 4)
    assert np.allclose(smoothest @ (smoothest.T @ embedding), embedding, atol=1e-8)
    assert np.linalg.matrix_rank(embedding, tol=1e-6) == 2


def test_lmf_has_the_dense_objective_and_its_gradient(rng):
    views, factor, ridge = given("lmf"), rng.normal(size=(60, 3)) / 8, 0.01
    graphs, rows = [normalized_affinity(v.values) for v in views], [v.rows for v in views]
    plain = ridge * np.sum(factor**2) / 2
    for graph, observed in zip(map(dense, graphs), rows, strict=True):
        design = np.kron(factor[observed], factor[observed])
        links = np.linalg.solve(design.T @ design + ridge * np.eye(9), design.T @ graph.ravel())
        misfit = np.sum((graph.ravel() - design @ links) ** 2) - np.sum(graph**2)
        plain += (misfit + ridge * links @ links) / 2
    value, gradient = linked_loss(factor, graphs, rows, ridge)
    assert value == pytest.approx(plain)
    nudge = 1e-6 * rng.normal(size=factor.shape)
    up, down = (linked_loss(factor + s * nudge, graphs, rows, ridge)[0] for s in (1, -1))
    assert (up - down) / 2 == pytest.approx(np.vdot(gradient, nudge), rel=1e-5)


def test_lmf_of_one_graph_spans_its_leading_eigenvectors():
    graphs = through([GRAPH], imvc.as_views([blobs(0)[0].values]))
    leading = np.linalg.eigh(dense(normalized_affinity(graphs[0].values)))[1][:, -3:]
    embedding = fit("lmf", graphs, ridge=1e-6, tol=1e-10)[1].embedding
    assert subspace_angles(embedding, leading).max() < 1e-3


def test_imf_reports_its_objective(monkeypatch):
    views = given("imf")
    stage, _, trace, state = locals_of("imf", views, monkeypatch)
    shared, pairs = state["shared"], zip(views, stage.bases_, strict=True)
    plain = sum(np.sum((dense(v.values) - shared[v.rows] @ basis) ** 2) for v, basis in pairs)
    assert trace[-1] == pytest.approx(plain)
    assert min(each.min() for each in (shared, *stage.bases_)) >= 0


def test_patterns_reports_its_objective_for_views_of_different_widths(monkeypatch):
    views = given("patterns")
    stage, _, trace, state = locals_of("patterns", views, monkeypatch, row_penalty=2)
    shared, pairs = state["shared"], zip(views, stage.maps_, strict=True)
    plain = sum(kl_div(v.values, shared[v.rows] @ each).sum() for v, each in pairs)
    assert len({view.n_features for view in views}) > 1
    assert trace[-1] == pytest.approx(plain + 2 * kl_div(1, shared.sum(axis=1)).sum())


@pytest.mark.parametrize("name", ["imf", "patterns"])
def test_one_partition_under_other_numbers_is_returned(name):
    labels = np.repeat(np.arange(3), [30, 20, 10])
    views = imvc.as_views([one_hot((labels + shift) % 3, 3) for shift in range(3)], blobs().mask)
    assert accuracy(labels, fit(name, views)[1].memberships.argmax(axis=1)) == 1


def test_mvec_fills_each_pair_from_the_views_that_have_it():
    partitions = [one_hot(np.array(labels), 2) for labels in ([0, 0, 1], [0, 1, 1], [0, 0, 0])]
    mask = np.array([[1, 1, 0], [1, 1, 1], [1, 1, 1]], dtype=bool)
    shares, mean = co_associations(imvc.as_views(partitions, mask))
    assert np.allclose(mean, [[1, 1 / 2, 0], [1 / 2, 1, 2 / 3], [0, 2 / 3, 1]])
    assert np.allclose(shares[2], [[1, 1 / 2, 0], [1 / 2, 1, 1], [0, 1, 1]])


def test_mvec_meets_its_constraints(monkeypatch):
    views = given("imf")
    _, consensus, residuals, state = locals_of("mvec", views, monkeypatch)
    graph = state["stochastic"]
    assert graph.min() >= 0
    assert np.allclose(graph.sum(axis=1), 1, atol=1e-4)
    assert residuals[-1] < 0.05 * residuals[0]
    assert np.allclose(consensus.affinity, (graph + graph.T) / 2)
    assert np.allclose(fit("mvec", views, max_iter=0)[1].affinity, co_associations(views)[1])


def test_dcnmf_reports_its_objective_and_bounds_its_bases(monkeypatch):
    views = given("dcnmf")
    stage, consensus, trace, state = locals_of("dcnmf", views, monkeypatch, pull=2, smoothness=0.5)
    plain = 0
    for graph, view, own, basis in zip(
        views, views.source, state["factors"], stage.bases_, strict=True
    ):
        links = laplacian(graph.values) / graph.values.sum(axis=1).mean()
        plain += np.sum((view.values - own @ basis) ** 2) + 0.5 * np.vdot(own, links @ own)
        plain += 2 * np.sum((own - consensus.embedding[view.rows]) ** 2)
        assert min(own.min(), basis.min()) >= 0
        assert np.linalg.norm(basis, axis=1).max() <= 1 + 1e-12
    assert trace[-1] == pytest.approx(plain)


def test_similarity_nmf_reports_its_objective(monkeypatch):
    views = given("similarity-nmf")
    _, consensus, trace, state = locals_of("similarity-nmf", views, monkeypatch, tol=1e-12)
    joint, weights = state["joint"], consensus.view_weights
    model, plain, degrees = joint / joint.sum(axis=0) @ joint.T, xlogy(weights, weights).sum(), 0
    for view, weight in zip(views, weights, strict=True):
        graph = dense(view.values) / view.values.sum()
        plain -= weight * xlogy(graph, model[np.ix_(view.rows, view.rows)]).sum()
        degrees += weight * scatter_rows(graph.sum(axis=1), view.rows, 60)
    assert trace[-1] == pytest.approx(plain)
    assert np.allclose(joint.sum(axis=1), degrees, rtol=1e-2)
    assert np.allclose(fit("similarity-nmf", views, view_evenness=1e6)[1].view_weights, 1 / 3)
    assert np.allclose(fit("similarity-nmf", views, view_evenness=1e-6)[1].memberships.sum(1), 1)


def test_wmcfs_reports_its_objective_and_discounts_noise(rng):
    arrays = [view.values for view in blobs(0)]
    arrays[0] = np.c_[arrays[0], 1e-3 * rng.normal(size=60)]
    views = imvc.as_views(arrays)
    stage, consensus, trace = fit("wmcfs", views, power=3, feature_evenness=0.1, tol=0)
    labels, plain = consensus.memberships.argmax(axis=1), 0
    parts = zip(arrays, stage.centres_, stage.feature_weights_, stage.weights_, strict=True)
    for x, centres, u, w in parts:
        within, total = (
            np.mean((x - c) ** 2, 0) / x.var(0).sum() for c in (centres[labels], x.mean(0))
        )
        plain += u**2 @ (w**3 * within + 0.1 / 27 * total)
        assert total @ u == pytest.approx(1)
    assert trace[-1] == pytest.approx(plain)
    assert stage.weights_.argmin() == 2
    assert 0 < stage.feature_weights_[0][-1] < np.median(stage.feature_weights_[0])
    assert np.allclose(fit("wmcfs", views, feature_evenness=1e9)[0].feature_weights_[0], 1)


def test_mspl_reports_its_objective_at_the_best_weights():
    views = blobs()
    stage, consensus, trace = fit("mspl", views, n_phases=1)
    labels, pace = consensus.memberships.argmax(axis=1), stage.pace_
    pairs = zip(views, stage.centres_, strict=True)
    losses = (
        np.hstack([((v.values - c[labels[v.rows]]) ** 2).sum(1) for v, c in pairs]) / stage.unit_
    )

    def objective(w):
        rest = 1 + np.exp(-pace) - w
        return np.sum(w * (losses - pace) + xlogy(rest, rest) + xlogy(w, w))

    best = pace_weights(losses, pace)
    assert trace[-1] == pytest.approx(objective(best))
    assert objective(best) < min(objective(0.99 * best), objective(best**0.99))
    assert 0 < best.min() < best.max() <= 1


def test_mspl_places_a_remote_sample_by_its_distance():
    views = blobs(0, separation=12)
    stage = fit("mspl", views)[0]
    remote = imvc.as_views([1e3 * unit_rows(centres) for centres in stage.centres_])
    nearest = stage.distances(remote).sum(axis=0).argmin(axis=1)
    assert list(stage.apply(remote).memberships.argmax(axis=1)) == list(nearest) == [0, 1, 2]


def test_dekm_reports_its_objective_under_its_constraint():
    views = blobs(0)
    stage, consensus, trace = fit("dekm", views)
    labels, plain = consensus.memberships.argmax(axis=1), 0
    for view, projection, centres in zip(views, stage.projections_, stage.centres_, strict=True):
        x = view.values
        ridge = 0.1 * np.sum(x**2) / x.shape[1]
        scatter = x.T @ x + ridge * np.eye(x.shape[1])
        assert np.allclose(projection.T @ scatter @ projection, np.eye(2))
        residuals = x @ projection - centres[labels]
        plain += np.sqrt(np.sum(residuals**2) + ridge * np.sum(projection**2))
    assert trace[-1] == pytest.approx(plain)
    assert consensus.view_weights.argmin() == 2


def test_dekm_without_a_ridge_ignores_a_linear_map(rng):
    views, start = blobs(0), one_hot(np.arange(60) % 3, 3)
    mapped = views.with_values(v.values @ rng.normal(size=(v.n_features,) * 2) for v in views)
    first, second = (
        imvc.stage("dekm", ridge=0).solve(v, start, imvc.Context(3)) for v in (views, mapped)
    )
    assert np.allclose(first, second)


@pytest.mark.parametrize("form", [FactoredKernel, lambda x: x @ x.T])
def test_okkc_reports_the_dense_objective(form):
    views = blobs(0)
    _, consensus, trace = fit("okkc", views.with_values(form(v.values) for v in views), norm=1.5)
    weights, indicator = consensus.view_weights, one_hot(consensus.memberships.argmax(axis=1), 3)
    fused = sum(w * v.values @ v.values.T for w, v in zip(weights, views, strict=True))
    indicator, ridge = unit_rows(indicator.T).T, 0.1 * 60 / 3
    duals = np.linalg.solve(fused + ridge * np.eye(60), indicator)
    assert trace[-1] == pytest.approx(ridge * np.vdot(indicator, duals))
    assert np.sum(weights**1.5) == pytest.approx(1)
    assert weights.argmin() == 2
    twins = views.with_values([form(views[0].values)] * 3)
    assert np.ptp(fit("okkc", twins)[1].view_weights) < 1e-9


def test_imsl_reports_its_objective(monkeypatch):
    views = blobs()
    stage, _, trace, state = locals_of("imsl", views, monkeypatch, sparsity=0.5, smoothness=0.2)
    indicator, mapped = state["indicator"], []
    plain = 10 / 40 * np.sum((indicator.T @ indicator - 20 * np.eye(3)) ** 2)
    for view, graph, u in zip(views, through([GRAPH], views), stage.projections_, strict=True):
        own = view.values @ u[:-1] + u[-1]
        links = laplacian(graph.values) / graph.values.sum(axis=1).mean()
        penalty = 0.5 * np.linalg.norm(view.values) / np.sqrt(view.n_features)
        plain += np.sum((own - indicator[view.rows]) ** 2) + 0.2 * np.vdot(own, links @ own)
        plain += penalty * np.linalg.norm(u[:-1], axis=1).sum()
        mapped.append(np.full((60, 3), np.nan))
        mapped[-1][view.rows] = own
    plain += 0.2 * sum(np.nansum((a - b) ** 2) for a, b in combinations(mapped, 2))
    assert trace[-1] == pytest.approx(plain, rel=1e-4)
    assert indicator.min() >= 0
    strict = fit("imsl", views, sparsity=3)[0]
    noise, signal = (np.linalg.norm(strict.projections_[v][:-1]) for v in (2, 1))
    assert noise < 0.1 * min(signal, np.linalg.norm(stage.projections_[2][:-1]))


def test_random_features_reproduce_their_rows_and_converge():
    views = blobs()

    def draw(seed, n_hidden):
        stage = imvc.stage("random-features", n_hidden=n_hidden)
        hidden = stage.fit(views, imvc.Context(3, seed))[0].values
        assert np.allclose(stage.apply(views.between(0, 9))[0].values[:3], hidden[:3])
        assert np.allclose(hidden.mean(axis=0), 0)
        assert np.sum(hidden**2) == pytest.approx(len(hidden))
        return hidden @ hidden.T

    narrow, wide = (np.linalg.norm(draw(0, width) - draw(1, width)) for width in (20, 2000))
    assert wide < narrow / 4


def test_sparse_cocluster_finds_the_features_of_planted_blocks(rng):
    labels = rng.permutation(np.repeat(np.arange(3), [30, 20, 10]))
    blocks = np.repeat(np.eye(3, 4), 5, axis=1)
    arrays = [4 * blocks[labels] + rng.normal(size=(60, 20)) for _ in range(3)]
    model = imvc.Pipeline(
        [{"sparse-cocluster": {"feature_share": 0.25}}, "argmax"], 3, random_state=0
    )
    assert list(model.fit_predict(arrays, mask=blobs().mask)) == list(labels)
    for loadings in model.stages_[0].loadings_:
        assert np.array_equal(loadings != 0, blocks)
