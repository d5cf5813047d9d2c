"""The one training loop: schedules, Adam, progress, and the stop on a loss that is not finite."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from imvc import Context, FitError
from imvc.numerics.networks import Network, Width
from imvc.numerics.training import Adam
from imvc.numerics.types import Array
from imvc.plugins.deep.batches import Batch, Batcher, shuffled
from imvc.plugins.deep.losses import squared_error

DISCRIMINATOR = "discriminator"
_AUTOMATIC_ROUNDS = 10
_NOISY_WIDTH = 50

Terms = dict[str, tuple[float, Tensor]]
"""The terms of a loss by name, each with its weight."""


def automatic_steps(typical: int, n_samples: int, least_share: float) -> int:
    """Scale the steps that suit 2,000 samples by the root of the count; linearly past 8,000."""
    ratio = n_samples / 2000
    return math.ceil(typical * max(math.sqrt(ratio), ratio / 2, least_share))


@dataclass(frozen=True)
class Phase:
    """A stretch of training: `epochs` long or, if that is None, set by `automatic_steps`."""

    epochs: int | None
    typical_steps: int
    learning_rate: float
    weight_decay: float = 0.0


class Trainer:
    """Builds networks for the batcher's views, and trains them one phase at a time."""

    def __init__(
        self,
        batcher: Batcher,
        context: Context,
        batch_size: int,
        noise: float,
        anneal: bool,
        least_share: float,
    ) -> None:
        self.least_share = least_share
        self.batcher, self.context, self.rng = batcher, context, context.rng
        self.batch_size, self.noise, self.anneal = batch_size, noise, anneal
        self.views, self.n_views = batcher.views, len(batcher.views)
        self.widths = batcher.tensor(batcher.widths).view(-1, 1, 1)

    def network(self, *sizes: Width, n_stacked: int | None = None, **options: Any) -> Network:
        """Return an untrained network for each view, or `n_stacked` of them."""
        n_stacked = n_stacked or self.n_views
        return Network.random(sizes, n_stacked, self.rng, self.batcher.tensor, **options)

    def autoencoder(
        self, hidden: Sequence[int], code_size: int, code: str = "linear", batch_norm: bool = False
    ) -> tuple[Network, Network]:
        """Return each view's encoder and its mirror image."""
        sizes: list[Width] = [self.batcher.widths, *hidden, code_size]
        encoder = self.network(*sizes, output=code, batch_norm=batch_norm)
        return encoder, self.network(*sizes[::-1], batch_norm=batch_norm)

    def discriminator(self) -> Network:
        """Return, for each view, a network that scores how real a row looks."""
        return self.network(self.batcher.widths, 64, 1, hidden="leaky", output="sigmoid")

    def error(self, rows: Tensor, batch: Batch, mask: Tensor | None = None) -> Tensor:
        """Return the squared error of `rows` in the batch's observed rows, or in `mask`."""
        return squared_error(rows, batch.values, batch.mask if mask is None else mask, self.widths)

    def shift(self) -> int:
        """Draw s, which pairs each view v with the view v - s. All ordered pairs are as likely."""
        return int(self.rng.integers(1, self.n_views)) if self.n_views > 1 else 0

    def pretrain(self, phase: Phase, autoencoder: Network) -> None:
        """Train each view's autoencoder on that view's own rows."""

        def terms(batch: Batch) -> Terms:
            return {"pretraining": (1, self.error(autoencoder(batch.inputs), batch))}

        self.train(phase, terms, autoencoder.parameters(), pools=[v.rows for v in self.views])

    def train(
        self,
        phase: Phase,
        terms: Callable[[Batch], Terms],
        parameters: Sequence[Tensor],
        *,
        pools: Sequence[Array] | None = None,
        refresh: Callable[[], None] | None = None,
        discriminator: Network | None = None,
    ) -> None:
        """Minimise the weighted sum of `terms`, and record each one's mean after every round.

        A round is an epoch, or a tenth of an automatic phase; `refresh` runs before each. Batches
        come from all samples, from the one list in `pools`, or from its list for each view. The
        `discriminator` minimises the term `DISCRIMINATOR`, and `parameters` all the others.
        """
        pools = [np.arange(self.views.n_samples)] if pools is None else pools
        n_samples = max(map(len, pools))
        if phase.epochs == 0 or n_samples == 0:
            return
        size = min(self.batch_size, n_samples)
        n_rounds, n_steps = phase.epochs or _AUTOMATIC_ROUNDS, math.ceil(n_samples / size)
        if phase.epochs is None:
            total = automatic_steps(phase.typical_steps, n_samples, self.least_share)
            n_steps = math.ceil(total / n_rounds)
        batches = self._batches(pools, size)
        momentum = 0.9 if discriminator is None else 0.5
        learner = Adam(parameters, momentum, phase.weight_decay)
        rival = None if discriminator is None else Adam(discriminator.parameters(), momentum, 0)
        for finished in range(n_rounds):
            if refresh is not None:
                refresh()
            means: dict[str, float] = {}
            for step in range(n_steps):
                remaining = 1 - (finished + step / n_steps) / n_rounds
                rate = phase.learning_rate * (min(1, 2 * remaining) if self.anneal else 1)
                with torch.enable_grad():
                    losses = self._step(terms(next(batches)), learner, rival, rate)
                for name, value in losses.items():
                    means[name] = means.get(name, 0) + value / n_steps
            self.context.record(finished + 1, n_rounds, **means)

    def _batches(self, pools: Sequence[Array], size: int) -> Iterator[Batch]:
        # A narrow view has no spare directions to absorb noise, so it gets less.
        spread = self.noise * math.sqrt(12 / _NOISY_WIDTH)

        def noise(shape: tuple[int, ...]) -> Array:
            # Uniform noise costs a fraction of Gaussian noise.
            return (self.rng.random(shape, np.float32) - 0.5) * (
                spread * math.sqrt(min(shape[1], _NOISY_WIDTH))
            )

        for draws in zip(*(shuffled(pool, size, self.rng) for pool in pools), strict=True):
            samples = draws[0] if len(draws) == 1 else np.array(draws)
            yield self.batcher.take(samples, noise if self.noise else None)

    def _step(
        self, terms: Terms, learner: Adam, rival: Adam | None, rate: float
    ) -> dict[str, float]:
        losses = {name: term.item() for name, (_, term) in terms.items()}
        for name, value in losses.items():
            if not math.isfinite(value):
                raise FitError(
                    f"The {name} loss of {self.context.stage!r} became {value}. Lower its "
                    "learning rates or loss weights, and leave `rescale` on."
                )
        weighted = [
            weight * term for name, (weight, term) in terms.items() if name != DISCRIMINATOR
        ]
        gradients = learner.gradients(sum(weighted[1:], weighted[0]), keep_graph=rival is not None)
        if rival is not None:
            rival.step(rival.gradients(terms[DISCRIMINATOR][1]), rate)
        learner.step(gradients, rate)
        return losses
