"""How far the views support each sample's label. `calibration` makes a confidence of it.

Each view has a classifier: from where a sample lies among that view's cluster centres, it gives a
probability for each cluster, and it is trusted as far as it proved right on the training samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imvc.core.data import View, Views
from imvc.numerics.centres import held_out_scores
from imvc.numerics.linalg import TINY, one_hot
from imvc.numerics.types import Array

CONFIDENT = 0.8
# No view is beyond doubt, so a further view that agrees always adds support.
MAX_TRUST = 0.9
MAX_DOUBT = 0.2


@dataclass(frozen=True, eq=False)
class ViewClassifier:
    """``weights @ row + offsets`` are log probabilities; `kappa` is the held-out agreement."""

    weights: Array
    offsets: Array
    kappa: float

    def renumbered(self, order: Array) -> ViewClassifier:
        """Return the same classifier with the cluster ``order[i]`` numbered ``i``."""
        return ViewClassifier(self.weights[order], self.offsets[order], self.kappa)


def learn_classifiers(
    features: Views, labels: Array, n_clusters: int
) -> list[ViewClassifier | None]:
    """Return each view's classifier; None for a view that cannot tell any clusters apart."""
    return [_learn(view, labels[view.rows], n_clusters) for view in features]


def support(
    classifiers: Sequence[ViewClassifier | None], features: Views, memberships: Array
) -> Array:
    """Return the geometric mean of each label's membership and its probability by the views.

    A doubt is taken off it, which shrinks as the views for the label outnumber those against.
    """
    labels = memberships.argmax(axis=1)
    belief, majority = np.ones(memberships.shape), np.zeros(len(labels))
    for classifier, view in zip(classifiers, features, strict=True):
        if classifier is not None and view.n_observed:
            # Clusters run down the rows, because NumPy reduces a short last axis slowly.
            odds = np.ascontiguousarray(classifier.weights @ view.values.T)
            odds += classifier.offsets[:, None]
            odds -= odds.max(axis=0)
            np.exp(odds, out=odds)
            trust = MAX_TRUST * classifier.kappa
            odds *= trust / odds.sum(axis=0)
            odds += (1 - trust) / len(odds)
            odds /= odds.max(axis=0)
            belief[view.rows] *= odds.T
            backing = odds[labels[view.rows], np.arange(view.n_observed)]
            majority[view.rows] += 2 * backing - 1
    chosen = np.arange(len(labels)), labels
    agreed = np.sqrt(memberships[chosen] * belief[chosen] / np.maximum(belief.sum(axis=1), TINY))
    doubt = MAX_DOUBT / (1 + np.maximum(majority, 0)) if memberships.shape[1] > 1 else 0
    return agreed * (1 - doubt)


def _learn(view: View, labels: Array, n_clusters: int) -> ViewClassifier | None:
    found = held_out_scores(view.values, labels, n_clusters)
    if found is None:
        return None
    members = one_hot(labels, n_clusters)
    scores = found.scores - found.scores.mean(axis=1, keepdims=True)
    typical = members.T @ scores / np.maximum(members.sum(axis=0), 1)[:, None]
    # For Gaussian clusters, this ratio turns the scores into log probabilities.
    lead, noise = typical[labels, labels].mean(), np.mean((scores - typical[labels]) ** 2)
    if lead <= 0 or found.kappa <= 0:
        return None
    sharpness = lead / max(noise, 1e-3 * lead**2)
    return ViewClassifier(sharpness * found.weights, sharpness * found.offsets, found.kappa)
