"""A network's losses and gradients, its attention, and the images that it generates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_numbers
from skconcepts._core.validation import check_number
from skconcepts._core.wrapping import final_step
from skconcepts.plotting._axes import get_axes, legend_entry, literal

_MAX_TICKS = 60
_MAX_IMAGES = 1024


class LossCurveDisplay:
    """Each loss of a network, epoch by epoch.

    Parameters
    ----------
    losses : dict of array-like
        The curves, by name.
    best_epoch : int, optional
        The epoch to mark on the last curve, counting from 1.
    name : str, optional
        Goes before each entry of the legend.

    Attributes
    ----------
    lines_, ax_, figure_
        What matplotlib drew. ``lines_`` is a dict by name.

    Examples
    --------
    >>> from skconcepts.plotting import LossCurveDisplay
    >>> LossCurveDisplay({"loss": [0.9, 0.4]}).plot().lines_["loss"].get_xdata()
    array([1, 2])
    """

    def __init__(
        self, losses: Mapping[str, Any], *, best_epoch: int | None = None, name: Any = None
    ) -> None:
        self.losses = losses
        self.best_epoch = best_epoch
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: Any = None, ax: Any = None, **style: Any
    ) -> Self:
        """Draw the ``history_`` of a fitted network, or of a Pipeline that ends in one."""
        network = _final_network(estimator)
        losses = {key: curve for key, curve in network.history_.items() if key.endswith("loss")}
        best_epoch = getattr(network, "best_iter_", None)
        return cls(losses, best_epoch=best_epoch, name=name).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.plot``."""
        self.ax_, self.lines_ = get_axes(ax), {}
        self.figure_ = self.ax_.figure
        for number, (key, values) in enumerate(self.losses.items(), 1):
            curve, label = as_numbers(values, key), key.replace("_", " ")
            options: dict[str, Any] = {
                "label": literal(label if self.name is None else f"{self.name}: {label}")
            }
            if self.best_epoch and number == len(self.losses):
                options |= {"marker": "o", "markevery": [self.best_epoch - 1]}
            epochs = np.arange(1, len(curve) + 1)
            (self.lines_[key],) = self.ax_.plot(epochs, curve, **options | style)
        in_steps = any(key.startswith(("critic", "discriminator")) for key in self.losses)
        self.ax_.set(xlabel="Steps (fifties)" if in_steps else "Epoch", ylabel="Loss")
        self.ax_.xaxis.get_major_locator().set_params(integer=True)
        self.ax_.legend()
        return self


