"""Convolutional networks that label a whole image or signal, or each of its points."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.ragged import Ragged
from skconcepts._core.targets import encode_classes
from skconcepts._core.validation import (
    check_flag,
    check_length,
    check_number,
    check_option,
    check_weights,
)
from skconcepts.metrics import IoUScorer
from skconcepts.neural._base import NetworkClassifier, NeuralModel, check_sizes, read_labels
from skconcepts.neural._rows import Part, Rows, choose_rows, chunks, n_rows
from skconcepts.neural._signals import (
    as_arrays,
    check_layout,
    learn_channel_scales,
    read_signals,
    shape_of,
)

_POINTS_AT_ONCE = 2**13
MAX_PIXEL_CLASSES = 256


class _ConvModel(NeuralModel):
    """How both networks read X, and the part of their architecture that they share."""

    _largest_auto_batch: ClassVar[int] = 64
    channels: Any
    kernel_size: int
    batch_norm: bool
    dropout: float
    architecture_: dict[str, Any]

    def _read_training(self, X: Any) -> Part:
        check_number("kernel_size", self.kernel_size, at_least=1, at_most=255, integer=True)
        if self.kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, to have a centre; got {self.kernel_size}.")
        layout = check_layout(self)
        signals = read_signals(self, X, layout, reset=True)
        if isinstance(signals, Ragged) and not signals.values.size:
            raise ValueError("X holds no value: every row is empty.")
        self.layout_ = layout | {"n_dims": len(shape_of(signals)) - 1}
        return signals

    def _describe(self, signals: Part, rows: Rows) -> dict[str, Any]:
        mean, scale = learn_channel_scales(signals, rows)
        return {
            "shape": shape_of(signals.take(rows) if isinstance(signals, Ragged) else signals),
            "mean": mean.tolist(),
            "scale": scale.tolist(),
            "channels": check_sizes("channels", self.channels),
            "kernel_size": int(self.kernel_size),
            "batch_norm": bool(self.batch_norm),
            "dropout": self.dropout,
        }

    def _read_new(self, X: Any, *, any_size: bool) -> Part:
        check_is_fitted(self)
        signals = read_signals(self, X, self.layout_, reset=False)
        shape, fitted = shape_of(signals), self.architecture_["shape"]
        is_resized = shape != fitted or isinstance(signals, Ragged)
        if shape[-1] != fitted[-1] or (is_resized and not any_size):
            raise ValueError(
                f"The rows of X have {'unequal lengths up to ' * isinstance(signals, Ragged)}"
                f"shape {tuple(shape)}, channels last, and had {tuple(fitted)} at fit. The "
                "channels must agree, and so must the size unless global_pooling=True."
            )
        return signals

    def _chunks(self, parts: Sequence[Part], rows: Rows) -> Iterator[Rows]:
        n_points = 1 if isinstance(parts[0], Ragged) else math.prod(parts[0].shape[1:-1])
        return chunks(parts, rows, max(1, _POINTS_AT_ONCE // n_points))


class ConvClassifier(_ConvModel, NetworkClassifier):
    """A convolutional network that classifies images, spectrograms, signals or embedded text.

    X is an array, or a list or column of arrays, on any scale:

    ================================= ==========================================================
    (n, height, width[, channel])     images or spectrograms
    (n, step)                         signals
    (n, step, channel), ``n_dims=1``  signals or embedded text; rows may differ in length
    (n, cells), with ``input_shape``  any of these, flattened into a table
    ================================= ==========================================================

    :class:`NeuralClassifier` describes the parameters from ``batch_norm`` on, and the attributes.

    Parameters
    ----------
    n_dims : {"auto", 1, 2}, default="auto"
        The number of axes to slide along. "auto" is 2 if a row has two axes or more.
    input_shape : tuple of int, optional
        The shape of a row, where X is a table.
    channels_first : bool, default=False
        Whether a row's channels come before its other axes.
    channels : int or sequence of int, default=(32, 64)
        The filters of each convolution. A pooling after each halves the sides longer than 8, and
        the last leaves at most 16 points.
    kernel_size : int, default=3
        The side of a filter, which is odd.
    pooling : {"max", "average"}, default="max"
        What a window keeps.
    global_pooling : bool or "auto", default="auto"
        End by pooling over the whole row, so that it does not matter where a pattern is, and rows
        of any size can be classified. "auto" does so for one dimension with several channels, and
        for rows of unequal length.
    hidden_layer_sizes : int or sequence of int, default=(128,)
        The dense layers that follow. May be ``()``.

    Attributes
    ----------
    layout_ : dict
        How X is read.

    References
    ----------
    LeCun, Bottou, Bengio and Haffner (1998), "Gradient-based learning applied to document
    recognition". Kim (2014), "Convolutional neural networks for sentence classification".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skconcepts.neural import ConvClassifier
    >>> digits = load_digits(n_class=3)
    >>> X, y = digits.images, digits.target
    >>> model = ConvClassifier(channels=8, tol=0.01, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.97
    True
    """

    def __init__(
        self,
        *,
        n_dims: int | str = "auto",
        input_shape: Any = None,
        channels_first: bool = False,
        channels: Any = (32, 64),
        kernel_size: int = 3,
        pooling: str = "max",
        global_pooling: bool | str = "auto",
        hidden_layer_sizes: Any = (128,),
        batch_norm: bool = True,
        dropout: float = 0.3,
        l2: float = 1e-4,
        learning_rate: float = 0.003,
        batch_size: int | str = "auto",
        max_iter: int = 500,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_dims = n_dims
        self.input_shape = input_shape
        self.channels_first = channels_first
        self.channels = channels
        self.kernel_size = kernel_size
        self.pooling = pooling
        self.global_pooling = global_pooling
        self.hidden_layer_sizes = hidden_layer_sizes
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.l2 = l2
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network. A row's loss is multiplied by its weight."""
        rng = self._start_fit()
        check_option("pooling", self.pooling, ["max", "average"])
        if self.global_pooling != "auto":
            check_flag("global_pooling (unless 'auto')", self.global_pooling)
        hidden = check_sizes("hidden_layer_sizes", self.hidden_layer_sizes, may_be_empty=True)
        signals = self._read_training(X)
        weights = check_weights(sample_weight, n_rows(signals))
        self.classes_, codes = read_labels(y, n_rows(signals), weights)
        is_ragged, shape = isinstance(signals, Ragged), shape_of(signals)
        pools_globally = self.global_pooling
        if pools_globally == "auto":
            pools_globally = is_ragged or (len(shape) == 2 and shape[1] > 1)
        elif is_ragged and not pools_globally:
            raise ValueError("The rows of X differ in length, which needs global_pooling=True.")
        sample = choose_rows([signals, codes], weights)
        self.architecture_ = self._describe(signals, sample.rows) | {
            "pooling": self.pooling,
            "global_pooling": bool(pools_globally),
            "hidden": hidden,
            "n_classes": len(self.classes_),
        }
        self._fit_network([signals, codes], sample, rng, strata=codes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _read(self, X: Any) -> list[Part]:
        return [self._read_new(X, any_size=self.architecture_["global_pooling"])]

    def _build(self) -> Any:
        from skconcepts.neural._conv_networks import ConvNet

        return ConvNet(**self.architecture_)


class ConvSegmenter(_ConvModel):
    """A U-Net, which gives a class to each pixel of an image or each step of a signal.

    X is as for :class:`ConvClassifier`, with rows of one size; a fitted model takes any size. y has
    a whole number or a bool for each pixel, shaped like the images or flattened. One label for a
    row stands for all its pixels.

    :class:`ConvClassifier` describes the other parameters, and the attributes.

    Parameters
    ----------
    channels : int or sequence of int, default=(16, 32, 64)
        The filters at each level, which is half the size of the one before. Each level doubles the
        distance from which a pixel's class can draw evidence: about 20 pixels across for three.

    References
    ----------
    Ronneberger, Fischer and Brox (2015), "U-Net: convolutional networks for biomedical image
    segmentation".

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from skconcepts.neural import ConvSegmenter
    >>> ink = load_digits().images[:200] > 8
    >>> noisy = ink + np.random.default_rng(0).normal(0, 0.4, ink.shape)
    >>> model = ConvSegmenter(channels=(8, 8), tol=0.02, random_state=0).fit(noisy[:150], ink[:150])
    >>> model.predict(noisy[150:]).shape, model.score(noisy[150:], ink[150:]) > 0.75
    ((50, 8, 8), True)
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}
    _largest_auto_batch: ClassVar[int] = 16  # each pixel is an example

    def __init__(
        self,
        *,
        n_dims: int | str = "auto",
        input_shape: Any = None,
        channels_first: bool = False,
        channels: Any = (16, 32, 64),
        kernel_size: int = 3,
        batch_norm: bool = True,
        dropout: float = 0.1,
        l2: float = 1e-4,
        learning_rate: float = 0.01,
        batch_size: int | str = "auto",
        max_iter: int = 500,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_dims = n_dims
        self.input_shape = input_shape
        self.channels_first = channels_first
        self.channels = channels
        self.kernel_size = kernel_size
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.l2 = l2
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network. The loss of an image's pixels is multiplied by its weight."""
        rng = self._start_fit()
        images = _require_one_size(self._read_training(X))
        weights = check_weights(sample_weight, len(images))
        masks = _read_masks(y, images)
        counted = slice(None) if weights is None else weights > 0
        self.classes_, found = encode_classes(masks[counted].ravel())
        if not 2 <= len(self.classes_) <= MAX_PIXEL_CLASSES:
            raise ValueError(
                f"y must have from 2 to {MAX_PIXEL_CLASSES} classes; got {len(self.classes_)} "
                "class(es). Give each pixel the number of its class."
            )
        codes = np.zeros(masks.shape, np.uint8)
        codes[counted] = found.reshape(-1, *masks.shape[1:])
        sample = choose_rows([images, codes], weights)
        self.architecture_ = self._describe(images, sample.rows) | {"n_classes": len(self.classes_)}
        self.flat_masks_ = np.ndim(as_arrays(y)) == 2
        self._fit_network([images, codes], sample, rng)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each pixel's likeliest class, as (n, height, width), or flattened if y was."""
        best = self._apply(self._read(X), "best")
        return self.classes_[best.reshape(len(best), -1) if self.flat_masks_ else best]

    def predict_proba(self, X: Any) -> Floats:
        """Return each pixel's probabilities: the shape of ``predict``, and an axis of classes."""
        chances = self._apply(self._read(X), "probabilities")
        return chances.reshape(len(chances), -1, chances.shape[-1]) if self.flat_masks_ else chances

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean intersection over union of the classes but 0, as ``IoUScorer`` does."""
        masks = _read_masks(y, self._read(X)[0])
        masks = masks.reshape(len(masks), -1) if self.flat_masks_ else masks
        return IoUScorer(kind="masks")(self, X, masks, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _read(self, X: Any) -> list[Part]:
        return [_require_one_size(self._read_new(X, any_size=True))]

    def _build(self) -> Any:
        from skconcepts.neural._conv_networks import UNet

        return UNet(**self.architecture_)


def _require_one_size(signals: Part) -> NDArray[Any]:
    if isinstance(signals, Ragged):
        raise ValueError("The rows of X differ in length. Segment rows of one length at a time.")
    return signals


def _read_masks(y: Any, images: NDArray[Any]) -> NDArray[Any]:
    """Return a label for each pixel, as (row, *axes)."""
    if y is None:
        raise ValueError("ConvSegmenter requires y to be passed, but the target y is None.")
    masks, shape = as_numbers(as_arrays(y, "y"), "y"), images.shape[:-1]
    check_length("y", len(np.atleast_1d(masks)), len(images))
    if masks[0].size == 1:
        return np.broadcast_to(masks.reshape(-1, *[1] * len(shape[1:])), shape)
    if masks.shape not in (shape, (*shape, 1), (len(images), math.prod(shape[1:]))):
        raise ValueError(
            f"y has shape {masks.shape}, and needs a class for each pixel of X: {shape}."
        )
    return masks.reshape(shape)
