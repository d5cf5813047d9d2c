"""Turn each raw view into a few principal scores, scaled by how much the view counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from imvc import Context, Count, Kind, Representation, Views
from imvc.numerics.linalg import TINY, less_group_means
from imvc.numerics.types import Array
from imvc.plugins.auto.encoding import Encoding, encode, learn_encoding
from imvc.plugins.auto.neighborhoods import each_of, probe_samples, smoothness, view_graph
from imvc.plugins.auto.preparation_choice import (
    Setting,
    names_by_view,
    upgrade_rescaling,
    upgrade_unskew,
)
from imvc.plugins.auto.weights import view_weights

_MIN_BATCH_SIZE = 5
_LENIENCY = 2


class AdaptiveScores(Representation):
    """Prepare each view as its values suit, keep its leading principal scores, and weigh it.

    The preparation is that of the stage ``prepare``. Measurements are then standardised. A table
    that then looks like noise is screened for a few correlated columns, or keeps its variances if
    only those show clusters. Weak principal components stay weak. Where gradients hide clear
    clusters, the leading components get one variance. A precomputed kernel or distance matrix gives
    its principal coordinates. Every view leaves centred, with its weight, at most 1, as its total
    variance. Sparse counts are handed on as ``views.unreduced``. Where batches are named, views are
    compared and weighed by how they vary within those.

    Parameters
    ----------
    n_components : int
        The most scores to keep of a view.
    preparation : str or dict
        The name of a preparing stage, ``"none"`` or ``"auto"``: one for all views, or by view name.
    """

    takes = (Kind.FEATURES, Kind.KERNELS, Kind.DISTANCES)
    gives = Kind.FEATURES
    gives_unreduced = True
    reads_batch = True
    takes_any_storage = True
    version = 4

    n_components: Count = 50
    preparation: Setting = "auto"

    def fit(self, views: Views, context: Context) -> Views:
        names = names_by_view(self.preparation, views)
        # Random numbers here only stand for noise to compare with, which no seed should change.
        contexts = [Context(1, position) for position in range(len(views))]
        chosen = each_of(
            lambda p: learn_encoding(views[p], names[p], self.n_components, contexts[p]),
            range(len(views)),
            views,
        )
        within = list(map(_within_batches, chosen, map(views.batches_in, views), strict=True))
        scores = _as_features(views, [each.scores for each in within])
        probes = probe_samples(scores)
        graphs = [view_graph(view, probes.n_samples) for view in probes]
        weights = view_weights(within, smoothness(probes, graphs), contexts[0].rng)
        if len(views.batches) > 1:
            # Centring takes real differences in the batches' mixes too, so the rating is rough.
            weights = np.minimum(_LENIENCY * weights, 1)
        self.encoders_ = []
        for view, encoding, weight in zip(views, chosen, weights, strict=True):
            size = encoding.encoder["normalization"]["size"] / float(np.sqrt(weight))
            normalization = encoding.encoder["normalization"] | {"size": size}
            self.encoders_.append(encoding.encoder | {"normalization": normalization})
            context.explain(view, encoding.words)
        scales = zip(chosen, np.sqrt(weights).tolist(), strict=True)
        scores = scores.with_values(encoding.scores * scale for encoding, scale in scales)
        return self._handing_on(scores, views, [encoding.counts for encoding in chosen])

    def apply(self, views: Views) -> Views:
        scores, counts = zip(*map(encode, views, self.encoders_, strict=True), strict=True)
        return self._handing_on(_as_features(views, scores), views, counts)

    def _handing_on(self, scores: Views, views: Views, counts: Any) -> Views:
        """Attach each view's counts, or a dense table as it came, and its preparation's name."""
        fuller = []
        for reduced, view, rows, encoder in zip(scores, views, counts, self.encoders_, strict=True):
            is_table = view.kind is Kind.FEATURES and isinstance(view.values, np.ndarray)
            values = (view if is_table else reduced).values if rows is None else rows
            name = encoder.get("preparation", {}).get("name")
            fuller.append(replace(reduced.with_values(values), preparation=name))
        return scores.with_unreduced(scores.with_views(fuller))

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        encoders = learned.get("encoders_", [])
        if saved_version > 1:
            preparations = (each["preparation"] for each in encoders if "preparation" in each)
            (upgrade_unskew if saved_version == 2 else upgrade_rescaling)(preparations)
            return
        has_precomputed = any("weights" not in encoder for encoder in encoders)
        for encoder in encoders:
            encoder["normalization"] = encoder.pop("evening") | {"ceiling": None}
            encoder["counts"] = None
            if "idf" in encoder:
                tfidf = {key: encoder.pop(key) for key in ("unit", "idf", "padding")}
                encoder["preparation"] = {"name": "damped-tfidf", "learned": tfidf}
                encoder["counts"] = "raw" if has_precomputed else 1.0
            else:
                unskew = {"bounds": None, "floors": encoder.pop("floors", None)}
                encoder["preparation"] = {"name": "unskew", "learned": unskew}


def _within_batches(encoding: Encoding, groups: dict[str, Array]) -> Encoding:
    """Return the encoding as it is rated: batches are neither clusters nor agreement."""
    large = [rows for rows in groups.values() if len(rows) >= _MIN_BATCH_SIZE]
    if len(large) < 2:
        return encoding
    old = encoding.reduction
    scores = less_group_means(old.scores, large)
    before, after = (np.linalg.eigvalsh(each.T @ each)[-1] for each in (old.scores, scores))
    reduction = old._replace(scores=scores, spike=old.spike * (after + TINY) / (before + TINY))
    return encoding._replace(scores=less_group_means(encoding.scores, large), reduction=reduction)


def _as_features(views: Views, scores: Any) -> Views:
    return views.with_views(replace(v, kind=Kind.FEATURES) for v in views.with_values(scores))
