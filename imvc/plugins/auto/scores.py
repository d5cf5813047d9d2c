"""Turn each raw view into a few principal scores."""

import numpy as np

from imvc import Context, Count, Kind, Representation, View, Views
from imvc.numerics.graphs import scatter_graphs
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto import encoders
from imvc.plugins.auto.encoders import Encoder
from imvc.plugins.auto.neighborhoods import soft_graph
from imvc.plugins.auto.weights import is_formless

_N_JUDGES = 600
_CLEAR_LEAD = 1.1


class AdaptiveScores(Representation):
    """Scale each view as its values suit, and keep its leading principal scores.

    Sparse counts get damped TF-IDF and a truncated SVD; their TF-IDF rows stay available to later
    stages as ``views.unreduced``. A table gets a square root if its columns skew to the right,
    and is standardised, unless keeping its variances gives neighbours that the other views clearly
    agree with more. A precomputed kernel or distance matrix gives its principal coordinates.
    Every view leaves centred, with a mean squared row length of 1.

    Parameters
    ----------
    n_components : int
        The most scores to keep of a view.
    """

    takes = (Kind.FEATURES, Kind.KERNELS, Kind.DISTANCES)
    gives = Kind.FEATURES
    gives_unreduced = True

    n_components: Count = 50

    def fit(self, views: Views, context: Context) -> Views:
        options = [self._options(view) for view in views]
        choices = _choose([[scores for _, scores in each] for each in options], views)
        chosen = [each[choice] for each, choice in zip(options, choices, strict=True)]
        self.encoders_ = [encoder for encoder, _ in chosen]
        readable = views.with_values(map(_readable, views, self.encoders_))
        return _handing_on(views.with_values(scores for _, scores in chosen), readable)

    def apply(self, views: Views) -> Views:
        readable = views.with_values(map(_readable, views, self.encoders_))
        return _handing_on(views.with_values(map(_scores, readable, self.encoders_)), readable)

    def _options(self, view: View) -> list[tuple[Encoder, Array]]:
        if view.kind is not Kind.FEATURES:
            scores = encoders.precomputed_scores(view, self.n_components)
            return [_evened({}, scores)]
        if is_counts(view.values):
            encoder = encoders.count_encoder(view.values, self.n_components)
            return [
                _evened(encoder, encoders.encode(_readable(view, encoder), encoder), softness=0)
            ]
        tables = encoders.table_encoders(view.values, self.n_components)
        return [_evened(encoder, encoders.encode(view.values, encoder)) for encoder in tables]


def _handing_on(scores: Views, readable: Views) -> Views:
    # Beside a precomputed view, saved multinomials expect the counts as they came.
    is_plain = all(view.kind is Kind.FEATURES for view in readable)
    return scores.with_unreduced(readable) if is_plain else scores


def _evened(encoder: Encoder, scores: Array, **options: float) -> tuple[Encoder, Array]:
    evening = encoders.learn_evening(scores, **options)
    return encoder | {"evening": evening}, encoders.even(scores, evening)


def _readable(view: View, encoder: Encoder) -> Matrix:
    return encoders.weighted_counts(view.values, encoder) if "idf" in encoder else view.values


def _scores(view: View, encoder: Encoder) -> Array:
    if not view.n_observed:
        return np.empty((0, len(encoder["evening"]["centre"])))
    return encoders.even(encoders.encode(view.values, encoder), encoder["evening"])


def _choose(options: list[list[Array]], views: Views) -> list[int]:
    """Return, for each view, the first of its scalings unless the last is clearly better."""
    n_judges = min(views.n_samples, _N_JUDGES)
    graphs = []
    for candidates, view in zip(options, views, strict=True):
        rows = view.rows[view.rows < n_judges]
        local = (soft_graph(scores[: len(rows)], 8) for scores in candidates)
        graphs.append([scatter_graphs([graph], [rows], n_judges) for graph in local])
    votes = [not is_formless(candidates[-1]) for candidates in options]
    means = [sum(each) * (vote / len(each)) for each, vote in zip(graphs, votes, strict=True)]
    total, choices = sum(means), []
    for each, own in zip(graphs, means, strict=True):
        first, last = (graph.multiply(total - own).sum() for graph in (each[0], each[-1]))
        choices.append(-1 if last > _CLEAR_LEAD * first + 1e-9 else 0)
    return choices
