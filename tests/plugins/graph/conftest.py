import numpy as np
import pytest

import imvc
from imvc.core.context import Context
from imvc.core.recipes import stage
from imvc.model.stepping import advance


@pytest.fixture
def features():
    """Three overlapping clusters in three views, each of which lacks a quarter of the samples."""
    rng = np.random.default_rng(0)
    centres = np.repeat(1.2 * np.eye(3, 6), 20, axis=0)
    mask = np.arange(60)[:, None] % 4 != np.arange(3)
    return imvc.as_views([centres + 0.4 * rng.normal(size=(60, 6)) for _ in range(3)], mask)


@pytest.fixture
def run():
    """Fit stages, each a name or (name, parameters); give the value and the last one's history."""

    def fit(value, *entries):
        for entry in entries:
            name, params = (entry, {}) if isinstance(entry, str) else entry
            built, context = stage(name, **params), Context(3)
            value = advance(built, value, context)
        return value, context.history

    return fit
