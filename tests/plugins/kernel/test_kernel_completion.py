import numpy as np
import pytest

import imvc
from imvc.numerics.graphs import laplacian
from imvc.numerics.kernels import FactoredKernel, kernel_factor
from imvc.numerics.linalg import dense

FILLS = [f"{kind}-kernel-completion" for kind in ("zero", "mean", "laplacian", "collective")]


def kernels(n_views=2, first_complete=False, **params):
    arrays, mask, _ = imvc.make_blobs((20, 20, 20), (5, 7, 4)[:n_views], separation=4)
    mask[:, 0] |= first_complete
    return run("gaussian-kernel", imvc.as_views(arrays, mask), **params)


def run(name, views, **params):
    return imvc.stage(name, **params).fit(views, imvc.Context(3))


def smoothest(view, graph):
    """The kernel T K T' that minimises tr(L T K T'), by the textbook formula."""
    cost, seen = laplacian(dense(graph)), view.rows
    gap = np.setdiff1d(np.arange(len(cost)), seen)
    spread = np.eye(len(cost))[:, seen]
    spread[gap] = -np.linalg.solve(cost[np.ix_(gap, gap)], cost[np.ix_(gap, seen)])
    return spread @ dense(view.values) @ spread.T


@pytest.mark.parametrize("name", FILLS)
@pytest.mark.parametrize("centre", [False, True])
def test_a_completed_kernel_keeps_its_observed_block_and_its_range(name, centre):
    views = kernels(3, first_complete=True)
    views = run("center-kernel", views) if centre else views
    for before, after in zip(views, run(name, views), strict=True):
        whole = dense(after.values)
        assert np.allclose(whole[np.ix_(before.rows, before.rows)], before.values)
        assert np.linalg.eigvalsh(whole).min() > -1e-9
        assert np.abs(whole).max() <= 1 + 1e-9


@pytest.mark.parametrize("name", FILLS)
def test_an_approximate_kernel_keeps_its_exact_diagonal(name):
    views = kernels(first_complete=True, rank=4)
    assert np.allclose(run(name, views)[1].values.diagonal()[views[1].rows], 1)


def test_zero_and_mean_completion():
    views = kernels()
    gap, seen = ~views.mask[:, 0], views[0].rows
    assert not run(FILLS[0], views)[0].values[gap].any()
    assert np.allclose(run(FILLS[1], views)[0].values[gap][:, seen], views[0].values.mean(axis=0))


@pytest.mark.parametrize("params", [{"bandwidth": 0.4}, {"bandwidth": 3, "rank": 8}])
def test_laplacian_completion_is_the_closed_form(params):
    views = kernels(first_complete=True, **params)
    views = views.with_values(FactoredKernel(kernel_factor(view.values)) for view in views)
    expected = smoothest(views[1], views[0].values)
    assert np.allclose(run(FILLS[2], views)[1].values, expected, atol=1e-6)
    assert np.allclose(run(FILLS[3], views, max_iter=1)[1].values, expected, atol=1e-6)


def test_collective_completion_ends_at_its_fixed_point():
    views = kernels(3, bandwidth=0.5)
    done = [dense(view.values) for view in run(FILLS[3], views, tol=1e-9)]
    for view, whole in zip(views, done, strict=True):
        assert np.allclose(whole, smoothest(view, sum(done) - whole), atol=1e-6)


def test_samples_that_the_graph_does_not_reach_get_the_mean():
    views = kernels(first_complete=True)
    views = views.with_values([np.eye(views.n_samples), views[1].values])
    assert np.allclose(run(FILLS[2], views)[1].values, run(FILLS[1], views)[1].values, atol=1e-6)


def test_mikc_ock_without_a_complete_view_names_cokl(blobs):
    with pytest.raises(imvc.DataError, match="'cokl'"):
        imvc.make("mikc-ock", 3).fit(blobs[0])
