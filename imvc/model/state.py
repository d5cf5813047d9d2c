"""What a fit returns: one immutable state, which the estimator exposes and a model file stores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from imvc.core.data import Consensus, Views
from imvc.core.errors import ImvcError
from imvc.core.stages import Stage
from imvc.inputs.schema import ViewSchema, convert
from imvc.model.batches import adapted
from imvc.model.blocks import by_blocks
from imvc.model.calibration import Calibration, confidence
from imvc.model.confidence import ViewClassifier
from imvc.model.engine import Choices, History, apply_stages, embedding_of
from imvc.model.equal_rows import first_equal, row_keys
from imvc.model.hierarchy import Hierarchy, grouped
from imvc.model.pattern_check import check_pattern
from imvc.model.profiles import Profiles
from imvc.model.typicality import excess_over_range, typicality
from imvc.model.voting import Voters
from imvc.model.warm_up import Buffer
from imvc.numerics.types import Array, Matrix


class NoSamplesError(ImvcError, AttributeError):
    """A per-sample result was asked of a model that was saved without any."""


class NoTreeError(ImvcError, AttributeError):
    """A level was asked of a model that has only one."""


@dataclass(frozen=True, eq=False)
class SampleResults:
    """Everything that a model says of single samples.

    With a hierarchy, `leaves` are the memberships of its leaves, and `confidences` has a column for
    each level.
    """

    sample_ids: Array
    mask: Array
    memberships: Array
    embedding: Matrix
    confidence: Array
    batch: Array | None = None
    leaves: Array | None = None
    confidences: Array | None = None

    @cached_property
    def labels(self) -> Array:
        """Each sample's cluster."""
        return self.memberships.argmax(axis=1)


