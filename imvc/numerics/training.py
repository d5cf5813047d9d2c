"""An optimiser and a clustering head for networks. This module needs PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from imvc.numerics.kmeans import kmeans
from imvc.numerics.types import Array


class Adam:
    """PyTorch's Adam without its optimiser class, whose first use imports the compiler."""

    def __init__(self, parameters: Sequence[Tensor], momentum: float, weight_decay: float) -> None:
        self.parameters, self.momentum, self.weight_decay = parameters, momentum, weight_decay
        self.fused = parameters[0].device.type in ("cpu", "cuda")
        counter = torch.zeros((), dtype=torch.float32, device="cpu")
        counter = counter.to(parameters[0].device) if self.fused else counter
        self.state = [
            (torch.zeros_like(p), torch.zeros_like(p), counter.clone()) for p in parameters
        ]

    def gradients(self, loss: Tensor, keep_graph: bool = False) -> Sequence[Tensor | None]:
        """Differentiate `loss`; a parameter that it does not use gets None."""
        return torch.autograd.grad(
            loss, self.parameters, retain_graph=keep_graph, allow_unused=True
        )

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor | None], rate: float) -> None:
        """Move the parameters that have a gradient."""
        used = [
            # The fused kernel reads memory in order, whatever a tensor's strides.
            (parameter, gradient.contiguous(), *state)
            for parameter, gradient, state in zip(
                self.parameters, gradients, self.state, strict=True
            )
            if gradient is not None
        ]
        parameters, slopes, means, squares, counts = map(list, zip(*used, strict=True))
        adam(
            parameters, slopes, means, squares, [], counts,
            fused=self.fused, foreach=False, amsgrad=False, maximize=False, eps=1e-8,
            lr=rate, beta1=self.momentum, beta2=0.999, weight_decay=self.weight_decay,
        )  # fmt: skip


class SelfTraining:
    """The clustering head of Xie, Girshick and Farhadi's deep embedded clustering (ICML 2016).

    `tensor` copies an array to the networks' device. Train `centres` along with the networks.
    """

    def __init__(
        self,
        codes: Array,
        n_clusters: int,
        tensor: Callable[[Array], Tensor],
        rng: np.random.Generator,
    ) -> None:
        self._tensor = tensor
        self.centres = tensor(kmeans(codes, n_clusters, rng).centres).requires_grad_()
        self.retarget(codes)

    def log_assignments(self, codes: Tensor) -> Tensor:
        """Return log Q, the soft assignments under a Student's t kernel."""
        lengths = codes.square().sum(dim=-1, keepdim=True) + self.centres.square().sum(dim=-1)
        distances = (lengths - 2 * codes @ self.centres.T).clamp(min=0)
        return (-distances.log1p()).log_softmax(dim=-1)

    def retarget(self, codes: Array) -> None:
        """Sharpen all samples' assignments into the targets P."""
        with torch.no_grad():
            log_soft = self.log_assignments(self._tensor(codes))
            self.log_targets = (2 * log_soft - log_soft.logsumexp(dim=0)).log_softmax(dim=-1)

    def divergence(self, codes: Tensor, samples: Array) -> Tensor:
        """Return KL(P || Q) for each row of `codes`, as a column."""
        log_targets = self.log_targets[torch.tensor(samples, device=codes.device)]
        gaps = log_targets - self.log_assignments(codes)
        return (log_targets.exp() * gaps).sum(dim=-1, keepdim=True)
