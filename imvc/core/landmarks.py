"""Choose the samples that a method learns on when there are too many to use them all."""

import numpy as np

from imvc.core.data import Views
from imvc.numerics.types import Array


def choose_landmarks(views: Views, n_landmarks: int, rng: np.random.Generator) -> Array:
    """Return the ascending positions of `n_landmarks` samples."""
    return np.sort(rng.choice(views.n_samples, n_landmarks, replace=False))
