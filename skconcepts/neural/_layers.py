"""Dense networks, and the pieces that others share. Importing this module imports torch."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Any] = {
    "relu": partial(nn.ReLU, inplace=True),
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}


class Classifier(nn.Module):
    """A network whose ``forward`` gives logits."""

    def loss(self, *parts: Tensor) -> Tensor:
        """Return each row's cross-entropy. The last part holds the labels' codes."""
        return functional.cross_entropy(self(*parts[:-1]), parts[-1], reduction="none")


class Dropout(nn.Module):
    """Dropout from 16 random bits a unit. On a CPU, torch's own costs more than a dense layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = float(rate)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        words = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device)
        draws = words.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
        return x * draws.to(x.dtype).ge_(self.rate * 2**16 - 2**15).mul_(1 / (1 - self.rate))


def dense_layers(
    sizes: Sequence[int], activation: str = "relu", batch_norm: bool = False, dropout: float = 0.0
) -> "OrderedDict[str, nn.Module]":
    """Return named layers that lead from ``sizes[0]`` inputs through each hidden size."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, (n_in, n_out) in enumerate(pairwise(sizes), 1):
        layers[f"hidden_{number}"] = linear = nn.Linear(n_in, n_out, bias=not batch_norm)
        if activation != "relu":
            nn.init.xavier_uniform_(linear.weight)
        if batch_norm:
            layers[f"norm_{number}"] = nn.BatchNorm1d(n_out)
        layers[f"activation_{number}"] = ACTIVATIONS[activation]()
        if dropout:
            layers[f"dropout_{number}"] = Dropout(dropout)
    return layers


class StackedLinear(nn.Module):
    """A linear layer for each member of an ensemble, on inputs of (member, row, feature)."""

    def __init__(self, n_members: int, n_in: int, n_out: int, *, alike: bool = False) -> None:
        super().__init__()
        count, bound = 1 if alike else n_members, n_in**-0.5
        weight, bias = torch.empty(count, n_in, n_out), torch.empty(count, n_out)
        copies = (n_members // count, 1, 1)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound).repeat(copies))
        # Flat, as biases are told from weights by having one axis.
        self.bias = nn.Parameter(bias.uniform_(-bound, bound).repeat(copies).flatten())

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias.view(len(self.weight), 1, -1), x, self.weight)


def stacked_layers(
    n_members: int, sizes: Sequence[int], dropout: float, *, alike: bool = False
) -> nn.Sequential:
    """Return a ReLU network for each member, from ``sizes[0]`` inputs to ``sizes[-1]`` outputs."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, (n_in, n_out) in enumerate(pairwise(sizes[:-1]), 1):
        layers[f"hidden_{number}"] = StackedLinear(n_members, n_in, n_out, alike=alike)
        layers[f"activation_{number}"] = ACTIVATIONS["relu"]()
        layers[f"dropout_{number}"] = Dropout(dropout)
    layers["output"] = StackedLinear(n_members, sizes[-2], sizes[-1], alike=alike)
    return nn.Sequential(layers)


def task_losses(outputs: Tensor, targets: Tensor, widths: Sequence[int]) -> Tensor:
    """Return each row's loss, averaged over the tasks. A missing label adds nothing.

    Float targets (NaN if missing) cost half the squared error; codes (-1), the cross-entropy.
    """
    if targets.is_floating_point():
        errors = (outputs - targets.nan_to_num()) * ~targets.isnan()
        return errors.square().mean(dim=1) / 2
    if len(widths) == 1:
        return functional.cross_entropy(outputs, targets[:, 0], reduction="none")
    losses = [
        functional.cross_entropy(logits, codes, reduction="none", ignore_index=-1)
        for logits, codes in zip(outputs.split(list(widths), 1), targets.T, strict=True)
    ]
    return torch.stack(losses).mean(dim=0)


class Perceptron(nn.Sequential):
    """A trunk of dense layers, and one output layer that holds each task's head."""

    def __init__(
        self,
        sizes: Sequence[int],
        widths: Sequence[int],
        activation: str,
        batch_norm: bool,
        dropout: float,
    ) -> None:
        layers = dense_layers(sizes, activation, batch_norm, dropout)
        layers["output"] = nn.Linear(sizes[-1], sum(widths))
        super().__init__(layers)
        self.widths = widths

    def hidden(self, x: Tensor) -> Tensor:
        for layer in list(self)[:-1]:
            x = layer(x)
        return x

    def loss(self, x: Tensor, targets: Tensor) -> Tensor:
        return task_losses(self(x), targets, self.widths)

    def adopt(self, weights: dict[str, Any], n_frozen: int) -> None:
        """Take the trunk from another network's weights, and freeze its first layers."""
        trunk = {name: torch.tensor(w) for name, w in weights.items() if "output" not in name}
        self.load_state_dict(self.state_dict() | trunk)
        for name, layer in list(self.named_children())[:-1]:
            layer.requires_grad_(int(name.rpartition("_")[2]) > n_frozen)
