"""Check that the parts of a loaded model fit each other. A misfit raises `ValueError`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from imvc.core.data import View, Views
from imvc.core.kinds import Ability
from imvc.inputs.schema import ViewSchema, convert
from imvc.model.engine import all_can, apply_stages
from imvc.model.hierarchy import Hierarchy, Level
from imvc.model.profiles import Profile, RowStatistics
from imvc.model.state import FittedState, SampleResults
from imvc.numerics.types import Array, Matrix


def check_state(state: FittedState) -> None:
    """Compare the shapes that the model itself knows, and try its stages on made-up samples."""
    k, n_views = len(state.cluster_order), len(state.schema)
    _expect(np.array_equal(np.sort(state.cluster_order), np.arange(k)), "the clusters' order")
    _expect(0 <= state.n_leading < len(state.stages), "the leading stages")
    _expect(state.voters is not None or all_can(state.stages, Ability.APPLY), "the training rows")
    if state.hierarchy is None:
        _check_level(state, k, n_views)
    else:
        _check_level(state, state.n_clusters, n_views)
        _check_hierarchy(state.hierarchy, state.n_clusters, k, n_views)
    _shaped(state.view_weights, (n_views,), "the view weights")
    for view in state.schema:
        _shaped(view.means, (view.n_features,), f"the means of {view.name!r}")
        _shaped(view.feature_names, (view.n_features,), f"the columns of {view.name!r}")
    for view, profile in zip(state.schema, state.profiles or [None] * n_views, strict=True):
        if profile is not None:
            _check_profile(profile, view)
    if state.voters is not None:
        n = len(state.voters.memberships)
        _shaped(state.voters.memberships, (n, k), "the training rows' memberships")
        _shaped(state.voters.embedding, (n, state.n_dimensions), "the training rows' embedding")
        for values, rows in filter(None, state.voters.views):
            _check_rows(values, rows, n, "the training rows")
    if state.warm_up is not None:
        for view, (values, rows) in zip(state.schema, state.warm_up, strict=True):
            _shaped(values, (len(rows), view.n_features), "the warm-up buffer")
            _check_rows(values, rows, state.n_samples_seen, "the warm-up buffer")
    if state.samples is not None:
        check_samples(state, state.samples)
    if any(view.means is not None for view in state.schema):
        _try_stages(state)


def check_samples(state: FittedState, samples: SampleResults) -> None:
    """Compare per-sample results with each other and with the model."""
    n = len(samples.sample_ids)
    _shaped(samples.mask, (n, len(state.schema)), "the samples' mask")
    _shaped(samples.memberships, (n, state.n_clusters), "the samples' memberships")
    _shaped(samples.embedding, (n, state.n_dimensions), "the samples' embedding")
    _shaped(samples.confidence, (n,), "the samples' confidence")
    _shaped(samples.batch, (n,), "the samples' batches")
    if state.hierarchy is not None:
        _shaped(np.asarray(samples.leaves), (n, len(state.cluster_order)), "the samples' leaves")
        _shaped(np.asarray(samples.confidences), (n, len(state.tree.levels)), "the samples' levels")


def _check_level(level: FittedState | Level, k: int, n_views: int) -> None:
    _shaped(level.calibration.slopes, (2,), "the calibration")
    _shaped(level.calibration.offsets, (k,), "the calibration")
    _expect(0 < level.calibration.ceiling <= 1, "the calibration")
    _expect(len(level.classifiers) == n_views, "the view classifiers")
    for classifier in filter(None, level.classifiers):
        _shaped(classifier.offsets, (k,), "the view classifiers")
        _expect(len(classifier.weights) == k, "the view classifiers")


def _check_hierarchy(hierarchy: Hierarchy, k: int, n_leaves: int, n_views: int) -> None:
    counts, above = hierarchy.counts, np.zeros(n_leaves, dtype=np.intp)
    _expect(k in counts and counts == sorted(set(counts)), "the levels")
    for level in hierarchy.levels:
        _shaped(level.clusters, (n_leaves,), "the levels")
        _expect(set(level.clusters) == set(range(level.n_clusters)), "the levels")
        _expect(len({*zip(level.clusters, above, strict=True)}) == level.n_clusters, "the levels")
        _check_level(level, level.n_clusters, n_views)
        above = level.clusters
    ends = {end for link in hierarchy.links for end in (link.first, link.second)}
    _expect(len(hierarchy.links) == n_leaves - 1 and ends <= set(range(n_leaves)), "the splits")


def _check_profile(profile: Profile, view: ViewSchema) -> None:
    what, n_probed = f"the profile of {view.name!r}", len(profile.columns)
    for part in (profile.means, profile.deviations):
        _shaped(part, (view.n_features,), what)
    for part in (profile.scales, profile.signs):
        _shaped(part, (n_probed,), what)
    _check_rows(profile.centres, profile.columns, view.n_features, what)
    _check_rows(profile.centres, profile.partners, n_probed, what)
    _shaped(profile.repeatability, (3,), what)
    _shaped(profile.summary, (4, len(RowStatistics._fields)), what)


def _try_stages(state: FittedState) -> None:
    """Only a stage knows the shapes that it needs, so let each show by working."""
    probes = Views(tuple(map(_probe_rows, state.schema)), np.arange(2))
    if probes.counts[1] > 1:
        # A completion shows itself only on a gap.
        probes = probes.hide(np.array([probes.mask[0], probes.mask[1].cumsum() == 1]))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        check_samples(state, state.placing(probes).results)
        if state.voters is None:
            # Placing picks the clusters' columns, and would overlook any further ones.
            unordered = apply_stages(state.stages, convert(state.schema, probes))
            _shaped(
                unordered.memberships, (2, len(state.cluster_order)), "the last stage's clusters"
            )


def _probe_rows(view: ViewSchema) -> View:
    empty = view.match_columns(None)
    if view.means is None:
        return empty
    values = view.means * np.random.default_rng(0).uniform(0.5, 1.5, (2, view.n_features))
    return replace(empty, values=values, rows=np.arange(2))


def _check_rows(values: Matrix, rows: Array, n_samples: int, what: str) -> None:
    _expect(values.shape[0] == len(rows) and bool(np.all((rows >= 0) & (rows < n_samples))), what)


def _shaped(array: Any, shape: tuple[int, ...], what: str) -> None:
    _expect(array is None or array.shape == shape, what)


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"a misfit between {what} and the rest")
