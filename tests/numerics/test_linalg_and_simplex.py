import numpy as np
import pytest
import scipy.linalg
import scipy.special
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from imvc.numerics import linalg, simplex, text


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_row_and_column_operations_match_plain_forms(rng, storage):
    plain = rng.poisson(0.7, (12, 5)).astype(float)
    plain[3] = 0
    matrix, rows = storage(plain), np.arange(12) * 2
    padded = np.zeros((25, 5))
    padded[rows] = plain
    pairs = [
        (linalg.unit_rows(matrix), normalize(plain)),
        (linalg.stochastic_rows(matrix), normalize(plain, "l1")),
        (linalg.scale_columns(matrix, np.arange(5.0)), plain * np.arange(5)),
        (linalg.scatter_rows(matrix, rows, 25), padded),
        (linalg.side_by_side([matrix, plain[:, :1]]), np.hstack([plain, plain[:, :1]])),
        (linalg.column_moments(matrix), (plain.mean(axis=0), plain.std(axis=0))),
        (text.inverse_frequencies(matrix), TfidfTransformer().fit(plain).idf_),
        (matrix, plain),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(linalg.dense(found), expected)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_constant_column_has_no_deviation_at_all(storage):
    assert linalg.column_moments(storage(np.full((37, 1), 0.1)))[1] == 0


def test_polar_softmax_and_shrinkage_match_references(rng):
    matrix = rng.normal(size=(6, 3))
    np.testing.assert_allclose(linalg.polar(matrix), scipy.linalg.polar(matrix)[0])
    np.testing.assert_allclose(linalg.softmax(matrix + 1e4), scipy.special.softmax(matrix, axis=1))
    shrunk = np.sign(matrix) * np.maximum(np.abs(matrix) - 0.5, 0)
    np.testing.assert_allclose(linalg.soft_threshold(matrix, 0.5), shrunk)


def test_pattern_groups_partition_the_rows(rng):
    mask = rng.random((200, 12)) < 0.9
    groups = linalg.pattern_groups(mask)
    assert len(groups) == len(np.unique(mask, axis=0))
    assert sorted(np.concatenate([rows for _, rows in groups])) == list(range(200))
    assert all((mask[rows] == pattern).all() for pattern, rows in groups)


def assert_optimal_on_simplex(weights, gradient):
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert gradient[weights > 1e-9].max() == pytest.approx(gradient.min(), abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_simplex_solutions_meet_their_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    point, factor, losses = rng.normal(size=7), rng.normal(size=(7, 1 + seed)), rng.random(7) + 0.1
    projected = simplex.project_simplex(point)
    assert_optimal_on_simplex(projected, projected - point)
    solved = simplex.simplex_qp(factor @ factor.T, point)
    assert_optimal_on_simplex(solved, factor @ factor.T @ solved - point)
    weights = simplex.power_weights(losses, 3)
    assert_optimal_on_simplex(weights, 3 * weights**2 * losses)


def test_minus_infinity_is_held_at_zero():
    assert simplex.project_simplex(np.array([-np.inf, 0.0, 0.0])).tolist() == [0, 0.5, 0.5]
