"""Each solver's objective and constraints, and its fast form beside the plain one."""

from itertools import combinations

import numpy as np
import pytest
from imvc_omics import mofa, monet, stabmap, sumo
from imvc_omics.results import sample_weights
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

import imvc
from imvc.numerics.linalg import dense, pattern_groups, unit_rows

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(name, views, k=3, **params):
    stage, context = imvc.stage(name, **params), imvc.Context(k)
    return stage, stage.fit(views, context), context.history


def noisy(missing=0.3):
    arrays, mask, _ = imvc.make_blobs((20, 20, 20), separation=3, missing=missing)
    return run("normalize", imvc.as_views(arrays, mask), softness=0)[1]


def never_rises(trace, slack=1e-9):
    return len(trace) > 1 and trace[-1] < trace[0] and np.diff(trace).max() <= slack * abs(trace[0])


def test_each_run_of_sumo_lowers_the_plain_objective_on_its_own_samples():
    views = run("knn-graph", noisy(), weights="binary")[1]
    start = np.random.default_rng(0).random((2, 60, 3)) + 0.1
    start[1, :6] = 0
    runs = sumo.Factorizations([v.values for v in views], [v.rows for v in views], start)
    trace = []
    for _ in range(15):
        before = runs.factors.copy()
        trace.append(runs.step())
    for r, factor in enumerate(before):
        plain = 0
        for view, links in zip(views, runs.links, strict=True):
            kept = (r == 0) | (view.rows >= 6)
            graph, own = dense(view.values)[np.ix_(kept, kept)], factor[view.rows[kept]]
            plain += np.square(graph - own @ links[r] @ own.T).sum() / np.square(graph).sum()
            np.testing.assert_array_equal(links[r], links[r].T)
        assert trace[-1][r] == pytest.approx(plain) and never_rises(np.array(trace)[:, r])
    assert runs.factors.min() >= 0 and not runs.factors[1, :6].any()


def test_sumo_gives_block_graphs_a_block_consensus():
    truth = np.repeat(np.arange(3), 15)
    together = truth[:, None] == truth
    views = imvc.as_views([np.zeros((45, 1))] * 2).with_values([together * 1.0] * 2)
    rows = unit_rows(run("sumo", views)[1].embedding)
    np.testing.assert_allclose(rows @ rows.T, together, atol=1e-6)


def test_monets_sums_agree_with_its_pairs_and_never_fall():
    views = noisy()
    stage, _, history = run("monet", views, k=5)
    assert (np.diff(history["objective"]) >= 0).all() and np.ptp(history["objective"]) > 0
    labels, directions = np.arange(60) % 5, stage._directions(views)
    scores = np.zeros((3, 5))
    for v, view in enumerate(directions):
        for (i, x), (j, y) in combinations(zip(view.rows, view.values, strict=True), 2):
            scores[v, labels[i]] += (labels[i] == labels[j]) * (x @ y - stage.thresholds_[v])
    expected = np.where(scores.max(axis=0) > 0, scores.clip(0).sum(axis=0), scores.max(axis=0))
    found = monet.Modules(directions, stage.thresholds_, labels, 5)
    assert found.weight == pytest.approx(expected.sum())


def test_a_module_leaves_out_the_view_in_which_it_is_noise():
    arrays, _, truth = imvc.make_blobs((40,) * 5, (12, 12), separation=12, missing=0)
    arrays[1][truth == 0] = np.random.default_rng(0).permuted(arrays[1], axis=0)[:40]
    stage, found, _ = run("monet", imvc.as_views(arrays), k=5)
    module = found.memberships[truth == 0].sum(axis=0).argmax()
    assert np.argwhere(~stage.module_views_).tolist() == [[1, module]]