@dataclass(frozen=True, eq=False)
class FittedState:
    """All that a model has learned.

    Attributes
    ----------
    n_leading : int
        How many of the first stages map features to features. `classifiers` and `voters` work on
        their output.
    cluster_order : int array
        The last stage's column for each cluster or, with a hierarchy, for each leaf.
    n_dimensions : int
        The embedding's width.
    profiles : list or None
        For each view, what a new cohort is compared with, if anything. None in a format-1 model.
    voters : Voters or None
        The training samples, if some stage has no map for new ones.
    warm_up : list or None
        A stream's first samples, until there are enough of them.
    samples : SampleResults or None
        None in a model that was saved without them.
    hierarchy : Hierarchy or None
        The nested clusters of a fit that was given no number. `classifiers`, `calibration` and
        the samples' memberships and confidence are then those of one of its levels.
    """

    schema: list[ViewSchema]
    stages: Sequence[Stage]
    n_leading: int
    cluster_order: Array
    n_dimensions: int
    classifiers: Sequence[ViewClassifier | None]
    calibration: Calibration
    view_weights: Array | None
    history: History
    choices: Choices
    seed: int
    n_samples_seen: int
    profiles: Profiles
    voters: Voters | None = None
    warm_up: Buffer | None = None
    samples: SampleResults | None = None
    hierarchy: Hierarchy | None = None

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.calibration.offsets)

    @property
    def view_names(self) -> list[str]:
        """The names of the training views."""
        return [each.name for each in self.schema]

    @property
    def results(self) -> SampleResults:
        """`samples`, or an error that says how to get them."""
        if self.samples is None:
            raise NoSamplesError(
                "This model was saved without its samples' results. Load it from its result "
                "folder, save it with keep_samples=True, or use model.assign(views)."
            )
        return self.samples

    @property
    def tree(self) -> Hierarchy:
        """`hierarchy`, or an error that says how to get one."""
        if self.hierarchy is None:
            raise NoTreeError(
                "This model has no tree of clusters. The default method builds one when it is "
                "fitted without a fixed number of them."
            )
        return self.hierarchy

    @cached_property
    def pattern_check(self) -> dict[str, Any]:
        """The test of whether the clusters are associated with missingness."""
        return check_pattern(self.results.labels, self.results.mask, self.view_names)

    @property
    def level_labels(self) -> dict[str, Array]:
        """Each level's labels, under ``k`` and its number of clusters."""
        levels, best = self.tree.levels, np.asarray(self.results.leaves).argmax(axis=-1)
        return {f"k{level.n_clusters}": level.clusters[best] for level in levels}

    def features(self, converted: Views) -> Views:
        """Return samples as the leading stages scale and reduce them."""
        features: Views = apply_stages(self.stages[: self.n_leading], converted)
        return features

    def outcomes(self, features: Views, consensus: Consensus) -> tuple[Array, Matrix, Array]:
        """Return the memberships, embedding and confidence that a consensus stands for.

        With a hierarchy, they are the leaves' memberships and every level's confidence.
        """
        if consensus.coordinates is not None:
            consensus = consensus.replace(embedding=consensus.coordinates)
        memberships = consensus.memberships[:, self.cluster_order]
        if self.hierarchy is not None:
            each = [level.confidence(features, memberships) for level in self.hierarchy.levels]
            return memberships, embedding_of(consensus), np.column_stack(each)
        chances = confidence(self.classifiers, self.calibration, features, memberships)
        return memberships, embedding_of(consensus), chances

    def describing(
        self, data: Views, outcomes: Sequence[Matrix], rows: Array | None
    ) -> FittedState:
        """Return this state with results for `data`: these `rows` of the outcomes, or all."""
        parts = outcomes if rows is None else [part[rows] for part in outcomes]
        memberships, embedding, chances = parts
        found = SampleResults(
            data.sample_ids, data.mask, memberships, embedding, chances, data.batch
        )
        if self.hierarchy is None:
            return replace(self, samples=found)
        found = replace(found, leaves=memberships, confidences=chances)
        return replace(self, samples=found).at_level(self.n_clusters)

    def at_level(self, n_clusters: int) -> FittedState:
        """Return this state at the level of its hierarchy that has so many clusters."""
        position = self.tree.position(n_clusters)
        level, samples = self.tree.levels[position], self.samples
        if samples is not None:
            assert samples.leaves is not None and samples.confidences is not None
            memberships = grouped(samples.leaves, level.clusters)
            chances = samples.confidences[:, position]
            samples = replace(samples, memberships=memberships, confidence=chances)
        return replace(
            self, classifiers=level.classifiers, calibration=level.calibration, samples=samples
        )

    def adapted_to(self, data: Views) -> FittedState:
        """Return this state with stages that have met the batches of `data`."""
        return replace(self, stages=list(adapted(self.stages, self.schema, data, self.seed)))

    def placing(self, data: Views, *, are_new: bool = False) -> FittedState:
        """Return this state with results for samples whose views match the schema.

        If they `are_new`, any that is unlike the training samples loses confidence.
        """

        def place(start: int, stop: int) -> tuple[Matrix, ...]:
            given = data.between(start, stop)
            block = convert(self.schema, given, self.stages[0].takes_any_storage)
            keys, features = row_keys(block), self.features(block)
            if self.voters is None:
                consensus = apply_stages(self.stages[self.n_leading :], features)
            else:
                consensus = self.voters.place(features)
            excess = excess_over_range(self.profiles if are_new else None, given)
            return keys, excess, *self.outcomes(features, consensus)

        keys, excess, *outcomes = by_blocks(place, data.n_samples, "assigning samples")
        if are_new:
            outcomes[-1] = (outcomes[-1].T * typicality(excess, data.batches)).T
        return self.describing(data, outcomes, first_equal(self.schema, data, keys))

    def renumbered(self, order: Array) -> FittedState:
        """Return this state with the cluster ``order[i]`` numbered ``i``."""
        if self.hierarchy is not None:
            return replace(self, hierarchy=self.hierarchy.renumbered(order)).at_level(len(order))
        memberships = self.results.memberships.take(order, axis=1)
        return replace(
            self,
            cluster_order=self.cluster_order[order],
            classifiers=[each and each.renumbered(order) for each in self.classifiers],
            calibration=self.calibration.renumbered(order),
            samples=replace(self.results, memberships=memberships),
        )

    def by_size(self) -> FittedState:
        """Return this state with the clusters of every level numbered from the largest down."""
        if (hierarchy := self.hierarchy) is None:
            return self.renumbered(largest_first(self.results.memberships))
        for count, labels in zip(hierarchy.counts, self.level_labels.values(), strict=True):
            sizes = np.bincount(labels, minlength=count)
            hierarchy = hierarchy.renumbered(np.argsort(-sizes, kind="stable"))
        return replace(self, hierarchy=hierarchy).at_level(self.n_clusters)


def largest_first(memberships: Array) -> Array:
    """Return the columns in the order of their clusters' sizes."""
    sizes = np.bincount(memberships.argmax(axis=1), minlength=memberships.shape[1])
    return np.argsort(-sizes, kind="stable")