class GradientNormDisplay:
    """The norm of each layer's gradient, from input to output, on a logarithmic scale.

    Parameters
    ----------
    norms : dict of float
        The norms, by the names of the layers.
    name : str, optional
        The legend's entry.

    Attributes
    ----------
    line_, ax_, figure_
        What matplotlib drew.

    Examples
    --------
    >>> from skconcepts.plotting import GradientNormDisplay
    >>> GradientNormDisplay({"hidden_1": 1e-6, "output": 0.1}).plot().ax_.get_yscale()
    'log'
    """

    def __init__(self, norms: Mapping[str, float], *, name: Any = None) -> None:
        self.norms = norms
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, epoch: int = 1, name: Any = None, ax: Any = None, **style: Any
    ) -> Self:
        """Draw the gradients of a fitted network, as they were at the start of an epoch."""
        curves = _final_network(estimator).history_["gradient_norm"]
        n_epochs = min(map(len, curves.values()))
        check_number("epoch", epoch, at_least=1, at_most=n_epochs, integer=True)
        norms = {layer: curve[epoch - 1] for layer, curve in curves.items()}
        return cls(norms, name=name).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.plot``."""
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        label = legend_entry(self.name)
        layers, options = list(map(literal, self.norms)), {"marker": "o", "label": label} | style
        (self.line_,) = self.ax_.plot(layers, list(self.norms.values()), **options)
        self.ax_.set(xlabel="Layer", ylabel="Gradient norm", yscale="log")
        self.ax_.tick_params(axis="x", labelrotation=90)
        if label:
            self.ax_.legend()
        return self


class AttentionDisplay:
    """How much each token of a row attends to each other, as a heat map.

    Parameters
    ----------
    weights : array-like of shape (n_tokens, n_tokens)
        A row for each token that attends.
    tokens : sequence
        Their labels.

    Attributes
    ----------
    im_, ax_, figure_
        What matplotlib drew.

    Examples
    --------
    >>> from skconcepts.plotting import AttentionDisplay
    >>> display = AttentionDisplay([[0.9, 0.1], [0.6, 0.4]], ["win", "cash"]).plot()
    >>> [label.get_text() for label in display.ax_.get_xticklabels()]
    ['win', 'cash']
    """

    def __init__(self, weights: Any, tokens: Sequence[Any]) -> None:
        self.weights = weights
        self.tokens = tokens

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        row: Any,
        *,
        layer: int = -1,
        head: int | None = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw an ``AttentionClassifier`` on one text or sequence: a head, or the mean of all."""
        (maps,), (tokens,) = estimator.attention([row]), estimator.tokenize([row])
        check_number("layer", layer, at_least=-len(maps), below=len(maps), integer=True)
        check_number("head", head, at_least=0, below=maps.shape[1], integer=True, also=[None])
        weights = maps[layer].mean(axis=0) if head is None else maps[layer, head]
        return cls(weights, tokens).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.imshow``."""
        weights, count = as_numbers(self.weights, "weights"), len(self.tokens)
        if not count or weights.shape != (count, count):
            raise ValueError(
                f"weights has shape {weights.shape} for {count} tokens. It must be square, with at "
                "least one token."
            )
        side = float(np.clip(count / 5, 5, 12))
        self.ax_ = get_axes(ax, figsize=(side + 1.2, side))
        self.figure_ = self.ax_.figure
        self.im_ = self.ax_.imshow(weights, **{"cmap": "Blues", "vmin": 0} | style)
        ticks = range(0, count, -(-count // _MAX_TICKS))
        labels = [literal(self.tokens[at]) for at in ticks]
        self.ax_.set_xticks(ticks, labels, rotation=90)
        self.ax_.set_yticks(ticks, labels)
        self.ax_.set(xlabel="Attended to", ylabel="Attending")
        self.figure_.colorbar(self.im_, ax=self.ax_, label="Weight")
        return self


class GeneratedImagesDisplay:
    """Small images in a grid, on one scale of brightness.

    Parameters
    ----------
    images : array-like of shape (n, height, width) or (n, height, width, channels)
        At most 1,024 images, with 1, 3 or 4 channels.
    n_columns : int, optional
        By default the grid is about square.

    Attributes
    ----------
    im_, ax_, figure_
        What matplotlib drew.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skconcepts.plotting import GeneratedImagesDisplay
    >>> GeneratedImagesDisplay(load_digits().images[:6], n_columns=3).plot().im_.get_size()
    (17, 26)
    """

    def __init__(self, images: Any, *, n_columns: int | None = None) -> None:
        self.images = images
        self.n_columns = n_columns

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        n_samples: int = 64,
        *,
        n_columns: int | None = None,
        random_state: Any = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw samples of a ``GANSynthesizer`` that was fitted on images."""
        check_number("n_samples", n_samples, at_least=1, at_most=_MAX_IMAGES, integer=True)
        images = estimator.sample(n_samples, random_state=random_state)
        return cls(images, n_columns=n_columns).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.imshow``."""
        check_number("n_columns", self.n_columns, at_least=1, integer=True, also=[None])
        shape = np.shape(self.images)
        is_stack = len(shape) > 2 and shape[3:] in ((), (1,), (3,), (4,))
        if not (is_stack and 0 < shape[0] <= _MAX_IMAGES):
            raise ValueError(
                f"images must be 1 to {_MAX_IMAGES:,} of (height, width), with 1, 3 or 4 channels "
                f"last if any; got shape {shape}. Fit on images, or reshape flattened ones."
            )
        images = as_numbers(self.images, "images").astype(np.float64).reshape(*shape[:3], -1)
        count, height, width, n_channels = images.shape
        n_columns = min(self.n_columns or math.ceil(math.sqrt(count)), count)
        n_rows = -(-count // n_columns)
        if n_channels > 1:
            images = (images - images.min()) / (np.ptp(images) or 1)
        gaps = [(0, n_rows * n_columns - count), (0, 1), (0, 1), (0, 0)]
        cells = np.pad(images, gaps, constant_values=np.nan if n_channels == 1 else 1)
        grid = cells.reshape(n_rows, n_columns, height + 1, width + 1, -1).swapaxes(1, 2)
        mosaic = grid.reshape(n_rows * (height + 1), -1, n_channels)[:-1, :-1]
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        self.im_ = self.ax_.imshow(mosaic, **{"cmap": "gray", "interpolation": "nearest"} | style)
        self.ax_.set_axis_off()
        return self


def _final_network(estimator: Any) -> Any:
    estimator = final_step(estimator)[1]
    check_is_fitted(estimator)
    if not hasattr(estimator, "history_"):
        raise ValueError(f"{type(estimator).__name__} has no history_: pass a trained network.")
    return estimator
