import numpy as np
import pytest

import imvc
from imvc.numerics.linalg import one_hot, polar


def fitted(missing, **params):
    arrays, mask, _ = imvc.make_blobs((30,) * 4, separation=2.5, missing=missing)
    views, context = imvc.as_views(arrays, mask), imvc.Context(4)
    for name in ("gaussian-kernel", "center-kernel"):
        views = imvc.stage(name).fit(views, context)
    found = imvc.stage("os-lf-imvc", tol=1e-12, **params).fit(views, context)
    return views, found, context.history["objective"]


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_objective_never_falls(missing):
    _, found, trace = fitted(missing)
    assert np.diff(trace).min() > -1e-9 and trace[-1] > trace[0]
    assert found.view_weights.min() > 0 and np.linalg.norm(found.view_weights) == pytest.approx(1)
    assert len(set(found.memberships.argmax(axis=1))) == 4


def test_it_ends_at_the_best_rotations_weights_and_missing_rows_for_its_labels():
    views, found, trace = fitted(0.3, regularization=0.0)
    members, agreements = one_hot(found.memberships.argmax(axis=1), 4), []
    for view, observed in zip(views, views.mask.T, strict=True):
        constant = np.full(view.n_observed, view.n_observed**-0.5)
        partition = np.column_stack([constant, np.linalg.eigh(view.values)[1][:, -3:]])
        # The best rotation, and the best orthonormal block, each reach a nuclear norm.
        parts = partition.T @ members[observed], members[~observed]
        agreements.append(sum(np.vdot(polar(part), part) for part in parts))
    assert trace[-1] == pytest.approx(np.linalg.norm(agreements))
    np.testing.assert_allclose(found.view_weights, agreements / np.linalg.norm(agreements), 1e-5)
