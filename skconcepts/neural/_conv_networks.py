"""Convolutional networks in one or two dimensions. Importing this module imports torch."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from skconcepts.neural._layers import Classifier, Dropout, dense_layers

# A side this short is pooled no further.
_SHORTEST_SIDE = 4
POOLS: dict[str, tuple[Callable[..., Tensor], ...]] = {
    "max": (functional.max_pool1d, functional.max_pool2d),
    "average": (functional.avg_pool1d, functional.avg_pool2d),
}


class Standardise(nn.Module):
    """Take channels last, in any number type, and give them first and standardised."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Sequence[float], scale: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.scale).movedim(-1, 1)


def convolution(n_dims: int, n_in: int, n_out: int, size: int, batch_norm: bool) -> nn.Sequential:
    """Return a convolution that keeps the size, and its ReLU."""
    conv, norm = (nn.Conv1d, nn.BatchNorm1d) if n_dims == 1 else (nn.Conv2d, nn.BatchNorm2d)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    layers["conv"] = conv(n_in, n_out, size, padding=size // 2, bias=not batch_norm)
    if batch_norm:
        layers["norm"] = norm(n_out)
    layers["activation"] = nn.ReLU(inplace=True)
    return nn.Sequential(layers)


class ConvNet(Classifier):
    """Convolutions, each with its pooling, and then dense layers."""

    def __init__(
        self,
        shape: Sequence[int],
        mean: Sequence[float],
        scale: Sequence[float],
        channels: Sequence[int],
        kernel_size: int,
        batch_norm: bool,
        dropout: float,
        pooling: str,
        global_pooling: bool,
        hidden: Sequence[int],
        n_classes: int,
    ) -> None:
        super().__init__()
        *sides, n_in = shape
        self.standardise, self.blocks, self.windows = Standardise(mean, scale), nn.ModuleList(), []
        self.pooling, self.global_pooling = pooling, global_pooling
        for number, n_out in enumerate(channels, 1):
            self.blocks.append(convolution(len(sides), n_in, n_out, kernel_size, batch_norm))
            # The last pooling leaves a small grid, so that the dense layer is small for any image.
            if number == len(channels):
                window = [-(-side // _SHORTEST_SIDE ** (3 - len(sides))) for side in sides]
            else:
                window = [2 if side > 2 * _SHORTEST_SIDE else 1 for side in sides]
            self.windows.append(window)
            sides, n_in = [-(-side // w) for side, w in zip(sides, window, strict=True)], n_out
        sizes = [n_in * (1 if global_pooling else math.prod(sides)), *hidden]
        self.dropout = Dropout(dropout)
        self.dense = nn.Sequential(dense_layers(sizes, "relu", batch_norm, dropout))
        self.output = nn.Linear(sizes[-1], n_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.standardise(x)
        features = self._pool_globally(x) if self.global_pooling else self._pool_to_grid(x)
        return self.output(self.dense(self.dropout(features)))

    def _pool_to_grid(self, x: Tensor) -> Tensor:
        for block, window in zip(self.blocks, self.windows, strict=True):
            x = self._pool(block(x), window)
        return x.flatten(1)

    def _pool_globally(self, x: Tensor) -> Tensor:
        # Padding is NaN. Held at zero, as a convolution's edge is, it changes nothing.
        present, x = (~x[:, :1].isnan()).to(x.dtype), x.nan_to_num()
        for block, window in zip(self.blocks[:-1], self.windows, strict=False):
            x, share = self._pool(block(x) * present, window), self._pool(present, window)
            present = (share > 0).to(x.dtype)
            x = x / share.clamp(min=1e-3)
        x = (self.blocks[-1](x) * present).flatten(2)
        if self.pooling == "max":
            return x.amax(dim=2)
        return x.sum(dim=2) / present.flatten(2).sum(dim=2).clamp(min=1)

    def _pool(self, x: Tensor, window: Sequence[int]) -> Tensor:
        if max(window) == 1:
            return x
        return POOLS[self.pooling][len(window) - 1](x, window, ceil_mode=True)


class UNet(nn.Module):
    """Convolutions down to a coarse view and up again, each level handed across."""

    def __init__(
        self,
        shape: Sequence[int],
        mean: Sequence[float],
        scale: Sequence[float],
        channels: Sequence[int],
        kernel_size: int,
        batch_norm: bool,
        dropout: float,
        n_classes: int,
    ) -> None:
        super().__init__()
        self.n_dims = n_dims = len(shape) - 1
        self.standardise, self.dropout = Standardise(mean, scale), Dropout(dropout)
        self.down = nn.ModuleList(
            convolution(n_dims, n_in, n_out, kernel_size, batch_norm)
            for n_in, n_out in zip([shape[-1], *channels], channels, strict=False)
        )
        self.up = nn.ModuleList(
            convolution(n_dims, coarse + fine, fine, kernel_size, batch_norm)
            for coarse, fine in zip(channels[::-1], channels[-2::-1], strict=False)
        )
        self.output = (nn.Conv1d if n_dims == 1 else nn.Conv2d)(channels[0], n_classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.down[0](self.standardise(x))]
        for block in self.down[1:]:
            levels.append(block(POOLS["max"][self.n_dims - 1](levels[-1], 2, ceil_mode=True)))
        x = self.dropout(levels.pop())
        for block in self.up:
            fine = levels.pop()
            x = block(torch.cat([functional.interpolate(x, fine.shape[2:]), fine], dim=1))
        return self.output(x)

    def best(self, x: Tensor) -> Tensor:
        return self(x).argmax(dim=1)

    def probabilities(self, x: Tensor) -> Tensor:
        return self(x).softmax(dim=1).movedim(1, -1)

    def loss(self, x: Tensor, masks: Tensor) -> Tensor:
        return functional.cross_entropy(self(x), masks.long(), reduction="none").flatten(1).mean(1)
