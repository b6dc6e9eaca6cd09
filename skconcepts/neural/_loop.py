"""The one training loop. Importing this module imports torch."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd
from torch.optim.swa_utils import get_ema_multi_avg_fn

from skconcepts._core.progress import track

_STEPS_BETWEEN_AVERAGES = 4


@dataclass
class Optimizer:
    """Adam, or SGD with momentum, over those of some parameters that are not frozen.

    ``momentum`` is also Adam's first decay. The penalties, ``l1 * |w| + l2 * w**2 / 2``, are on
    weight matrices only. The rate rises from 0 over ``warmup_steps``.

    It calls torch's update functions, since its optimiser classes take a second to import their
    compiler and cost more for each step than a small network does.
    """

    parameters: Iterable[nn.Parameter]
    learning_rate: float
    solver: str = "adam"
    momentum: float = 0.9
    second_decay: float = 0.999
    l1: float = 0.0
    l2: float = 0.0
    warmup_steps: int = 0
    max_norm: float | None = None

    def __post_init__(self) -> None:
        self.trained: list[Any] = [p for p in self.parameters if p.requires_grad]
        self._n_steps = 0
        self._state = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros((), dtype=torch.float32))
            for p in self.trained
        ]

    def step(self) -> None:
        """Move the parameters along their gradients, and clear those. Call it under ``no_grad``."""
        reached = [state for state in self._state if state[0].grad is not None]
        if not reached:
            return
        parameters, means, squares, counts = map(list, zip(*reached, strict=True))
        if self.max_norm is not None:
            nn.utils.clip_grad_norm_(parameters, self.max_norm)
        gradients = [p.grad for p in parameters]
        for p in parameters:
            if self.l1 and p.ndim > 1:
                p.grad.add_(p.sign(), alpha=self.l1)
            if self.l2 and p.ndim > 1:
                p.grad.add_(p, alpha=self.l2)
            p.grad = None
        self._n_steps += 1
        rate = float(self.learning_rate) * min(1, self._n_steps / (self.warmup_steps + 1))
        options: dict[str, Any] = {"lr": rate, "weight_decay": 0.0, "maximize": False}
        momentum = float(self.momentum)
        if self.solver == "adam":
            options |= {"beta1": momentum, "beta2": self.second_decay, "eps": 1e-8}
            adam(
                parameters,
                gradients,
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                **options,
            )
        else:
            sgd(
                parameters,
                gradients,
                means,
                momentum=momentum,
                dampening=0,
                nesterov=False,
                **options,
            )


class Objective(NamedTuple):
    """A loss of a batch, and who lowers it. A GAN has two, which take turns on each batch."""

    name: str
    loss: Callable[[Any], Tensor]
    optimizers: Sequence[Optimizer]
    every: int = 1  # batches


class Stopping(NamedTuple):
    """Stop after ``patience`` epochs with no gain of ``tol``, and go back to the best epoch.

    Without a ``validation_loss``, the training loss is watched.
    """

    validation_loss: Callable[[], float] | None
    patience: int
    tol: float


class Outcome(NamedTuple):
    """What ``train`` found. Epochs count from 1."""

    history: dict[str, Any]
    n_epochs: int
    best_epoch: int
    stopped: bool


def train(
    network: nn.Module,
    objectives: Sequence[Objective],
    batches: Callable[[], Iterable[Any]],
    max_epochs: int,
    *,
    stopping: Stopping | None = None,
    average: bool = True,
    verbose: bool | int = False,
) -> Outcome:
    """Train in place, an epoch for each call of ``batches``, and leave the network in eval mode.

    With ``average``, the weights that are judged and kept are a running mean over recent steps,
    which takes out the noise of the batches as a falling rate would, with no schedule to choose.
    """
    state = _moving_parts(network)
    mean = _RunningMean(state if average else [])
    curves: dict[str, list[float]] = defaultdict(list)
    norms: dict[str, list[float]] = defaultdict(list)
    best, best_epoch, lowest, last_gain, epoch = [], 0, math.inf, 0, 0
    epochs: Any = track(range(1, max_epochs + 1), verbose, "Training")
    for epoch in epochs:
        losses = _run_epoch(network, objectives, batches(), mean, norms)
        network.eval()
        with mean.swapped_in():
            if stopping and stopping.validation_loss:
                with torch.no_grad():
                    losses["validation_loss"] = stopping.validation_loss()
            _refuse_divergence(losses, epoch)
            watched = losses.get("validation_loss", losses[objectives[0].name])
            if stopping and watched < lowest - stopping.tol:
                last_gain = epoch
            is_best = watched < lowest if stopping else epoch == max_epochs
            if is_best:
                best, best_epoch, lowest = [tensor.clone() for tensor in state], epoch, watched
        for name, loss in losses.items():
            curves[name].append(loss)
        if verbose:
            epochs.set_postfix(losses, refresh=False)
        if stopped := stopping is not None and epoch - last_gain >= stopping.patience:
            break
    _assign(state, best)
    history: dict[str, Any] = {name: np.array(curve) for name, curve in curves.items()}
    history["gradient_norm"] = {layer: np.array(curve) for layer, curve in norms.items()}
    return Outcome(history, epoch, best_epoch, stopped)


def _run_epoch(
    network: nn.Module,
    objectives: Sequence[Objective],
    batches: Iterable[Any],
    mean: "_RunningMean",
    norms: dict[str, list[float]],
) -> dict[str, float]:
    """Return each objective's mean loss, and add the gradient norms of the first batch."""
    network.train()
    for module in network.modules():
        own = list(module.parameters(recurse=False))
        if own and not any(p.requires_grad for p in own):
            module.training = False  # a frozen batch norm keeps its statistics too
    moved = [[p for part in objective.optimizers for p in part.trained] for objective in objectives]
    losses: dict[str, list[Tensor]] = {objective.name: [] for objective in objectives}
    for number, batch in enumerate(batches):
        for objective, parameters in zip(objectives, moved, strict=True):
            if number % objective.every:
                continue
            with torch.enable_grad():
                loss = objective.loss(batch)
            loss.backward(inputs=parameters)
            losses[objective.name].append(loss.detach())  # reading it now would stall a GPU
            with torch.no_grad():
                if number == 0:
                    _record_norms(network, norms)
                for optimizer in objective.optimizers:
                    optimizer.step()
        mean.count_step()
    mean.update()
    return {name: torch.stack(values).mean().item() for name, values in losses.items()}