def test_mlmf_lowers_its_objective_within_its_constraints():
    views = noisy()
    stage, found, history = run("mlmf", views, tol=0, max_iter=300)
    assert never_rises(history["objective"]) and found.embedding.min() >= 0
    assert max(np.linalg.norm(basis, axis=1).max() for basis in stage.bases_) <= 1 + 1e-12
    assert min(basis.min() for basis in stage.bases_) < 0
    # At the end, each view's coefficients are the best for its basis and the consensus.
    plain = 0
    for view, basis in zip(views, stage.bases_, strict=True):
        system = np.vstack([basis.T, np.full((1, 3), 0.1**0.5), np.eye(3)])
        targets = np.hstack(
            [view.values, np.zeros((view.n_observed, 1)), found.embedding[view.rows]]
        )
        plain += sum(nnls(system, target)[1] ** 2 for target in targets)
    assert history["objective"][-1] == pytest.approx(plain, rel=1e-6)
    sparser = run("mlmf", views, sparsity=10.0, tol=0)[1]
    assert np.mean(sparser.embedding == 0) > np.mean(found.embedding == 0)


def planted():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 2))
    arrays = [
        factors[:, :n] @ rng.normal(size=(n, 25)) + rng.normal(size=(200, 25)) for n in (2, 1)
    ]
    return imvc.as_views(arrays, imvc.simulate_missing((200, 2), 0.2).mask)


def test_mofa_raises_its_bound_and_switches_factors_off():
    stage, found, history = run("mofa", planted(), n_factors=4, tol=1e-7)
    assert never_rises(-np.array(history["bound"]))
    np.testing.assert_array_equal(stage.variance_explained_ > 0.01, [[1, 1, 0, 0], [1, 0, 0, 0]])
    assert found.embedding[:, 2:].std() < 0.02 * found.embedding[:, :2].std()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_mofas_block_solves_rest_under_the_plain_updates(storage):
    views, rng = planted(), np.random.default_rng(1)
    view, model = views[0], mofa.ViewModel(storage(views[0].values), 3)
    x = (view.values - model.means) / model.units
    z, s = rng.normal(size=(len(x), 3)), rng.random((len(x), 3))
    model.update(z, s)
    alpha, tau = model.relevance, model.precision
    bound = model.update(z, s)
    w, u, gram = model.loadings, model.variances, z.T @ z + np.diag(s.sum(axis=0))
    np.testing.assert_allclose(u, 1 / (alpha + np.outer(tau, gram.diagonal())))
    others = w @ (gram - np.diag(gram.diagonal()))
    np.testing.assert_allclose(w, u * tau[:, None] * (x.T @ z - others))
    errors = ((x - z @ w.T) ** 2 + s @ (w**2 + u).T + z**2 @ u.T).sum(axis=0)
    alpha, tau = model.relevance, model.precision
    likelihood = (len(x) / 2 + 1e-3) * np.log(tau) - tau * (errors / 2 + 1e-3)
    prior = 1 + np.log(alpha * u) - alpha * (w**2 + u)
    assert bound == pytest.approx(likelihood.sum() + prior.sum() / 2)
    alone = imvc.as_views([view.values])
    z, s = mofa.posterior(alone, pattern_groups(alone.mask), [model.evidence()])
    gram = w.T @ (tau[:, None] * w) + np.diag(tau @ u)
    np.testing.assert_allclose(z, s * (x * tau @ w - z @ (gram - np.diag(gram.diagonal()))))


def test_stabmap_of_complete_data_is_pca():
    views = noisy(missing=0)
    table = np.hstack([view.values for view in views])
    expected = np.linalg.svd(table - table.mean(axis=0))[0][:, :6]
    assert subspace_angles(run("stabmap", views)[1].embedding, expected).max() < 1e-6


@pytest.mark.parametrize("n_cohorts", [2, 4])
def test_stabmap_links_a_chain_of_cohorts(n_cohorts):
    arrays, _, truth = imvc.make_blobs((60,) * 3, (12,) * (n_cohorts + 1), separation=12, missing=0)
    offsets = np.arange(n_cohorts + 1) - np.arange(180)[:, None] % n_cohorts
    mask = (offsets == 0) | (offsets == 1)
    assert stabmap.references(mask, 20, 8).sum(axis=1).tolist() == [2] * n_cohorts
    labels = imvc.make("stabmap", 3, random_state=0).fit_predict(arrays, mask=mask)
    assert imvc.score(truth, labels)["accuracy"] >= 0.98


