"""Incomplete views of the handwritten digits that scikit-learn bundles, for an offline demo."""

import numpy as np
from sklearn.datasets import load_digits

from imvc.core.data import Views
from imvc.inputs.intake import as_views
from imvc.numerics.types import Array
from imvc.studies.masks import simulate_missing


def digit_views(missing: float = 0.3, seed: int = 0) -> tuple[Views, Array]:
    """Return four descriptions of 1,797 digits, each hidden for some of them, and the digits.

    The images are from the UCI optical digits set of E. Alpaydin and C. Kaynak.
    """
    digits = load_digits()
    images = digits.images
    down, across = np.gradient(images, axis=(1, 2))
    edges = np.maximum(np.stack([down, -down, across, -across], axis=1), 0)
    descriptions = {
        "pixels": images,
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "edges": edges.reshape(-1, 4, 4, 2, 4, 2).sum(axis=(3, 5)),
        "spectrum": np.abs(np.fft.rfft2(images)),
    }
    views = {name: values.reshape(len(images), -1) for name, values in descriptions.items()}
    mask = simulate_missing((len(images), len(views)), missing, random_state=seed).mask
    return as_views(views, mask), digits.target
