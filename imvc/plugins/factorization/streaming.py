"""Learning chunk by chunk, for either solver skeleton."""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.types import Array
from imvc.plugins.factorization.start import Init, first_memberships
from imvc.plugins.factorization.targets import Moments

_N_CHUNKS, _MAX_CHUNK_SIZE, _MIN_CLUSTER_SIZE = 4, 2_000, 3


class Streaming(Fusion):
    """Solve one chunk at a time, remembering the others only by their summed moments.

    `moments_` holds each view's `Moments` as a plain tuple, which a model file can store, or None
    for a view that has had no rows yet.
    """

    _blur: ClassVar[float] = 0.2

    init: Init = "shared"
    chunk_size: Count | None = None
    n_passes: Count = 1
    forgetting: NonNegative = 2.0

    def begin(self, chunk: Views, context: Context, factor: Array | None = None) -> Any:
        """Return the skeleton's state for a chunk, from `factor` or the bases learned so far."""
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
        chunks = self._chunks(views, context, _N_CHUNKS)
        if self.init == "shared":
            # A first chunk alone is a poor start, so this one stands for a pass over them all.
            start = first_memberships(views, context, self.init, self._blur)
            states, n_passes = [], self.n_passes
            for chunk in chunks:
                factor, start = np.split(start, [chunk.n_samples])
                states.append(self._remember(self.begin(chunk, context, factor)))
        else:
            states = [self._learn(self.begin(chunk, context), context) for chunk in chunks]
            n_passes = self.n_passes - 1
        for state in states * n_passes:
            self._add_moments(state, -1)
            state.bases = list(self.bases_)
            self._learn(state, context)
        return self.apply(views)

    def partial_fit(self, views: Views, context: Context) -> Consensus:
        """Learn from more samples, and place them."""
        for chunk in self._chunks(views, context, 1):
            self._fade(chunk)
            self._learn(self.begin(chunk, context), context)
        return self.apply(views)

    def _chunks(self, views: Views, context: Context, usual: int) -> list[Views]:
        n, k = views.n_samples, context.n_clusters
        if self.chunk_size is None:
            n_chunks = min(max(usual, -(-n // _MAX_CHUNK_SIZE)), n // (_MIN_CLUSTER_SIZE * k))
        else:
            n_chunks = min(-(-n // self.chunk_size), n // k)
        ends = np.linspace(0, n, max(n_chunks, 1) + 1).astype(int)
        return [views.between(start, stop) for start, stop in pairwise(ends)]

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
        return self._remember(self.solve(state, context))

    def _remember(self, state: Any) -> Any:
        self._add_moments(state, 1)
        # A state may be kept for a later pass, which needs only its samples and factors.
        self.bases_, state.bases = state.bases, None
        for target in state.targets:
            target.earlier = None
        return state

    def _add_moments(self, state: Any, sign: int) -> None:
        parts = zip(state.targets, state.factors, self.moments_, strict=True)
        self.moments_ = [
            tuple(target.moments(factor).times(sign).plus(old)) if len(target.rows) else old
            for target, factor, old in parts
        ]
