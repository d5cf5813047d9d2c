"""IMSR's linear form beside the dense one."""

import numpy as np
import pytest

import imvc
from imvc.plugins.graph.imsr import SelfRepresentation, filled_rows


def test_the_coefficients_are_each_rows_ridge_regression_on_the_others(rng):
    rows, basis = rng.normal(size=(20, 6)), np.linalg.qr(rng.normal(size=(20, 3)))[0]
    plain, projector = np.zeros((20, 20)), basis @ basis.T
    for i in range(20):
        others = np.arange(20) != i
        system = rows[others] @ rows[others].T + 3.5 * np.eye(19)
        plain[i, others] = np.linalg.solve(
            system, rows[others] @ rows[i] + 2 * projector[i, others]
        )
    found = SelfRepresentation(rows, basis, 1.5, 2.0)
    np.testing.assert_allclose(found.residual(np.eye(20)), np.eye(20) - plain, atol=1e-12)
    np.testing.assert_allclose(found.symmetric() @ np.eye(20), (plain + plain.T) / 2, atol=1e-12)
    terms = [np.square(part).sum() for part in (rows - plain @ rows, plain, plain - projector)]
    assert found.objective() == pytest.approx(np.dot([1, 1.5, 2], terms))


def test_missing_rows_approach_the_exact_solve_and_observed_ones_stay(rng):
    start, missing = rng.normal(size=(20, 4)), np.arange(20) < 6
    coefficients = SelfRepresentation(start, np.eye(20, 2), 1.0, 1.0)
    rows, unknown = start, missing[:, None] & (np.arange(4) < 2)
    for _ in range(50):
        rows = filled_rows(rows, unknown, coefficients)
    residual = coefficients.residual(np.eye(20))
    exact = np.linalg.lstsq(residual[:, missing], -residual[:, ~missing] @ start[~missing, :2])[0]
    np.testing.assert_allclose(rows[missing, :2], exact, atol=1e-6)
    np.testing.assert_array_equal(rows[~unknown], start[~unknown])


def test_the_objective_never_rises(blobs):
    context = imvc.Context(3)
    basis = imvc.stage("imsr", tol=0.0).fit(blobs[0], context).embedding
    assert np.diff(context.history["objective"]).max() < 0
    np.testing.assert_allclose(basis.T @ basis, np.eye(3), atol=1e-9)