class _RunningMean:
    """A mean of some tensors over about the last tenth of the steps so far."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self.tensors = [tensor for tensor in tensors if tensor.is_floating_point()]
        self.means = [tensor.clone() for tensor in self.tensors]
        self.n_steps = self.n_averaged = 0

    def count_step(self) -> None:
        self.n_steps += 1
        if self.n_steps - self.n_averaged >= _STEPS_BETWEEN_AVERAGES:
            self.update()

    def update(self) -> None:
        if self.tensors and self.n_steps > self.n_averaged:
            decay = (self.n_averaged / self.n_steps) ** 10
            get_ema_multi_avg_fn(decay)(self.means, self.tensors, None)
        self.n_averaged = self.n_steps

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        current = [tensor.clone() for tensor in self.tensors]
        _assign(self.tensors, self.means)
        yield
        _assign(self.tensors, current)


def _moving_parts(network: nn.Module) -> list[Tensor]:
    """The trained parameters and the saved buffers, as tensors that share their memory."""
    frozen = {id(p) for p in network.parameters() if not p.requires_grad}
    parts = {id(tensor): tensor for tensor in network.state_dict(keep_vars=True).values()}
    return [tensor.detach() for key, tensor in parts.items() if key not in frozen]


def _assign(tensors: list[Tensor], values: list[Tensor]) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)


def _record_norms(network: nn.Module, norms: dict[str, list[float]]) -> None:
    for name, p in network.named_parameters():
        if p.grad is not None and p.ndim > 1:
            norms[name.removesuffix(".weight")].append(torch.linalg.vector_norm(p.grad).item())


def _refuse_divergence(losses: dict[str, float], epoch: int) -> None:
    for name, loss in losses.items():
        if not math.isfinite(loss):
            raise ValueError(
                f"Training diverged: {name} is {loss} in epoch {epoch}. Lower learning_rate."
            )
