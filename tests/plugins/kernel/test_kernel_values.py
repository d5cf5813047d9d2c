import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import imvc
from imvc.core.errors import TooLargeError
from imvc.numerics.kernels import FactoredKernel, kernel_eigen, kernel_factor
from imvc.numerics.linalg import dense
from imvc.numerics.subspaces import improve_eigen, overlap


def kernel_of(name, values, kind=imvc.Kind.FEATURES, **params):
    views = imvc.as_views([imvc.Table("a", values, kind=kind)])
    return imvc.stage(name, **params).fit(views, imvc.Context(3))[0].values


def centred(kernel):
    kernel = dense(kernel)
    return kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()


def test_a_factored_kernel_serves_as_an_array(rng):
    factor, block = rng.normal(size=(9, 3)), rng.normal(size=(9, 2))
    kernel, plain = FactoredKernel(factor), factor @ factor.T
    uses = [
        lambda k: k @ block,
        lambda k: block.T @ k,
        lambda k: k.diagonal(),
        lambda k: k.sum(axis=1),
        lambda k: k.sum(axis=1, keepdims=True),
        lambda k: k.sum(),
        lambda k: k[[1, 4]],
        lambda k: k[np.ix_([1, 4], [0, 2])],
        lambda k: sum([k, 2 * k.T]) / 3,
        lambda k: k.mean(axis=0),
        lambda k: np.linalg.eigvalsh(k),
        lambda k: dense(pickle.loads(pickle.dumps(k))),
    ]
    for use in uses:
        assert np.shape(use(kernel)) == np.shape(use(plain))
        assert np.allclose(use(kernel), use(plain))


@pytest.mark.parametrize("rank", [1, 4, 12])
def test_the_factor_rebuilds_the_kernel(rng, rank):
    points = rng.normal(size=(12, rank))
    for kernel in (points @ points.T, sparse.csr_array(points @ points.T)):
        factor = kernel_factor(kernel)
        assert np.allclose(factor @ factor.T, dense(kernel))


def test_the_factor_drops_negative_eigenvalues():
    factor = kernel_factor(np.array([[0.0, 2], [2, 0]]))
    assert np.allclose(factor @ factor.T, 1)


def test_eigenvectors_beyond_the_rank_are_zero(rng):
    factor = rng.normal(size=(20, 2))
    for kernel in (FactoredKernel(factor), factor @ factor.T):
        values, vectors = kernel_eigen(kernel, 4)
        assert np.allclose(vectors.T @ vectors, np.diag([1, 1, 0, 0]))
        assert np.allclose(vectors * values @ vectors.T, factor @ factor.T)


def test_the_gaussian_kernel_is_the_same_from_features_and_distances(rng):
    points = rng.normal(size=(30, 4)) + 1e6
    distances = pdist(points)
    expected = np.exp(-squareform(distances**2) / (2 * 0.7**2 * np.median(distances**2)))
    assert np.allclose(kernel_of("gaussian-kernel", points, bandwidth=0.7), expected)
    given = kernel_of("gaussian-kernel", squareform(distances), imvc.Kind.DISTANCES, bandwidth=0.7)
    assert np.allclose(given, expected)


def test_a_pair_absent_from_sparse_distances_is_not_similar():
    distances = sparse.csr_array([[0, 1.0, 0], [1, 0, 1], [0, 1, 0]])
    near = np.exp(-0.5)
    expected = [[1, near, 0], [near, 1, near], [0, near, 1]]
    assert np.allclose(kernel_of("gaussian-kernel", distances, imvc.Kind.DISTANCES), expected)


@pytest.mark.parametrize("name", ["gaussian-kernel", "linear-kernel"])
@pytest.mark.parametrize("form", ["narrow", "wide", "sparse"])
def test_large_views_are_factored_and_keep_their_leading_eigenvectors(name, form):
    (points,), _, _ = imvc.make_blobs((200,) * 3, (10 if form == "narrow" else 550,), separation=25)
    if form == "sparse":
        points = sparse.csr_array(np.maximum(points - 1.5, 0))
    quick, exact = kernel_of(name, points), kernel_of(name, points, rank="full")
    assert isinstance(quick, FactoredKernel)
    assert overlap(kernel_eigen(centred(quick), 2)[1], kernel_eigen(centred(exact), 2)[1]) > 1.98


def test_centring_agrees_for_every_storage(rng):
    factor = rng.normal(size=(10, 3)) + 2
    plain = factor @ factor.T
    lengths = np.sqrt(centred(plain).diagonal())
    for kernel in (plain, sparse.csr_array(plain), FactoredKernel(factor)):
        views = imvc.as_views([factor]).with_values([kernel])
        result = imvc.stage("center-kernel").fit(views, imvc.Context(2))[0].values
        assert np.allclose(result, centred(plain) / np.outer(lengths, lengths))


def test_krylov_steps_climb_to_the_leading_eigenvectors(rng):
    matrix = rng.normal(size=(60, 60))
    matrix += matrix.T
    basis, traces = np.linalg.qr(rng.normal(size=(60, 3)))[0], []
    for _ in range(40):
        _, basis = improve_eigen(matrix, basis)
        traces.append(np.vdot(basis, matrix @ basis))
    assert np.diff(traces).min() > -1e-9
    assert traces[-1] == pytest.approx(np.linalg.eigvalsh(matrix)[-3:].sum())


@pytest.mark.parametrize(
    ("method", "params"), [("limkkc", {"landmarks": None}), ("ee-imvc", {"rank": "full"})]
)
def test_a_quadratic_fit_that_cannot_fit_is_refused(rng, method, params):
    with pytest.raises(TooLargeError, match="'auto'"):
        imvc.make(method, 3, **params).fit([rng.normal(size=(400_000, 1))])


def test_a_low_rank_kernel_of_a_wide_view_has_the_exact_ones_eigenvectors(rng):
    """Most of each row is noise of its own size, which the approximation leaves out."""
    points = np.repeat(rng.normal(size=(4, 400)), 150, axis=0) * 0.3
    points += rng.normal(size=points.shape) * rng.uniform(0.5, 1.5, (600, 1))
    bases = []
    for rank in ("auto", "full"):
        views = imvc.as_views([points])
        for step in (imvc.stage("gaussian-kernel", rank=rank), imvc.stage("center-kernel")):
            views = step.fit(views, imvc.Context(4))
        assert isinstance(views[0].values, FactoredKernel) == (rank == "auto")
        bases.append(imvc.stage("spectral-embedding").fit(views, imvc.Context(3))[0].values)
    assert np.square(bases[0].T @ bases[1]).sum() > 2.99


def test_a_remainder_counts_wherever_the_kernel_is_read(rng):
    factor, remainder, block = rng.normal(size=(7, 2)), rng.random(7), rng.normal(size=(7, 3))
    kernel, plain = FactoredKernel(factor, remainder), factor @ factor.T + np.diag(remainder)
    assert np.allclose(kernel, plain)
    assert np.allclose(kernel @ block, plain @ block)
    assert np.allclose(kernel.diagonal(), plain.diagonal())
    assert np.allclose(kernel.sum(axis=1), plain.sum(axis=1))
    for key in (2, [4, 1], slice(3, 6)):
        assert np.allclose(kernel[key], plain[key])
