"""The graph networks' sparse and hand-made parts, beside dense ones and autograd."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import imvc
from imvc.numerics.linalg import dense

torch = pytest.importorskip("torch")

from imvc_omics.graph_networks import Stack  # noqa: E402
from imvc_omics.integrao import divergence, misalignment  # noqa: E402
from imvc_omics.mrgcn import sample_pairs  # noqa: E402


@pytest.fixture
def graphs():
    """Directed graphs of views of unequal length, with their features."""
    arrays, mask, _ = imvc.make_blobs((15, 15, 15))
    mask[np.flatnonzero(mask.all(axis=1))[:5], 1] = False
    views = imvc.as_views(arrays, mask)
    found = imvc.stage("knn-graph", n_neighbors=4).fit(views, imvc.Context(3))
    return replace(found, source=views)


@pytest.fixture
def stack(graphs):
    return Stack(graphs.source, imvc.Context(3), "cpu")


def test_propagation_and_its_gradient_are_the_dense_products(graphs, stack):
    rows, slope = stack.features.clone().requires_grad_(), stack.features.cos()
    image = stack.propagation([view.values for view in graphs])(rows)
    image.backward(slope)
    for v, view in enumerate(graphs):
        graph, n = stack.tensor(dense(view.values)), view.n_observed
        torch.testing.assert_close(image[v, :n], graph @ rows[v, :n])
        torch.testing.assert_close(rows.grad[v, :n], graph.T @ slope[v, :n])
        assert not image[v, n:].any() and not rows.grad[v, n:].any()


def test_pairs_stay_among_a_views_own_rows(graphs, stack):
    edges = stack.joined([view.values for view in graphs])
    partners, joined = sample_pairs(edges, stack.lengths, np.random.default_rng(0))
    nodes, is_row = np.tile(np.arange(edges.shape[0]), 2), stack.mask.flatten().numpy() > 0
    np.testing.assert_array_equal(joined, dense(edges)[nodes, partners] > 0)
    np.testing.assert_array_equal(joined[: len(is_row)], is_row)
    assert (nodes // stack.lengths.max() == partners // stack.lengths.max()).all()
    assert is_row[partners[is_row[nodes]]].all()


def test_the_divergence_and_its_gradient_are_autograds():
    rng = np.random.default_rng(0)
    codes, target = torch.tensor(rng.normal(size=(12, 3)), requires_grad=True), rng.random((12, 12))
    target = torch.tensor(target + target.T).fill_diagonal_(0)
    target, others = target / target.sum(), ~torch.eye(12, dtype=bool)
    kernel = (1 / (1 + (codes[:, None] - codes).square().sum(dim=-1)))[others]
    plain = -(target[others] * (kernel / kernel.sum()).log()).sum()
    found = divergence(codes, target, 1.0)
    torch.testing.assert_close(found, (plain, torch.autograd.grad(plain, codes)[0]))


def test_misalignment_sums_over_pairs_of_views(graphs, stack):
    codes, squares, n_shared = stack.features[:, :, :5], 0, []
    for u, v in combinations(range(3), 2):
        _, in_u, in_v = np.intersect1d(graphs[u].rows, graphs[v].rows, return_indices=True)
        squares += (codes[u, in_u] - codes[v, in_v]).square().mean(dim=1).sum().item()
        n_shared.append(len(in_u))
    assert misalignment(stack, graphs)(codes).item() == pytest.approx(squares / np.mean(n_shared))


@pytest.mark.parametrize(
    ("name", "terms"), [("mrgcn", ["features", "graphs"]), ("integrao", ["graphs", "alignment"])]
)
def test_the_losses_fall(graphs, name, terms):
    context = imvc.Context(3)
    imvc.stage(name, epochs=40).fit(graphs, context)
    assert all(context.history[term][-1] < 0.95 * context.history[term][0] for term in terms)


@pytest.mark.parametrize("name", ["mrgcn", "integrao"])
def test_an_absent_device_is_refused(graphs, name):
    with pytest.raises(imvc.ParameterError, match="not available"):
        imvc.stage(name, device="cuda:99").fit(graphs, imvc.Context(3))
