"""What AIMC and PMVC-CGAN share: a mean code, views generated from it, and self-training."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from imvc.numerics.networks import Network
from imvc.numerics.training import SelfTraining
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.losses import mean_code, to_all_views
from imvc.plugins.deep.stage import DeepFusion, Networks
from imvc.plugins.deep.training import Phase, Terms, Trainer


class CommonCodeFusion(DeepFusion):
    """A fusion whose embedding is the mean code of a sample's observed and generated views."""

    least_share = 1.0  # Generators learn no sooner from few samples.

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        return _common_code(networks, batch)


def _common_code(networks: Networks, batch: Batch) -> Tensor:
    fills, mask = _fills(networks, batch)
    return mean_code(networks["encoder"](batch.values + fills), mask)


def _fills(networks: Networks, batch: Batch) -> tuple[Tensor | float, Tensor]:
    """Return what to add to the batch's rows, and the mask of the rows that then count."""
    if "fill_encoder" not in networks:
        return 0.0, batch.mask
    code = mean_code(networks["fill_encoder"](batch.values), batch.mask)
    generated = networks["fill_decoder"](to_all_views(code, batch.mask))
    return generated * (1 - batch.mask), torch.ones_like(batch.mask)


class CommonCodeModel:
    """Autoencoders in training, with their clustering head and, once frozen, their fills."""

    head: SelfTraining

    def __init__(self, trainer: Trainer, encoder: Network, decoder: Network) -> None:
        self._trainer, self._encoder, self._decoder = trainer, encoder, decoder
        self.networks = {"encoder": encoder}

    def freeze_fills(self) -> None:
        """From now on, treat missing views as observed, with the values generated today."""
        # Keeping the networks instead of their output saves memory, and serves new samples.
        self.networks["fill_encoder"] = self._encoder.frozen()
        self.networks["fill_decoder"] = self._decoder.frozen()

    def training_rows(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the batch's inputs, targets and mask, with any frozen fills."""
        fills, mask = _fills(self.networks, batch)
        return batch.inputs + fills, batch.values + fills, mask

    def self_train(
        self, phase: Phase, terms: Callable[[Batch], Terms], discriminator: Network | None = None
    ) -> None:
        """Start `head` by k-means; train it and the autoencoders, with new targets each round."""
        trainer = self._trainer
        codes = partial(trainer.batcher.evaluate, partial(_common_code, self.networks))
        n_clusters = trainer.context.n_clusters
        self.head = SelfTraining(codes(), n_clusters, trainer.batcher.tensor, trainer.rng)
        trainer.train(
            phase,
            terms,
            [*(self._encoder + self._decoder).parameters(), self.head.centres],
            refresh=lambda: self.head.retarget(codes()),
            discriminator=discriminator,
        )
