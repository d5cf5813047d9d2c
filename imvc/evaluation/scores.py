"""Agreement between a clustering and true classes. Every score is a fraction; 1 is best."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from imvc.core.errors import DataError

SCORE_NAMES = ("accuracy", "nmi", "purity", "ari", "f_score")


def contingency(truth: Any, labels: Any) -> Any:
    """Count the samples in each pair of class and cluster."""
    if len(truth) != len(labels) or not len(truth):
        raise DataError(
            f"Scores need one true class for each label; got {len(truth)} and {len(labels)}."
        )
    return metrics.cluster.contingency_matrix(truth, labels)


def accuracy(truth: Any, labels: Any) -> float:
    """Return the share of samples that agree under the best one-to-one matching of clusters."""
    table = contingency(truth, labels)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def score(truth: Any, labels: Any) -> dict[str, float]:
    """Return accuracy, NMI (arithmetic mean), purity, adjusted Rand index and pairwise F-score."""
    table = contingency(truth, labels)
    both, classes, clusters = (
        float(np.sum(counts * (counts - 1.0))) for counts in (table, table.sum(1), table.sum(0))
    )
    return {
        "accuracy": accuracy(truth, labels),
        "nmi": float(metrics.normalized_mutual_info_score(truth, labels)),
        "purity": float(table.max(axis=0).sum() / table.sum()),
        "ari": float(metrics.adjusted_rand_score(truth, labels)),
        "f_score": 2 * both / (classes + clusters) if classes + clusters else 1.0,
    }