def test_wnn_follows_its_plain_form():
    views, k = noisy(), 5
    points = np.full((3, 60, 20), np.nan)
    for layer, view in zip(points, views, strict=True):
        layer[view.rows] = np.pad(view.values, ((0, 0), (0, 20 - view.n_features)))
    distances = np.nan_to_num([cdist(x, x) for x in points], nan=1e9) + 1e9 * np.eye(60)
    near, lengths = distances.argsort()[:, :, :k], np.sort(distances)

    def theta(v, i, distance):
        return np.exp(-max(distance - lengths[v, i, 0], 0) / np.ptp(lengths[v, i, :k]))

    def predictability(v, u, i):
        known = [j for j in near[u, i] if views.mask[j, v]]
        return theta(v, i, np.linalg.norm(points[v, i] - points[v, known].mean(axis=0)))

    weights, chosen = np.zeros((60, 3)), np.eye(60)
    for i, has in enumerate(map(np.flatnonzero, views.mask)):
        for v in has:
            own = predictability(v, v, i)
            ratios = [min(own / (predictability(v, u, i) + 1e-4), 200) for u in has if u != v]
            weights[i, v] = np.exp(ratios).sum() or 1
        weights[i] /= weights[i].sum()
        similarity = np.zeros(60)
        for j in range(60):
            if j != i and (shared := [v for v in has if views.mask[j, v]]):
                values = [theta(v, i, distances[v, i, j]) for v in shared]
                similarity[j] = np.average(values, weights=weights[i, shared])
        chosen[i, np.argsort(-similarity)[:k]] = 1
    overlaps = chosen @ chosen.T / (2 * (k + 1) - chosen @ chosen.T)
    stage, found, _ = run("wnn", views, n_neighbors=k, min_overlap=0.1)
    np.testing.assert_allclose(stage.weighted_samples[1], weights, atol=1e-3)
    np.testing.assert_allclose(dense(found.affinity), overlaps * (overlaps >= 0.1))


def test_wnn_weighs_equal_views_alike_and_noise_less():
    (signal,), _, _ = imvc.make_blobs((50,) * 3, (12,), separation=8, missing=0)
    noise = np.random.default_rng(0).normal(size=(150, 12))
    stages = ["normalize", "wnn", "spectral"]
    twins = sample_weights(imvc.Pipeline(stages, 3, random_state=0).fit([signal, signal + 1]))
    np.testing.assert_allclose(twins, 0.5, atol=1e-3)
    unequal = imvc.Pipeline(stages, 3, random_state=0).fit([signal, noise])
    assert unequal.view_weights_[0] > 0.6


def test_partial_fusion_follows_the_plain_recurrence():
    def normalized(graph, share=1.0):
        rest = graph - np.diag(np.diag(graph))
        rows = rest * share / 2 / rest.sum(axis=1, keepdims=True).clip(1e-300)
        return (rows + rows.T) / 2 + (1 - share / 2) * np.eye(len(graph))

    views = run("scaled-exponential", noisy())[1]
    states = [normalized(view.values) for view in views]
    local = [np.where(p >= np.sort(p)[:, [-5]], p, 0) for p in states]
    local = [t / t.sum(axis=1, keepdims=True) for t in local]
    for _ in range(3):
        padded = np.zeros((3, 60, 60))
        for layer, view, state in zip(padded, views, states, strict=True):
            layer[np.ix_(view.rows, view.rows)] = state
        for v, view in enumerate(views):
            among, shares = np.ix_(view.rows, view.rows), views.mask[view.rows].mean(axis=0)
            others = [normalized(padded[u][among], shares[u]) for u in range(3) if u != v]
            states[v] = normalized(local[v] @ np.mean(others, axis=0) @ local[v].T)
    found = run("partial-fusion", views, n_neighbors=5, n_rounds=3)[1]
    for view, state in zip(found, states, strict=True):
        np.testing.assert_allclose(view.values, state, rtol=1e-3, atol=1e-9)
