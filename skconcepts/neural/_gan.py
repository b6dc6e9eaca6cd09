"""Synthetic tables and small images, from a generative adversarial network."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats, as_numbers, count_rows, take_rows
from skconcepts._core.mixed_tables import decode_table, encode_table
from skconcepts._core.tables import forget_columns
from skconcepts._core.validation import (
    check_dense_size,
    check_number,
    check_option,
    check_weights,
    make_rng,
)
from skconcepts.neural._adversarial import AdversarialModel
from skconcepts.neural._marginals import calibrate, count_choices, from_scores, to_scores
from skconcepts.neural._rows import Sample, choose_rows, first_present
from skconcepts.neural._signals import as_arrays

MAX_OUTPUTS = 2**14
_CALIBRATION_CELLS = 2**24
_CELLS_AT_ONCE = 2**22
# The darkest and brightest pixels are this far inside the generator's range, so it can reach them.
_PIXEL_RANGE = 0.95


class GANSynthesizer(AdversarialModel):
    """Learn a table or a stack of small images, and draw new rows like its own.

    A generator turns noise into rows, and a critic learns to tell them from real ones. A table may
    hold numbers, categories, times and missing values; each column of numbers keeps its own
    distribution. An X of more than two axes holds images.

    Synthetic rows are **no privacy guarantee**: a GAN can copy, and the model holds every category
    and many numbers of the table.

    Parameters
    ----------
    loss : {"wasserstein", "classic"}, default="wasserstein"
        The Wasserstein loss with a gradient penalty, or the original cross-entropy in its
        non-saturating form, which is cheaper and more apt to drop modes.
    gradient_penalty : float, default=10.0
        The cost of a Wasserstein critic's slope above 1.
    n_critic : int or "auto", default="auto"
        The critic's steps for each of the generator's: by default 3, or 1 for the classic loss.
    n_latent : int, default=16
        The length of the noise.
    hidden_layer_sizes : int or sequence of int, default=(128, 128)
        The dense layers of each network.
    categorical_features : list of str or int, optional
        Columns of numbers or times that are codes. Text, bools and categoricals always are.
    n_steps : int, default=1000
        The generator's steps. Nothing stops early: compare settings by ``WassersteinScorer``.
    learning_rate : float, default=0.002
        Adam's, for both networks.
    batch_size : int, default=128
        Real rows for each step.
    device, random_state, verbose
        As for :class:`NeuralClassifier`. ``random_state`` also seeds ``sample``.

    Attributes
    ----------
    history_ : dict
        "critic_loss", "generator_loss" and "gradient_norm", with an entry for every 50 steps.
    schema_ : dict
        A table's container and columns, or the images' "shape", "dtype", "low" and "high".
    marginals_ : list of dict
        For each column of numbers, its quantiles and those of the generator's output for it.
    weights_, architecture_, n_features_in_, feature_names_in_
        As for :class:`NeuralClassifier`.

    References
    ----------
    Goodfellow and others (2014), "Generative adversarial nets". Gulrajani and others (2017),
    "Improved training of Wasserstein GANs". Petzka, Fischer and Lukovnikov (2018), "On the
    regularization of Wasserstein GANs".

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.neural import GANSynthesizer
    >>> table = pd.DataFrame({"pet": ["cat", "dog"] * 100, "kg": [4, 30] * 100})
    >>> gan = GANSynthesizer(hidden_layer_sizes=32, n_steps=200, random_state=0).fit(table)
    >>> gan.sample(1000).groupby("pet")["kg"].median().to_dict()
    {'cat': 4.0, 'dog': 30.0}
    """

    def __init__(
        self,
        *,
        loss: str = "wasserstein",
        gradient_penalty: float = 10.0,
        n_critic: int | str = "auto",
        n_latent: int = 16,
        hidden_layer_sizes: Any = (128, 128),
        categorical_features: Any = None,
        n_steps: int = 1000,
        learning_rate: float = 0.002,
        batch_size: int = 128,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.loss = loss
        self.gradient_penalty = gradient_penalty
        self.n_critic = n_critic
        self.n_latent = n_latent
        self.hidden_layer_sizes = hidden_layer_sizes
        self.categorical_features = categorical_features
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn X, drawing rows by weight. y is ignored: to synthesise it, make it a column."""
        rng = self._start_fit()
        check_option("loss", self.loss, ["wasserstein", "classic"])
        check_number("gradient_penalty", self.gradient_penalty, above=0)
        check_number("n_critic", self.n_critic, at_least=1, integer=True, also=["auto"])
        hidden = self._check_networks()
        weights = check_weights(sample_weight, count_rows(X))
        if weights is not None and not weights.all():  # so that their levels are not learned
            X, weights = take_rows(X, weights.nonzero()[0]), weights[weights > 0]
        if are_images := len(getattr(stacked := _as_images(X), "shape", ())) > 2:
            numbers, choices = self._read_images(stacked), []
            sample, codes = choose_rows([numbers], weights), np.empty((len(numbers), 0), np.int64)
            marginals: list[dict[str, Any]] = []
        else:
            matrix, self.schema_ = encode_table(self, X, self.categorical_features)
            specs, (rows, weights) = self.schema_["columns"], choose_rows([matrix], weights)
            numbers, codes, marginals = to_scores(matrix[rows], specs, weights, rng)
            sample, choices = Sample(np.arange(len(rows)), weights), count_choices(specs)
        if (width := numbers.shape[1] + sum(choices)) > MAX_OUTPUTS:
            raise ValueError(
                f"X has {width:,} numbers, pixels and levels in a row, and the limit is "
                f"{MAX_OUTPUTS:,}. Drop columns of ids or free text, or shrink the images."
            )
        self.architecture_: dict[str, Any] = {
            "n_latent": int(self.n_latent),
            "hidden": hidden,
            "n_numbers": numbers.shape[1],
            "choices": choices,
            "bounded": are_images,
        }
        self._train([numbers, codes], sample, rng)
        count = min(20_000, _CALIBRATION_CELLS // width)
        self.marginals_ = marginals and calibrate(marginals, self._generate(count, rng))
        return self

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Any:
        """Draw rows: a table with the columns, dtypes and container of X, or an array of images.

        ``random_state`` overrides the estimator's. With an integer in either, each call gives the
        same rows.
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, at_least=1, integer=True)
        schema, settings = self.schema_, self.architecture_
        width = settings["n_numbers"] + sum(settings["choices"])
        n_cells = width if settings["bounded"] else len(schema["columns"])
        check_dense_size(n_samples, n_cells, "Draw batches, with different seeds.")
        rng = make_rng(self.random_state if random_state is None else random_state)
        step = _CELLS_AT_ONCE // width
        counts = [min(step, n_samples - start) for start in range(0, n_samples, step)]
        outputs = (self._generate(count, rng) for count in counts)
        if settings["bounded"]:
            return np.concatenate([_as_pixels(each, schema) for each in outputs])
        parts = [from_scores(each, schema["columns"], self.marginals_, rng) for each in outputs]
        return decode_table(schema, np.concatenate(parts))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.input_tags.three_d_array = True
        return tags

    def _read_images(self, images: Any) -> NDArray[np.float32]:
        if not math.prod(images.shape):
            raise ValueError(f"X has shape {images.shape}, and holds no pixel.")
        if self.categorical_features is not None:
            raise ValueError("categorical_features is for tables, and X holds images.")
        images = as_numbers(images, "X")
        forget_columns(self)
        low, high = float(images.min()), float(images.max())
        shape, dtype = list(images.shape[1:]), images.dtype.name
        self.schema_ = {"shape": shape, "dtype": dtype, "low": low, "high": high}
        shares = (images.reshape(len(images), -1) - low) / (high - low or 1)
        return ((2 * shares - 1) * _PIXEL_RANGE).astype(np.float32)

    def _train(self, parts: list[NDArray[Any]], sample: Sample, rng: np.random.Generator) -> None:
        from skconcepts.neural._devices import load
        from skconcepts.neural._loop import Objective

        usual = 3 if self.loss == "wasserstein" else 1
        n_critic = usual if self.n_critic == "auto" else int(self.n_critic)
        draw = self._drawer(sample, rng)
        with self._training(rng) as (gan, device):
            critic = partial(gan.critic_loss, loss=self.loss, penalty=self.gradient_penalty)
            generator = partial(gan.generator_loss, loss=self.loss)
            objectives = [
                Objective("critic_loss", critic, self._adam(gan.critic)),
                Objective("generator_loss", generator, self._adam(gan.generator), every=n_critic),
            ]
            self._play(gan, objectives, lambda: gan.real(*load(parts, draw(), device)), n_critic)

    def _generate(self, count: int, rng: np.random.Generator) -> Floats:
        return self._apply([rng.standard_normal((count, self.architecture_["n_latent"]))])

    def _build(self) -> Any:
        from skconcepts.neural._gan_networks import GAN

        return GAN(**self.architecture_)


def _as_images(X: Any) -> Any:
    """Stack a list or column of images, and leave a list of a table's rows as it is."""
    if isinstance(X, list | tuple) and np.ndim(first_present(X)) < 2:
        return X
    if isinstance(stacked := as_arrays(X), list):
        raise ValueError("The images of X differ in shape. Resize them to one size.")
    return stacked


def _as_pixels(outputs: Floats, schema: dict[str, Any]) -> NDArray[Any]:
    shares = ((outputs / _PIXEL_RANGE + 1) / 2).clip(0, 1)
    pixels = schema["low"] + shares * (schema["high"] - schema["low"])
    pixels = pixels if np.dtype(schema["dtype"]).kind == "f" else pixels.round()
    return pixels.astype(schema["dtype"]).reshape(-1, *schema["shape"])
