import numpy as np
import pytest
from scipy import sparse

from imvc.numerics.eigen import principal_axes, top_eigen
from imvc.numerics.linalg import column_moments
from imvc.numerics.subspaces import improve_eigen


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@pytest.mark.parametrize("rank", [0, 2, 7, 25, 200])
@pytest.mark.parametrize("k", [5, 20])
def test_krylov_steps_stay_orthonormal_when_directions_run_out(k, rank, dtype, tol):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(200, rank)) * 0.8 ** np.arange(rank)
    matrix = (factor @ factor.T).astype(dtype)
    basis = rng.normal(size=(200, k)).astype(dtype)
    basis[:, -1] = 0
    for _ in range(40):
        values, basis = improve_eigen(matrix, basis)
        assert np.abs(basis.T @ basis - np.eye(k)).max() < tol
    expected = np.linalg.eigvalsh(matrix)[::-1][:k]
    assert np.abs(values - expected).max() <= tol * expected[0]


@pytest.mark.parametrize("size", [1e-60, 1, 1e60])
@pytest.mark.parametrize("k", [3, 30])
def test_dense_eigenpairs_hold_beyond_the_range_of_single_precision(k, size):
    matrix = np.random.default_rng(0).normal(size=(300, 300))
    matrix = (matrix + matrix.T) * size
    values, vectors = top_eigen(matrix, k, tol=1e-9)
    assert np.allclose(values / size, np.linalg.eigvalsh(matrix / size)[::-1][:k])
    assert np.abs(matrix @ vectors - vectors * values).max() < 1e-6 * size


def test_column_moments_add_up_over_blocks():
    values = np.random.default_rng(0).normal(1e6, 2, size=(333, 700))
    values[:, 0] = 0.1
    _, deviations = column_moments(values)
    assert deviations[0] == 0
    assert np.allclose(deviations[1:], values[:, 1:].std(axis=0))


def test_a_wide_table_has_the_same_axes_through_its_gram_matrix():
    values = np.random.default_rng(0).normal(size=(120, 400))
    centre = values.mean(axis=0)
    sizes, axes = principal_axes(values, 3, centre=centre)
    plain_sizes, plain_axes = principal_axes(sparse.csr_array(values), 3, centre=centre)
    assert np.allclose(sizes, plain_sizes)
    assert np.allclose(axes, plain_axes)
