"""CRA: a cascade of autoencoders, each of which corrects the last one's estimate."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from imvc import Count, NonNegative
from imvc.numerics.networks import Network
from imvc.plugins.deep.batches import Batch, random_subset
from imvc.plugins.deep.imputer import DeepImputer
from imvc.plugins.deep.stage import Networks
from imvc.plugins.deep.training import Phase, Terms, Trainer


class Cra(DeepImputer):
    """Fill missing views with a cascade of autoencoders, each adding a correction.

    Tran, Liu, Zhou and Jin, "Missing Modalities Imputation via Cascaded Residual Autoencoder",
    CVPR 2017.

    From the views side by side, with zeros where missing, block t computes
    ``x_t = x_(t-1) + R_t(x_(t-1))``. Each block is trained in turn on half the squared error of the
    observed values, and then all are trained together.

    Departures: training hides a random part of each sample's views, every view's error is divided
    by its width, and the number of blocks is fixed. The layer sizes and the schedule are ours.

    Parameters
    ----------
    pretrain_epochs : int or None
        The length of each block's own training.
    epochs : int or None
        The length of the joint training.
    n_blocks : int
        T, the length of the cascade.
    weight_decay : float
    """

    n_blocks: Count = 2
    weight_decay: NonNegative = 1e-5

    def predict(self, networks: Networks, rows: Tensor, mask: Tensor) -> Tensor:
        return cascade(networks.values(), rows, self.widths_)

    def train(self, trainer: Trainer) -> Networks:
        self.widths_ = trainer.batcher.widths
        pools = [np.flatnonzero(trainer.views.counts > 1)]

        def terms(blocks: Sequence[Network], batch: Batch) -> Terms:
            shown = trainer.batcher.tensor(random_subset(batch.observed, trainer.rng)[:, :, None])
            estimate = cascade(blocks, batch.inputs * shown, self.widths_)
            return {"reconstruction": (0.5, trainer.error(estimate, batch))}

        sizes = [sum(self.widths_), *self.hidden, self.code_size]
        greedy = Phase(self.pretrain_epochs, 200, self.pretrain_learning_rate, self.weight_decay)
        blocks: list[Network] = []
        for _ in range(self.n_blocks):
            block = trainer.network(*sizes, n_stacked=1) + trainer.network(
                *sizes[::-1], n_stacked=1
            )
            with torch.no_grad():
                # A new block then starts by changing nothing.
                block.layers[-1].weight.zero_()
                block.layers[-1].bias.zero_()
            so_far = [*(each.frozen() for each in blocks), block]
            trainer.train(greedy, partial(terms, so_far), block.parameters(), pools=pools)
            blocks.append(block)
        joint = Phase(self.epochs, 200, self.learning_rate, self.weight_decay)
        parameters = [tensor for block in blocks for tensor in block.parameters()]
        trainer.train(joint, partial(terms, blocks), parameters, pools=pools)
        return {f"block_{number}": block for number, block in enumerate(blocks)}


def cascade(blocks: Iterable[Network], rows: Tensor, widths: Sequence[int]) -> Tensor:
    """Put the views side by side, add each block's correction in turn, and stack them again."""
    joined = torch.cat([view[:, :width] for view, width in zip(rows, widths, strict=True)], 1)[None]
    for block in blocks:
        joined = joined + block(joined)
    parts = joined[0].split(list(widths), dim=1)
    return torch.stack([torch.nn.functional.pad(p, (0, max(widths) - p.shape[1])) for p in parts])
