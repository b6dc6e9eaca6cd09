"""Generators, their critics and their losses. Importing this module imports torch."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skconcepts.neural._layers import dense_layers

# How nearly a generated category is one-hot while it must still pass a gradient.
_TEMPERATURE = 0.2


def perceptron(sizes: Sequence[int], *, batch_norm: bool = False) -> nn.Sequential:
    layers = dense_layers(sizes[:-1], "relu", batch_norm)
    layers["output"] = nn.Linear(sizes[-2], sizes[-1])
    return nn.Sequential(layers)


class GAN(nn.Module):
    """A generator of numbers followed by groups of one-hot choices, and its critic."""

    def __init__(
        self,
        n_latent: int,
        hidden: Sequence[int],
        n_numbers: int,
        choices: Sequence[int],
        bounded: bool,
    ) -> None:
        super().__init__()
        self.n_latent, self.widths, self.bounded = n_latent, [n_numbers, *choices], bounded
        self.generator = perceptron([n_latent, *hidden, sum(self.widths)], batch_norm=True)
        self.critic = perceptron([sum(self.widths), *hidden, 1])

    def forward(self, noise: Tensor) -> Tensor:
        """Return the numbers, and the logits of the choices."""
        outputs = self.generator(noise)
        return outputs.tanh() if self.bounded else outputs

    def real(self, numbers: Tensor, codes: Tensor) -> Tensor:
        one_hot = map(functional.one_hot, codes.T, self.widths[1:])
        return torch.cat([numbers, *one_hot], dim=1)

    def fake(self, like: Tensor) -> Tensor:
        outputs = self(torch.randn(len(like), self.n_latent, device=like.device))
        if len(self.widths) == 1:
            return outputs
        numbers, logits = outputs.tensor_split(self.widths[:1], dim=1)
        gumbel = -(-torch.rand_like(logits).clamp_(min=1e-10).log_()).log_()
        groups = ((logits + gumbel) / _TEMPERATURE).split(self.widths[1:], dim=1)
        return torch.cat([numbers, *(group.softmax(dim=1) for group in groups)], dim=1)

    def critic_loss(self, real: Tensor, loss: str, penalty: float) -> Tensor:
        with torch.no_grad():
            fake = self.fake(real)
        on_real, on_fake = self.critic(torch.cat([real, fake])).chunk(2)
        if loss == "classic":
            return (functional.softplus(-on_real) + functional.softplus(on_fake)).mean()
        between = real.lerp(fake, torch.rand_like(real[:, :1])).requires_grad_()
        (slopes,) = torch.autograd.grad(self.critic(between).sum(), between, create_graph=True)
        # One-sided: a critic must not be steep, but need not be where there is nothing to tell.
        excess = (torch.linalg.vector_norm(slopes, dim=1) - 1).relu()
        return (on_fake - on_real).mean() + penalty * excess.square().mean()

    def generator_loss(self, real: Tensor, loss: str) -> Tensor:
        verdicts = self.critic(self.fake(real))
        return (functional.softplus(-verdicts) if loss == "classic" else -verdicts).mean()


class Discriminator(nn.Module):
    """Dense layers under noise, with an output for each class and a last one for "generated"."""

    def __init__(self, sizes: Sequence[int], n_classes: int, noise: float) -> None:
        super().__init__()
        self.noise = noise
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.output = nn.Linear(sizes[-1], n_classes + 1)

    def features(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = layer(self._disturb(x)).relu()
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self._disturb(self.features(x)))

    def _disturb(self, x: Tensor) -> Tensor:
        return x.add(torch.randn_like(x), alpha=self.noise) if self.training and self.noise else x


class ClassifyingGAN(nn.Module):
    """A discriminator that also classifies, and a generator that matches its mean features."""

    def __init__(self, n_latent: int, sizes: Sequence[int], n_classes: int, noise: float) -> None:
        super().__init__()
        self.n_latent = n_latent
        self.discriminator = Discriminator(sizes, n_classes, noise)
        self.generator = perceptron([n_latent, *sizes[1:], sizes[0]], batch_norm=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.discriminator(x.to_dense())[:, :-1]

    def chance_generated(self, x: Tensor) -> Tensor:
        return self.discriminator(x.to_dense()).softmax(dim=1)[:, -1]

    def discriminator_loss(self, x: Tensor, labels: Tensor, real: Tensor, weight: float) -> Tensor:
        if not weight:
            return functional.cross_entropy(self(x), labels)
        with torch.no_grad():
            fake = self._fake(real)
        outputs = self.discriminator(torch.cat([x.to_dense(), real.to_dense(), fake]))
        labelled, rest = outputs[: len(x)], outputs[len(x) :]
        on_real, on_fake = (rest[:, :-1].logsumexp(dim=1) - rest[:, -1]).chunk(2)
        adversarial = (functional.softplus(-on_real) + functional.softplus(on_fake)).mean() / 2
        return functional.cross_entropy(labelled[:, :-1], labels) + weight * adversarial

    def generator_loss(self, real: Tensor) -> Tensor:
        with torch.no_grad():
            wanted = self.discriminator.features(real.to_dense()).mean(dim=0)
        return (self.discriminator.features(self._fake(real)).mean(dim=0) - wanted).square().mean()

    def _fake(self, like: Tensor) -> Tensor:
        return self.generator(torch.randn(len(like), self.n_latent, device=like.device))
