"""Each solver against its objective, written out plainly, and each fast form against a slow one."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from scipy import sparse

import imvc
from imvc.core.context import Context
from imvc.core.recipes import stage
from imvc.numerics.conjugate import conjugate_gradients
from imvc.numerics.graphs import laplacian, scatter_graphs
from imvc.numerics.linalg import dense, polar
from imvc.numerics.nmf import fixed_sum_nnls, mixed_nnls, nnls
from imvc.plugins.factorization.daimc import solve_sylvester
from imvc.plugins.factorization.shared import FactorProblem
from imvc.plugins.factorization.targets import FilledTarget, SmoothedTarget, Target

K = 3


def scaled(*names, missing=0.3, widths=(12, 20, 2)):
    arrays, mask, _ = imvc.make_blobs((20, 20, 20), widths, separation=4.0, missing=missing)
    views = imvc.as_views(arrays, mask)
    for name in ("normalize", *names):
        views = stage(name).fit(views, Context(K))
    return views


def with_graphs(views, n_neighbors=5):
    graphs = stage("knn-graph", n_neighbors=n_neighbors, weights="binary").fit(views, Context(K))
    return imvc.Views(graphs.views, views.sample_ids, source=views)


def solve(name, views, **params):
    solver, context = stage(name, **{"max_iter": 12, "tol": 0, **params}), Context(K)
    state = solver.solve(solver.start(views, context), context)
    return state, np.array(context.history["objective"])


def squares(values):
    return float(np.square(values).sum())


def shared_fit(views, state):
    pairs = zip(views, state.bases, strict=True)
    return sum(squares(view.values - state.factor[view.rows] @ basis) for view, basis in pairs)


def mean_filled(view, n):
    filled = np.tile(dense(view.values).mean(axis=0), (n, 1))
    filled[view.rows] = dense(view.values)
    return filled


def assert_descends_to(trace, objective):
    assert trace[-1] == pytest.approx(objective, rel=1e-8)
    assert np.all(np.diff(trace) <= 1e-9 * abs(trace[0]))
    assert trace[-1] < trace[0]


def test_nnls_agrees_with_scipy(rng):
    design, data = rng.normal(size=(20, 4)), rng.normal(size=(20, 6))
    found = nnls(design.T @ design, design.T @ data, np.zeros((4, 6)), 200)
    expected = [scipy.optimize.nnls(design, column)[0] for column in data.T]
    assert np.allclose(found.T, expected)


def test_mixed_nnls_solves_each_column_with_its_own_matrix(rng):
    designs, cross, mixture = (
        rng.normal(size=(2, 9, 4)),
        rng.normal(size=(4, 5)),
        rng.random((2, 5)),
    )
    grams = designs.transpose(0, 2, 1) @ designs
    found = mixed_nnls(grams, mixture, cross, np.zeros((4, 5)), 5)
    for i in range(5):
        gram = np.tensordot(mixture[:, i], grams, 1)
        assert np.allclose(found[:, [i]], nnls(gram, cross[:, [i]], np.zeros((4, 1)), 5))


def test_fixed_sum_nnls_meets_the_optimality_conditions(rng):
    design, data = rng.random((20, 3)), rng.random((20, 6)) ** 4
    gram, cross, solution = design.T @ design, design.T @ data, np.full((3, 6), 0.05)
    for _ in range(300):
        solution = fixed_sum_nnls(gram, cross, solution, 0.3)
    slopes = gram @ solution - cross
    assert solution.min() == 0 and np.allclose(solution.sum(axis=1), 0.3)
    assert np.allclose((slopes - slopes.min(axis=1, keepdims=True)) * solution, 0)


def test_conjugate_gradients_agree_with_a_direct_solve(rng):
    root, target = rng.normal(size=(30, 10)), rng.normal(size=(10, 3))
    system = root.T @ root
    found = conjugate_gradients(system.dot, target, system.diagonal()[:, None], tol=1e-12)
    assert np.allclose(found, np.linalg.solve(system, target))


@pytest.mark.parametrize("size", [0, 1])
def test_conjugate_gradients_solve_a_singular_system_from_a_start(size, rng):
    root, start = rng.normal(size=(4, 10)) * np.arange(10), rng.normal(size=(10, 3))
    system = root.T @ root
    target = size * system @ rng.normal(size=(10, 3))
    found = conjugate_gradients(system.dot, target, system.diagonal()[:, None], start, tol=1e-12)
    assert np.allclose(system @ found, target)
    assert np.array_equal(found[0], start[0])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_implicit_targets_equal_their_written_out_losses(storage, rng):
    views = scaled("non-negative")
    view, n = views[0].with_values(storage(views[0].values)), views.n_samples
    factor, basis = rng.random((n, K)), rng.random((K, view.n_features))
    weights = np.where(views.mask[:, 0], 1, 0.4)
    graph, own = with_graphs(views)[0].values, factor[view.rows]
    pairwise = np.square(dense(view.values)[None] - (own @ basis)[:, None]).sum(axis=2)
    residuals = np.square(mean_filled(view, n) - factor @ basis).sum(axis=1)
    for target, rows, expected in [
        (Target(view), own, pairwise.trace()),
        (FilledTarget(view, n, 0.4), factor, weights @ residuals),
        (SmoothedTarget(view, graph), own, (dense(graph) * pairwise).sum()),
    ]:
        assert target.loss(rows, basis @ basis.T, target.project(basis)) == pytest.approx(expected)
        assert target.moments(rows).loss(basis) == pytest.approx(expected)


def test_pmvc_descends_to_a_stationary_non_negative_point():
    views = scaled("non-negative")
    state, trace = solve("pmvc", views, sparsity=0.02, max_iter=150)
    assert_descends_to(trace, shared_fit(views, state) + 0.02 * state.factor.sum())
    assert min(part.min() for part in [state.factor, *state.bases]) >= 0
    problem = FactorProblem(state.targets, state.bases, views.n_samples)
    slopes = problem.times(state.factor) - problem.cross + 0.01
    assert slopes.min() > -1e-3 and np.abs(slopes[state.factor > 0]).max() < 1e-3


def test_pmvc_on_complete_views_is_nmf_of_their_concatenation():
    views = scaled("non-negative", missing=0)
    joined = imvc.as_views([np.hstack([view.values for view in views])])
    assert np.allclose(*(solve("pmvc", v, sparsity=0)[0].factor for v in (views, joined)))


def test_pmvc_reports_a_collapse():
    with pytest.raises(imvc.ImvcError, match="Lower the sparsity"):
        solve("pmvc", scaled("non-negative"), sparsity=1e3)


@pytest.mark.parametrize("name", ["pmvc", "multinmf", "mic", "omvc"])
def test_nmf_names_the_stage_that_removes_negative_values(name):
    with pytest.raises(imvc.ImvcError, match="'non-negative' before"):
        imvc.Pipeline([name, "kmeans"], K).fit(scaled())


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_splitting_signs_loses_nothing(storage):
    views = scaled()
    split = stage("non-negative").fit(views.with_values(storage(v.values) for v in views), None)
    positive, negative = np.hsplit(dense(split[0].values), 2)
    assert np.array_equal(positive - negative, views[0].values)
    assert min(positive.min(), negative.min()) == 0 and not (positive * negative).any()
    assert stage("non-negative").fit(split, None)[0].n_features == split[0].n_features


@pytest.mark.parametrize("width", [2, 15])
def test_daimc_small_systems_equal_the_large_ones(width, rng):
    factor, root = rng.random((20, K)), rng.normal(size=(width, K))
    gram, cross = factor.T @ factor, rng.normal(size=(K, width))
    basis = solve_sylvester(gram, root, cross)
    assert np.allclose(basis, scipy.linalg.solve_sylvester(gram, root @ root.T, cross))
    weights = np.diag(0.5 / (2 * np.linalg.norm(root, axis=1)))
    expected = np.linalg.solve(basis.T @ basis + weights, basis.T)
    assert np.allclose(stage("daimc", sparsity=0.5).solve_regression(basis, root), expected)


@pytest.mark.parametrize("alignment", [0, 2.0])
def test_daimc_objective_and_constraints(alignment):
    views = scaled()
    state, trace = solve("daimc", views, alignment=alignment, sparsity=0.5)
    penalty = sum(
        squares(basis @ regression - np.eye(K)) + 0.5 * np.linalg.norm(regression, axis=1).sum()
        for basis, regression in zip(state.bases, state.auxiliary, strict=True)
    )
    assert_descends_to(trace, shared_fit(views, state) + alignment * penalty)
    assert state.factor.min() >= 0 and np.allclose(state.factor.sum(axis=0), 1)


@pytest.mark.parametrize("name", ["img", "pmsc"])
def test_learned_graphs_objective_and_constraints(name):
    views, own = scaled(), {"img": "spread", "pmsc": "self_expression"}[name]
    state, trace = solve(name, views, smoothness=0.7, ridge=0.1, **{own: 2.0})
    graph, factor = dense(state.auxiliary.matrix()), state.factor
    smoothness = np.trace(factor.T @ laplacian((graph + graph.T) / 2) @ factor)
    rest = squares(graph) if name == "img" else squares(factor - graph @ factor)
    ridges = 0.1 * sum(map(squares, state.bases))
    assert_descends_to(trace, shared_fit(views, state) + ridges + 0.7 * smoothness + 2 * rest)
    assert graph.min() >= 0 and np.allclose(graph.sum(axis=1), 1) and not graph.diagonal().any()


@pytest.mark.parametrize("name", ["multinmf", "mic", "omvc"])
def test_filled_nmf_objective_and_constraints(name):
    views, context = scaled("non-negative"), Context(K)
    solver = stage(name, pull=0.5, max_iter=12, tol=0)
    if name != "multinmf":
        solver.set_params(sparsity=0.02)
    if name == "omvc":
        solver.fit(views, context)
    state = solver.solve(solver.start(views, context), context)
    objective, total, mass = 0, 0, 0
    for view, seen, own, basis in zip(views, views.mask.T, state.factors, state.bases, strict=True):
        weights = np.where(seen | (name == "multinmf"), 1, seen.mean())[:, None]
        objective += squares(weights * (mean_filled(view, len(seen)) - own @ basis))
        objective += 0.5 * squares(weights * (own - state.consensus))
        norms = {"multinmf": 0, "mic": np.linalg.norm(own, axis=1).sum(), "omvc": own.sum()}
        objective += 0.02 * norms[name]
        total, mass = total + weights**2 * own, mass + weights**2
        assert min(own.min(), basis.min()) >= 0
        assert np.allclose(basis.sum(axis=1), view.values.sum(axis=1).mean())
    assert_descends_to(context.history["objective"], objective)
    assert np.allclose(state.consensus, total / mass)


def test_gpmvc_objective():
    views = with_graphs(scaled("non-negative"))
    state, trace = solve("gpmvc", views, pull=0.5, smoothness=0.2)
    objective = 0
    for view, graph, own, basis in zip(
        views.source, views, state.factors, state.bases, strict=True
    ):
        objective += squares(view.values - own @ basis)
        objective += 0.5 * squares(own - state.consensus[view.rows])
        objective += 0.2 * np.trace(own.T @ (laplacian(graph.values) @ own))
        assert min(own.min(), basis.min()) >= 0
    assert_descends_to(trace, objective)


def test_on_complete_views_gpmvc_and_mic_without_penalties_are_multinmf():
    views = scaled("non-negative", missing=0)
    expected = solve("multinmf", views)[0].consensus
    assert np.allclose(solve("gpmvc", with_graphs(views), smoothness=0)[0].consensus, expected)
    assert np.allclose(solve("mic", views, sparsity=0)[0].consensus, expected)


def test_imc_grmf_objective_and_constraints():
    views = with_graphs(scaled(widths=(12, 20, 5)))
    state, trace = solve("imc-grmf", views, pull=3.0, sparsity=0.1)
    objective = 0
    for view, graph, own, basis in zip(
        views.source, views, state.factors, state.bases, strict=True
    ):
        pairwise = np.square(view.values[None] - (own @ basis)[:, None]).sum(axis=2)
        objective += (dense(graph.values) * pairwise).sum() + 0.1 * np.abs(own).sum()
        objective += 3 * squares(own - state.consensus[view.rows])
        assert np.allclose(basis @ basis.T, np.eye(K))
    assert_descends_to(trace, objective)
    assert not solve("imc-grmf", views, sparsity=1e6)[0].consensus.any()


def test_imc_grmf_with_loops_for_graphs_is_the_truncated_svd():
    features = scaled(missing=0, widths=(12,))
    loops = features.with_values([sparse.eye_array(60, format="csr")])
    views = imvc.Views(loops.views, features.sample_ids, source=features)
    _, trace = solve("imc-grmf", views, sparsity=0, max_iter=100)
    assert trace[-1] == pytest.approx(squares(scipy.linalg.svdvals(features[0].values)[K:]))


def test_pimvc_objective_and_constraints():
    views, context = scaled(widths=(12, 80, 5)), Context(K)
    solver = stage("pimvc", smoothness=0.5, ridge=0.2, tol=0, max_iter=6)
    embedding = solver.fit(views, context).embedding
    graph = scatter_graphs([g.values for g in with_graphs(views)], [v.rows for v in views], 60)
    objective = 0.5 * np.trace(embedding.T @ (laplacian(graph) @ embedding))
    for view, projection in zip(views, solver.projections_, strict=True):
        ridge, projected = 0.2 * squares(view.values), view.values @ projection.T
        objective += squares(projected - embedding[view.rows]) + ridge * squares(projection)
        assert np.allclose(projected.T @ projected + ridge * projection @ projection.T, np.eye(K))
    assert_descends_to(context.history["objective"], objective - 3 * K)


@pytest.mark.parametrize("width", [2, 12, 80])
def test_pimvc_projection_equals_the_closed_form(width, rng):
    view = scaled(widths=(width,))[0]
    embedding = rng.normal(size=(60, K))
    total = view.values.T @ view.values + 0.2 * squares(view.values) * np.eye(width)
    root = np.linalg.inv(scipy.linalg.sqrtm(total))
    expected = root @ polar(root @ view.values.T @ embedding)
    found = stage("pimvc", ridge=0.2).solve_projection(Target(view), embedding).T
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_pimvc_without_graphs_places_samples_as_it_fitted_them():
    views, solver = scaled(), stage("pimvc", smoothness=0)
    fitted = solver.fit(views, Context(K)).embedding
    assert np.allclose(fitted, solver.apply(views).embedding, atol=1e-4)


def test_pimvc_predicts_without_the_training_samples(blobs):
    assert imvc.make("pimvc", 3, random_state=0).fit(blobs[0]).state_.voters is None


def test_opimc_objective():
    views, context = scaled(), Context(8)
    solver = stage("opimc", ridge=2.0, tol=0, init="random", chunk_size=1000)
    labels = solver.fit(views, context).memberships.argmax(axis=1)
    pairs = zip(views, solver.bases_, strict=True)
    objective = sum(squares(v.values - b[labels[v.rows]]) + 2 * squares(b) for v, b in pairs)
    assert_descends_to(context.history["objective"], objective)


@pytest.mark.parametrize("chunk_size", [60, 15])
def test_opimc_on_complete_views_ends_at_a_fixed_point_of_k_means(chunk_size):
    views = scaled(missing=0)
    solver = stage("opimc", ridge=0, tol=0, chunk_size=chunk_size, n_passes=6)
    labels = solver.fit(views, Context(K)).memberships.argmax(axis=1)
    joined, centres = np.hstack([view.values for view in views]), np.hstack(solver.bases_)
    assert np.allclose(centres, [joined[labels == c].mean(axis=0) for c in range(K)])
    assert np.array_equal(labels, np.square(joined[:, None] - centres).sum(axis=2).argmin(axis=1))
    assert np.allclose(solver.moments_[0][0], np.diag(np.bincount(labels)))


def test_omvc_remembers_each_sample_once_however_many_passes():
    views = scaled("non-negative", missing=0)
    solver = stage("omvc", chunk_size=15, n_passes=3)
    solver.fit(views, Context(K))
    for view, (gram, cross, squared_norm) in zip(views, solver.moments_, strict=True):
        assert squared_norm == pytest.approx(squares(view.values))
        assert min(gram.min(), cross.min()) > -1e-9


def test_opimc_gives_an_empty_cluster_the_first_chunks_mean():
    views, solver = scaled(), stage("opimc")
    state = solver.begin(views, Context(K), np.eye(K)[np.arange(60) % 2])
    solver.step(state)
    for view, basis in zip(views, state.bases, strict=True):
        assert np.allclose(basis[2], view.values.mean(axis=0))
