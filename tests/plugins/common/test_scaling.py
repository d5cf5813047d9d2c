"""The scalings, against what they say that they do."""

import numpy as np
import pytest

import imvc
from imvc.numerics.linalg import dense


def scaled(name, values, **params):
    return dense(imvc.stage(name, **params).fit(imvc.as_views([values]), imvc.Context(2))[0].values)


def test_normalize_leaves_a_cluster_at_the_mean_together(rng):
    values = np.repeat([-3.0, 0, 3], 30)[:, None] + rng.normal(size=(90, 40))
    soft, hard = (scaled("normalize", values, softness=softness) for softness in (1, 0))
    assert np.allclose(np.linalg.norm(hard, axis=1), 1)
    assert np.linalg.norm(soft, axis=1).mean() == pytest.approx(1, abs=0.15)
    assert soft[30:60].var(axis=0).sum() < hard[30:60].var(axis=0).sum() / 3


def test_the_papers_scalings(rng):
    values = rng.gamma(2, size=(30, 6))
    assert np.allclose(np.linalg.norm(scaled("unit-columns", values), axis=0), 1)
    assert np.allclose(scaled("unit-sum", values), 30 * values / values.sum())
    rows = scaled("standardize-rows", values)
    assert np.allclose(rows @ rows.T, np.corrcoef(values))
