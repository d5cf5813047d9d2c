"""Nested clusters. The chain tells the finest ones, the leaves, apart, and a level groups them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from imvc.core.data import Views
from imvc.core.errors import ParameterError
from imvc.model.calibration import Calibration, confidence, learn_calibration
from imvc.model.confidence import ViewClassifier, learn_classifiers
from imvc.model.engine import Run, embedding_of
from imvc.numerics.types import Array

SPLIT_SIGNIFICANCE = 1e-3


class Link(NamedTuple):
    """The valley between two neighbouring leaves, and the view that shows it, if any does."""

    first: int
    second: int
    p_value: float = 1.0
    depth: float = 1.0
    view: str | None = None

    @property
    def is_supported(self) -> bool:
        """Whether there is a valley."""
        return self.view is not None


@dataclass(frozen=True, eq=False)
class Level:
    """One partition: each leaf's cluster, and what a confidence in those clusters is made from."""

    clusters: Array
    classifiers: Sequence[ViewClassifier | None]
    calibration: Calibration

    @classmethod
    def learn(cls, clusters: Array, run: Run, is_noise: bool) -> Level:
        """Learn from a finished run, whose clusters are the leaves."""
        features, memberships = run.features, grouped(run.value.memberships, clusters)
        classifiers = learn_classifiers(features, memberships.argmax(axis=1), memberships.shape[1])
        calibration = learn_calibration(features, embedding_of(run.value), memberships, is_noise)
        return cls(clusters, classifiers, calibration)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.clusters.max()) + 1

    def confidence(self, features: Views, leaves: Array) -> Array:
        """Return the confidence of samples with these memberships of the leaves."""
        memberships = grouped(leaves, self.clusters)
        return confidence(self.classifiers, self.calibration, features, memberships)

    def renumbered(self, order: Array) -> Level:
        """Return the same level with the cluster ``order[i]`` numbered ``i``."""
        classifiers = [each and each.renumbered(order) for each in self.classifiers]
        return Level(
            order.argsort()[self.clusters], classifiers, self.calibration.renumbered(order)
        )


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The levels from coarse to fine, and links that join all the leaves."""

    levels: Sequence[Level]
    links: Sequence[Link]

    @property
    def counts(self) -> list[int]:
        """Each level's number of clusters, by which it is known."""
        return [level.n_clusters for level in self.levels]

    @property
    def is_separated(self) -> bool:
        """Whether a valley supports every split, so that the leaves were found by division."""
        return bool(self.links) and all(link.is_supported for link in self.links)

    def position(self, n_clusters: int) -> int:
        """Return where the level with so many clusters stands."""
        if n_clusters not in self.counts:
            raise ParameterError(
                f"No level has {n_clusters!r} clusters. The levels have: "
                f"{', '.join(map(str, self.counts))}."
            )
        return self.counts.index(n_clusters)

    def renumbered(self, order: Array) -> Hierarchy:
        """Renumber the level that has as many clusters as `order` lists."""
        levels, position = list(self.levels), self.position(len(order))
        levels[position] = levels[position].renumbered(order)
        return Hierarchy(levels, self.links)

    def splits(self) -> pd.DataFrame:
        """Return a row for each cluster that a level splits off, with its weakest valley."""
        rows, above = [], np.zeros(len(self.links) + 1, dtype=np.intp)
        for level in self.levels:
            weakest: dict[int, tuple[int, Link]] = {}
            for link in sorted(self.links, key=lambda link: link.p_value):
                ends = level.clusters[[link.first, link.second]].tolist()
                if above[link.first] == above[link.second] and ends[0] != ends[1]:
                    weakest |= dict.fromkeys(ends, (int(above[link.first]), link))
            for cluster, (parent, link) in sorted(weakest.items()):
                rows.append(
                    (level.n_clusters, cluster, parent, link.view, link.depth, link.p_value)
                )
            above = level.clusters
        columns = ["level", "cluster", "parent", "view", "depth", "p_value"]
        return pd.DataFrame(rows, columns=columns)


def grouped(leaves: Array, clusters: Array) -> Array:
    """Turn memberships of the leaves into those of their `clusters`.

    A cluster counts as its likeliest leaf, so a sample's labels at all levels are nested.
    """
    order = np.argsort(clusters, kind="stable")
    starts = clusters[order].searchsorted(np.arange(clusters.max() + 1))
    best = np.maximum.reduceat(leaves.take(order, axis=1), starts, axis=1)
    return best / best.sum(axis=1, keepdims=True)
