"""Fully connected networks, one for each view, stacked so that a layer is one batched product.

Views narrower than the widest are padded with zeros. The weights that touch padding start at zero
and never receive a gradient, so each network acts as if it had its view's true width. This
module needs PyTorch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from imvc.numerics.types import Array

Activation = Literal["linear", "relu", "leaky", "tanh", "sigmoid", "softmax"]
Width = int | Sequence[int]

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda rows: rows,
    "relu": torch.relu_,
    "leaky": lambda rows: torch.nn.functional.leaky_relu_(rows, 0.2),
    "tanh": torch.tanh_,
    "sigmoid": torch.sigmoid_,
    "softmax": lambda rows: rows.softmax(dim=-1),
}


def row_shares(mask: Tensor) -> Tensor:
    """Return the weights that average over the rows in `mask`; all zero where it has none."""
    return mask / mask.sum(dim=-2, keepdim=True).clamp(min=1)


class BatchNorm:
    """Batch normalisation whose statistics come from the rows in a mask alone."""

    def __init__(self, like: Tensor) -> None:
        self.gain = torch.ones_like(like, requires_grad=True)
        self.shift = torch.zeros_like(like, requires_grad=True)
        self.mean, self.variance = torch.zeros_like(like), torch.ones_like(like)

    def __call__(self, rows: Tensor, mask: Tensor) -> Tensor:
        shares = row_shares(mask).mT
        mean = shares @ rows
        centred = rows - mean
        variance = shares @ (centred * centred)
        with torch.no_grad():
            enough = mask.sum(dim=1, keepdim=True) > 1
            momentum = enough.to(rows.dtype) / 10
            self.mean.lerp_(mean, momentum)
            self.variance.lerp_(variance, momentum)
        # One row has no spread to divide by.
        variance = torch.where(enough, variance, self.variance)
        return torch.addcmul(self.shift, centred, self._factor(variance))

    def fold(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Merge the running statistics into the linear layer that comes before."""
        factor = self._factor(self.variance)
        return weight * factor, (bias - self.mean) * factor + self.shift

    def _factor(self, variance: Tensor) -> Tensor:
        return self.gain * (variance + 1e-5).rsqrt()


@dataclass
class Layer:
    """A linear map for each view, or one that they share, and what follows it."""

    weight: Tensor
    bias: Tensor
    activation: str
    norm: BatchNorm | None = None


@dataclass
class Network:
    """Maps a tensor of shape (n_views, n_rows, width) through each view's layers."""

    layers: list[Layer] = field(default_factory=list)

    def __call__(self, rows: Tensor, mask: Tensor | None = None) -> Tensor:
        """With `mask`, batch normalisation learns from its rows; without, it uses what it has."""
        for layer in self.layers:
            weight, bias = layer.weight, layer.bias
            if layer.norm and mask is None:
                weight, bias = layer.norm.fold(weight, bias)
            if len(weight) != len(rows):
                weight = weight.expand(len(rows), -1, -1)
            rows = torch.baddbmm(bias, rows, weight)
            if layer.norm and mask is not None:
                rows = layer.norm(rows, mask)
            rows = _ACTIVATIONS[layer.activation](rows)
        return rows

    def __add__(self, following: Network) -> Network:
        return Network(self.layers + following.layers)

    def parameters(self) -> list[Tensor]:
        """Return the tensors that training changes."""
        linear = [tensor for layer in self.layers for tensor in (layer.weight, layer.bias)]
        norms = [layer.norm for layer in self.layers if layer.norm]
        return linear + [tensor for norm in norms for tensor in (norm.gain, norm.shift)]

    def frozen(self) -> Network:
        """Return a copy that training leaves alone, with batch normalisation folded in."""
        layers = []
        for layer in self.layers:
            linear = (layer.weight, layer.bias)
            weight, bias = layer.norm.fold(*linear) if layer.norm else linear
            layers.append(Layer(weight.detach().clone(), bias.detach().clone(), layer.activation))
        return Network(layers)

    def export(self) -> list[tuple[Array, Array, str]]:
        """Return the layers as NumPy arrays, which belong to no device."""
        return [
            (layer.weight.cpu().numpy(), layer.bias.cpu().numpy(), layer.activation)
            for layer in self.frozen().layers
        ]

    @classmethod
    def restore(cls, exported: Any, tensor: Callable[[Array], Tensor]) -> Network:
        """Rebuild what `export` returned."""
        return cls([Layer(tensor(weight), tensor(bias), name) for weight, bias, name in exported])

    @classmethod
    def random(
        cls,
        sizes: Sequence[Width],
        n_stacked: int,
        rng: np.random.Generator,
        tensor: Callable[[Array], Tensor],
        *,
        hidden: Activation = "relu",
        output: Activation = "linear",
        batch_norm: bool = False,
    ) -> Network:
        """Return untrained networks. A size is one width for all views, or a list of widths."""
        layers = []
        for depth, (n_in, n_out) in enumerate(pairwise(sizes), start=2):
            inputs, outputs = _in_use(n_in, n_stacked), _in_use(n_out, n_stacked)[:, None]
            bound = outputs / np.sqrt(inputs.sum(axis=1))[:, None, None]
            draws = rng.uniform(-1, 1, (n_stacked, inputs.shape[1] + 1, outputs.shape[2])) * bound
            weight, bias = tensor(draws[:, 1:] * inputs[:, :, None]), tensor(draws[:, :1])
            is_last = depth == len(sizes)
            norm = BatchNorm(bias) if batch_norm and not is_last else None
            activation = output if is_last else hidden
            layers.append(Layer(weight.requires_grad_(), bias.requires_grad_(), activation, norm))
        return cls(layers)


def _in_use(width: Width, n_stacked: int) -> Array:
    widths = np.broadcast_to(width, n_stacked)
    return np.arange(widths.max()) < widths[:, None]
