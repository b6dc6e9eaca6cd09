"""Modules around a pretrained network. Only an estimator in use imports this, and so torch."""

from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from skconcepts.neural._layers import Classifier
from skconcepts.neural._rows import PAD

if TYPE_CHECKING:
    from skconcepts.neural._pretrained.texts import TextReader

# One very long text is passed in pieces of this many tokens.
_TOKENS_AT_ONCE = 2**14


class TextVectors(nn.Module):
    """The mean of a text's windows, by their lengths: of pooled states, or under None of logits."""

    def __init__(self, network: Any, reader: "TextReader", pooling: str | None) -> None:
        super().__init__()
        self.network, self.pooling = network, pooling
        self.width, self.pad = reader.limit, reader.pad

    def forward(self, ids: Tensor) -> Tensor:
        if ids.shape[1] <= self.width:
            return self._each(ids)
        windows = functional.pad(ids, (0, -ids.shape[1] % self.width), value=PAD)
        windows = windows.view(len(ids), -1, self.width)
        lengths = (windows != PAD).sum(dim=2)
        used = windows[lengths > 0][:, : int(lengths.max())]
        step = max(1, _TOKENS_AT_ONCE // self.width)
        vectors = torch.cat([self._each(some) for some in used.split(step)])
        table = vectors.new_zeros(*lengths.shape, vectors.shape[1])
        table[lengths > 0] = vectors
        return (
            table * (lengths.to(table.dtype) / lengths.sum(dim=1, keepdim=True))[..., None]
        ).sum(dim=1)

    def _each(self, ids: Tensor) -> Tensor:
        present = ids != PAD
        output = self.network(input_ids=ids.where(present, self.pad), attention_mask=present.long())
        if self.pooling is None:
            return _widen(output.logits)
        return _pool(_widen(output.last_hidden_state), present, self.pooling)


class ImageVectors(nn.Module):
    """Pooled patches of a transformer, or places of a convolutional network."""

    def __init__(self, network: Any, pooling: str) -> None:
        super().__init__()
        self.network, self.pooling = network, pooling

    def forward(self, pixels: Tensor) -> Tensor:
        states = _widen(self.network(pixel_values=pixels).last_hidden_state)
        if states.ndim == 4:
            if self.pooling not in ("mean", "max"):
                raise ValueError("pooling must be 'mean' or 'max' for a convolutional network.")
            states = states.flatten(2).transpose(1, 2)
        return _pool(states, torch.ones_like(states[..., 0], dtype=torch.bool), self.pooling)


class Headed(Classifier):
    """A linear head on vectors that are centred and scaled."""

    centre: Tensor
    scale: Tensor

    def __init__(self, trunk: nn.Module, width: int, n_classes: int) -> None:
        super().__init__()
        self.trunk, self.head = trunk, nn.Linear(width, n_classes)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    def forward(self, rows: Tensor) -> Tensor:
        return self.head((self.trunk(rows) - self.centre) / self.scale)

    def train(self, mode: bool = True) -> Self:
        """Never turn on the trunk's dropout or batch statistics, which would undo the probe."""
        return super().train(False)


def _widen(tensor: Tensor) -> Tensor:
    """Sums over tokens would overflow half precision."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _pool(states: Tensor, present: Tensor, pooling: str) -> Tensor:
    if pooling == "cls":
        return states[:, 0]
    if pooling == "last":
        return states[torch.arange(len(states), device=states.device), present.sum(dim=1) - 1]
    if pooling == "max":
        return states.where(present[..., None], -torch.inf).amax(dim=1)
    return states.where(present[..., None], 0).sum(dim=1) / present.sum(dim=1, keepdim=True)
