"""Networks whose members train side by side. Importing this module imports torch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from skconcepts.neural._layers import Classifier, stacked_layers, task_losses


class GatedEnsemble(Classifier):
    """Members that each give the logits of the classes, and one more for their own say."""

    def __init__(
        self, n_members: int, sizes: Sequence[int], n_classes: int, dropout: float
    ) -> None:
        super().__init__()
        self.n_members = n_members
        self.members = stacked_layers(n_members, [*sizes, n_classes + 1], dropout)

    def forward(self, x: Tensor) -> Tensor:
        says, votes = self._logs(x)
        return (says + votes).logsumexp(dim=0)

    def say(self, x: Tensor) -> Tensor:
        return self._logs(x)[0][..., 0].T.exp()

    def votes(self, x: Tensor) -> Tensor:
        return self._logs(x)[1].transpose(0, 1).exp()

    def _logs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.members(x.to_dense().expand(self.n_members, -1, -1))
        return outputs[..., -1:].log_softmax(dim=0), outputs[..., :-1].log_softmax(dim=2)


class FoldEmbedder(nn.Module):
    """An embedding network for each fold, which learns from the other folds only.

    All start alike, with vectors of zero, so that they lay their levels out in the same way. Code 0
    is an unknown level, whose vector stays zero.
    """

    def __init__(
        self,
        n_folds: int,
        shapes: Sequence[Sequence[int]],
        n_numbers: int,
        hidden: Sequence[int],
        width: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.n_folds, self.width, self.rate = n_folds, width, dropout
        self.embeddings = nn.ParameterList(torch.zeros(n + 1, n_folds * d) for n, d in shapes)
        n_in = n_numbers + sum(size for _, size in shapes)
        self.head = stacked_layers(n_folds, [n_in, *hidden, width], dropout, alike=True)

    def loss(self, codes: Tensor, numbers: Tensor, targets: Tensor, folds: Tensor) -> Tensor:
        """Return each row's loss in the networks that learn from it; in eval mode, in the other."""
        if self.training:  # so that the networks learn what to make of an unknown level
            codes = codes * (torch.rand(codes.shape, device=codes.device) >= self.rate)
        vectors = [
            functional.embedding(column, table, padding_idx=0).view(len(codes), self.n_folds, -1)
            for column, table in zip(codes.T, self.embeddings, strict=True)
        ]
        inputs = torch.cat([*vectors, numbers[:, None].expand(-1, self.n_folds, -1)], dim=2)
        outputs = self.head(inputs.transpose(0, 1)).flatten(0, 1)
        losses = task_losses(outputs, targets.repeat(self.n_folds, 1), [self.width])
        is_held_out = folds == torch.arange(self.n_folds, device=folds.device)[:, None]
        shares = ~is_held_out / (self.n_folds - 1) if self.training else is_held_out
        return (losses.view(self.n_folds, -1) * shares).sum(dim=0)
