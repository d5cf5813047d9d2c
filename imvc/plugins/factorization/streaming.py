"""Learning chunk by chunk, for either solver skeleton."""

from typing import Any

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.plugins.factorization.targets import Moments


class Streaming(Fusion):
    """Solve one chunk at a time, remembering the others only by their summed moments.

    `moments_` holds each view's `Moments` as a plain tuple, which a model file can store, or None
    for a view that has had no rows yet.
    """

    chunk_size: Count = 2000
    n_passes: Count = 2
    forgetting: NonNegative = 2.0

    def begin(self, chunk: Views, context: Context) -> Any:
        """Return the skeleton's state for a chunk, from the bases learned so far."""
        raise NotImplementedError

    def solve(self, state: Any, context: Context) -> Any:
        """Run the skeleton."""
        raise NotImplementedError

    def apply(self, views: Views) -> Consensus:
        """Place samples by the bases learned so far."""
        raise NotImplementedError

    def fit(self, views: Views, context: Context) -> Consensus:
        self.moments_: list[Any] = [None] * len(views)
        self.bases_: list[Any] = []
        self.n_learned_ = views.n_samples
        chunks = self._chunks(views, context)
        states = [self._learn(self.begin(chunk, context), context) for chunk in chunks]
        for state in states * (self.n_passes - 1) if len(states) > 1 else ():
            self._add_moments(state, -1)
            state.bases = list(self.bases_)
            self._learn(state, context)
        return self.apply(views)

    def partial_fit(self, views: Views, context: Context) -> Consensus:
        """Learn from more samples, and place them."""
        for chunk in self._chunks(views, context):
            self._fade(chunk)
            self._learn(self.begin(chunk, context), context)
        return self.apply(views)

    def _chunks(self, views: Views, context: Context) -> list[Views]:
        n_chunks = views.n_samples // max(self.chunk_size, context.n_clusters)
        if n_chunks <= 1:
            return [views]
        return [views.take(part) for part in np.array_split(np.arange(views.n_samples), n_chunks)]

    def _fade(self, chunk: Views) -> None:
        """Discount the early chunks, which were solved with the poorest bases."""
        kept = (self.n_learned_ / (self.n_learned_ + chunk.n_samples)) ** self.forgetting
        self.n_learned_ += chunk.n_samples
        self.moments_ = [
            tuple(Moments(*old).times(kept)) if old and view.n_observed else old
            for old, view in zip(self.moments_, chunk, strict=True)
        ]

    def _learn(self, state: Any, context: Context) -> Any:
        for target, moments in zip(state.targets, self.moments_, strict=True):
            target.earlier = moments and Moments(*moments)
        self.solve(state, context)
        self._add_moments(state, 1)
        # A state may be kept for a later pass, which needs only its samples and factors.
        state.bases = None
        for target in state.targets:
            target.earlier = None
        return state

    def _add_moments(self, state: Any, sign: int) -> None:
        parts = zip(state.targets, state.factors, self.moments_, strict=True)
        self.moments_ = [
            tuple(target.moments(factor).times(sign).plus(old)) if len(target.rows) else old
            for target, factor, old in parts
        ]
