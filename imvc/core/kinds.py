"""The kinds of value that pass between stages, and a stage's roles and abilities."""

from enum import StrEnum


class Kind(StrEnum):
    """What a stage takes or gives."""

    # One value per view, carried by `Views`.
    FEATURES = "features"
    KERNELS = "kernels"
    DISTANCES = "distances"
    GRAPHS = "graphs"
    # One value for all views, carried by `Consensus`.
    EMBEDDING = "embedding"
    AFFINITY = "affinity"
    MEMBERSHIPS = "memberships"
    LABELS = "labels"


PER_VIEW = (Kind.FEATURES, Kind.KERNELS, Kind.DISTANCES, Kind.GRAPHS)


class Role(StrEnum):
    """The job of a stage."""

    REPRESENTATION = "representation"
    COMPLETION = "completion"
    FUSION = "fusion"
    ASSIGNMENT = "assignment"


class Ability(StrEnum):
    """What a stage can do besides `fit`. Each value names the method of `Stage` that does it."""

    APPLY = "apply"
    PARTIAL_FIT = "partial_fit"
    EXTEND = "extend"
    ADAPT = "adapt"
    SINGLE_VIEW = "single_view"
