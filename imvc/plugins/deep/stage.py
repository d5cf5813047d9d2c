"""What every deep stage shares: its common parameters, and the way from views to saved weights."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from imvc import (
    Consensus,
    Context,
    Count,
    Fusion,
    NonNegative,
    NonNegativeInt,
    Positive,
    Stage,
    Views,
    choose_device,
    torch_limits,
)
from imvc.numerics.networks import Network
from imvc.numerics.types import Array
from imvc.plugins.deep.batches import Batch, Batcher, learn_scale
from imvc.plugins.deep.training import Trainer

Epochs = NonNegativeInt | None
Networks = Mapping[str, Network]

_ENTRY = re.compile(r"(\n(\w+) : .*(?:\n    .*)*)")


class DeepStage(Stage):
    """A stage that trains networks. A subclass defines `train` and `infer`.

    Parameters
    ----------
    hidden : list of int
        The widths of the hidden layers from a view to its code. A decoder mirrors them.
    code_size : int
        The width of a code.
    batch_size : int
    learning_rate : float
        Adam's rate in the main phases.
    pretrain_learning_rate : float
        Adam's rate in the first phase.
    pretrain_epochs : int or None
        The length of the first phase. None, here and for all epochs, follows the number of samples.
    epochs : int or None
        The length of the main phase.
    anneal : bool
        Lower the rate to zero over the second half of each phase.
    noise : float
        The deviation of the noise that training adds to the inputs; less under 50 columns.
    rescale : bool
        Centre each view and scale it, by one factor, to a mean variance of 1.
    device : str
        Where to train: "auto" (CUDA, then MPS, then the CPU), "cpu", "mps", "cuda" or "cuda:1".
    """

    hidden: Sequence[Count] = (128,)
    code_size: Count = 32
    batch_size: Count = 128
    learning_rate: Positive = 3e-3
    pretrain_learning_rate: Positive = 5e-3
    pretrain_epochs: Epochs = None
    epochs: Epochs = None
    anneal: bool = True
    noise: NonNegative = 1.0
    rescale: bool = True
    device: str = "auto"
    # The share of a phase's typical steps that even the smallest data get.
    least_share: ClassVar[float] = 0.2

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Each stage's help then describes the shared parameters too, which are written once.
        own = cls.__doc__ or ""
        if "Parameters\n" in own:
            entries = _ENTRY.findall(inspect.cleandoc(cls.__mro__[1].__doc__ or ""))
            shared = _ENTRY.findall(inspect.cleandoc(DeepStage.__doc__ or ""))
            cls.__doc__ = inspect.cleandoc(own)
            for entry, name in entries + shared:
                if f"\n{name} : " not in cls.__doc__:
                    cls.__doc__ += entry

    def train(self, trainer: Trainer) -> Networks:
        """Build and train the networks, and return those that `infer` needs."""
        raise NotImplementedError

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        """Return the stage's output for a batch."""
        raise NotImplementedError

    def memory(self, views: Views, n_clusters: int) -> float:
        # The views' widths are not counted: stages in front may narrow them.
        return 48.0 * len(views) * float(np.dot(self.hidden[1:], self.hidden[:-1]))

    def _learn(self, views: Views, context: Context) -> None:
        device = choose_device(self.device)
        padded_width = len(views) * max(view.n_features for view in views)
        context.require_memory(
            48.0 * padded_width * (max(self.hidden, default=1) + self.batch_size)
        )
        self.scales_ = [learn_scale(v.values) if self.rescale else (0.0, 1.0) for v in views]
        sizes = [padded_width / len(views), *self.hidden, self.code_size]
        with torch_limits(len(views) * self.batch_size * float(np.dot(sizes[1:], sizes[:-1]))):
            batcher = Batcher(views, self.scales_, device)
            trainer = Trainer(
                batcher, context, self.batch_size, self.noise, self.anneal, self.least_share
            )
            self.networks_ = {name: each.export() for name, each in self.train(trainer).items()}

    def _evaluate(self, views: Views) -> Array:
        # On the CPU in double precision, so that a sample's result depends on neither the device
        # nor the samples beside it.
        batcher = Batcher(views, self.scales_, torch.device("cpu"), np.float64)
        networks = {k: Network.restore(kept, batcher.tensor) for k, kept in self.networks_.items()}
        return batcher.evaluate(partial(self.infer, networks))


class DeepFusion(DeepStage, Fusion):
    """A deep stage whose `infer` returns the embedding."""

    def fit(self, views: Views, context: Context) -> Consensus:
        self._learn(views, context)
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        return Consensus(embedding=self._evaluate(views))


def linked_views(views: Views) -> Array:
    """Tell, for each pair of views, whether some sample has both."""
    return views.mask.T.astype(np.float32) @ views.mask > 0


def fill_along_links(
    rows: Tensor, mask: Tensor, links: Array, predict: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """Fill the missing `rows` with ``predict(rows, mask)``.

    Networks learn nothing about two views that no sample joins, so a view that is linked to none
    of a sample's own waits until one between them has been filled.
    """
    joined = rows.new_tensor(links.astype(np.float32))
    while True:
        reached = (torch.tensordot(joined, mask, dims=1) > 0) & (mask == 0)
        if not reached.any():
            return rows
        rows, mask = torch.where(reached, predict(rows, mask), rows), mask + reached
