"""A transformer encoder. Importing this module imports torch."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from skconcepts.neural._layers import Classifier, Dropout
from skconcepts.neural._rows import PAD


def sinusoids(length: int, width: int, like: Tensor) -> Tensor:
    """Return the sine and the cosine of each position, at wavelengths from 2π to 10,000 × 2π."""
    units = torch.arange(width, device=like.device, dtype=like.dtype)
    positions = torch.arange(length, device=like.device, dtype=like.dtype)[:, None]
    is_cosine = units % 2
    return torch.sin(positions * 1e4 ** ((is_cosine - units) / width) + is_cosine * math.pi / 2)


class Block(nn.Module):
    """Self-attention and then a dense layer, each normalised first and added to its input."""

    def __init__(self, width: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        self.n_heads, self.dropout = n_heads, Dropout(dropout)
        self.attention_norm, self.dense_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query_key_value, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x: Tensor, present: Tensor) -> Tensor:
        queries, keys, values = self._heads(x)
        heard = functional.scaled_dot_product_attention(
            queries, keys, values, present[:, None, None]
        )
        x = x + self.dropout(self.mix(heard.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.contract(self.expand(self.dense_norm(x)).relu()))

    def weights(self, x: Tensor, present: Tensor) -> Tensor:
        """Return the attention that ``forward`` pays, as (row, head, from, to)."""
        queries, keys, _ = self._heads(x)
        scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
        return scores.masked_fill(~present[:, None, None], -math.inf).softmax(dim=-1)

    def _heads(self, x: Tensor) -> tuple[Tensor, ...]:
        projected = self.query_key_value(self.attention_norm(x)).unflatten(2, (3, self.n_heads, -1))
        return projected.permute(2, 0, 3, 1, 4).unbind()


class Transformer(Classifier):
    """Embeddings, positions and blocks, and then the mean over a row's tokens. Id 0 is unknown."""

    def __init__(
        self,
        n_tokens: int,
        width: int,
        n_heads: int,
        n_layers: int,
        positional_encoding: bool,
        dropout: float,
        n_classes: int,
    ) -> None:
        super().__init__()
        self.positional_encoding, self.dropout = positional_encoding, Dropout(dropout)
        self.embedding = nn.Embedding(n_tokens + 1, width)
        # Small at first, so that what a rare token learns outweighs what it was dealt.
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.blocks = nn.ModuleList(Block(width, n_heads, dropout) for _ in range(n_layers))
        self.norm, self.output = nn.LayerNorm(width), nn.Linear(width, n_classes)

    def forward(self, ids: Tensor) -> Tensor:
        x, present = self._embed(ids)
        for block in self.blocks:
            x = block(x, present)
        total = (self.norm(x) * present[..., None]).sum(dim=1)
        return self.output(total / present.sum(dim=1, keepdim=True))

    def attention(self, ids: Tensor) -> Tensor:
        """Return the weights as (row, layer, head, from, to)."""
        (x, present), weights = self._embed(ids), []
        for block in self.blocks:
            weights.append(cast(Block, block).weights(x, present))
            x = block(x, present)
        return torch.stack(weights, dim=1)

    def _embed(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        present = ids != PAD
        present[:, 0] = True  # an empty row is one unknown token
        ids, width = ids.clamp(min=0), self.embedding.embedding_dim
        if self.training:  # so that no single token is relied on
            ids = ids * (torch.rand(ids.shape, device=ids.device) >= self.dropout.rate)
        x = self.embedding(ids) * math.sqrt(width)
        if self.positional_encoding:
            x = x + sinusoids(ids.shape[1], width, x)
        return self.dropout(x), present
