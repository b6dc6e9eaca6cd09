"""Classifying from few labels, by a discriminator that also learns from unlabelled rows."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from skconcepts._core.classifier import accuracy
from skconcepts._core.columns import Floats, as_column
from skconcepts._core.levels import Codes, factorize
from skconcepts._core.validation import check_length, check_number, check_weights
from skconcepts.neural._adversarial import AdversarialModel
from skconcepts.neural._base import NetworkClassifier, read_labels
from skconcepts.neural._features import learn_scales, read_features, read_scaled, rescale
from skconcepts.neural._rows import Sample, choose_rows


class SemiSupervisedGAN(AdversarialModel, NetworkClassifier):
    """A classifier that learns from unlabelled rows too, by telling them from generated ones.

    The discriminator has an output for each of the n classes, and one more for "generated". An
    unlabelled row must belong to some class and a generated row to none, which pushes the classes'
    borders to where real rows are scarce. The generator learns to match the mean of the
    discriminator's last hidden layer.

    X is as for :class:`NeuralClassifier`. In y, -1 or a missing value marks an unlabelled row;
    but a y of nothing but -1 and 1 is two classes.

    Parameters
    ----------
    unlabeled_weight : float, default=3.0
        The weight of telling real from generated, beside that of the labels. With 0, the same
        network learns from the labelled rows alone.
    noise : float, default=0.5
        The standard deviation of the noise on each of the discriminator's layers in training.
    n_latent, hidden_layer_sizes, n_steps, learning_rate, batch_size, device, random_state, verbose
        As for :class:`GANSynthesizer`, with defaults of their own.

    Attributes
    ----------
    history_ : dict
        "discriminator_loss", "generator_loss" and "gradient_norm", for every 50 steps.
    classes_, weights_, architecture_, center_, scale_, n_features_in_, feature_names_in_
        As for :class:`NeuralClassifier`.

    References
    ----------
    Salimans and others (2016), "Improved techniques for training GANs". Odena (2016),
    "Semi-supervised learning with generative adversarial networks".

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from skconcepts.neural import SemiSupervisedGAN
    >>> X, y = load_wine(return_X_y=True)
    >>> few = np.where(np.arange(len(y)) % 15 == 0, y, -1)
    >>> model = SemiSupervisedGAN(hidden_layer_sizes=32, n_steps=200, random_state=0).fit(X, few)
    >>> model.classes_, model.score(X, y) > 0.85
    (array([0, 1, 2]), True)
    """

    def __init__(
        self,
        *,
        unlabeled_weight: float = 3.0,
        noise: float = 0.5,
        n_latent: int = 64,
        hidden_layer_sizes: Any = (128, 128),
        n_steps: int = 1500,
        learning_rate: float = 0.002,
        batch_size: int = 64,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.unlabeled_weight = unlabeled_weight
        self.noise = noise
        self.n_latent = n_latent
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train both networks, drawing rows by weight."""
        rng = self._start_fit()
        check_number("unlabeled_weight", self.unlabeled_weight, at_least=0)
        check_number("noise", self.noise, at_least=0)
        hidden = self._check_networks()
        features = read_features(self, X, reset=True)
        weights = check_weights(sample_weight, features.shape[0])
        self.classes_, codes = _read_partial_labels(y, features.shape[0], weights)
        sample = choose_rows([features, codes], weights)
        self.center_, self.scale_ = learn_scales(features, sample.rows)
        self.architecture_: dict[str, Any] = {
            "n_latent": int(self.n_latent),
            "sizes": [features.shape[1], *hidden],
            "n_classes": len(self.classes_),
            "noise": float(self.noise),
        }
        self._train(rescale(features, self.center_, self.scale_, np.float32), codes, sample, rng)
        return self

    def predict_generated(self, X: Any) -> Floats:
        """Return the probability of the last output: that each row is generated, and not real."""
        return self._apply(self._read(X), "chance_generated")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the labelled rows."""
        predicted = self.predict(X)
        column, labelled = _find_labelled(y, len(predicted), -1 in self.classes_.tolist())
        weights = check_weights(sample_weight, len(predicted))
        rows = labelled.nonzero()[0]
        weights = None if weights is None else weights[rows]
        return accuracy(column.take(rows), predicted[rows], weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _train(self, inputs: Any, codes: Codes, sample: Sample, rng: np.random.Generator) -> None:
        from skconcepts.neural._devices import load
        from skconcepts.neural._loop import Objective

        draw_labelled = self._drawer(sample.take(codes[sample.rows] >= 0), rng)
        draw_any = self._drawer(sample, rng)
        with self._training(rng) as (gan, device):

            def draw() -> list[Any]:
                labelled = load([inputs, codes], draw_labelled(), device)
                return labelled + load([inputs], draw_any(), device)

            def discriminator_loss(batch: list[Any]) -> Any:
                return gan.discriminator_loss(*batch, self.unlabeled_weight)

            def generator_loss(batch: list[Any]) -> Any:
                return gan.generator_loss(batch[-1])

            objectives = [
                Objective("discriminator_loss", discriminator_loss, self._adam(gan.discriminator)),
                Objective("generator_loss", generator_loss, self._adam(gan.generator)),
            ]
            self._play(gan, objectives if self.unlabeled_weight else objectives[:1], draw)

    def _read(self, X: Any) -> list[Any]:
        return [read_scaled(self, X)]

    def _build(self) -> Any:
        from skconcepts.neural._gan_networks import ClassifyingGAN

        return ClassifyingGAN(**self.architecture_)


def _find_labelled(y: Any, n_rows: int, signed: bool | None) -> tuple[Any, Any]:
    """Return y as a column, and which rows have a label. If ``signed``, -1 is a class."""
    if isinstance(y, np.ndarray) and y.ndim == 2:
        y = column_or_1d(y, warn=True)
    column = as_column(y, "y")
    check_length("y", len(column), n_rows)
    codes, levels = factorize(column, "y")
    if signed is None:  # one class could not be told from anything
        signed = set(levels.tolist()) - {None} == {-1, 1}
    # An array of strings turns the marker into text.
    markers = {None} if signed else {None, -1, "-1"}
    labelled = np.array([level not in markers for level in levels.tolist()])[codes]
    if not labelled.any():
        raise ValueError("y has no labelled row: each is -1, NaN or missing.")
    return column, labelled


def _read_partial_labels(y: Any, n_rows: int, weights: Floats | None) -> tuple[Any, Codes]:
    column, labelled = _find_labelled(y, n_rows, None)
    rows, codes = labelled.nonzero()[0], np.full(n_rows, -1, np.int64)
    if weights is not None and not (weights := weights[rows]).any():
        raise ValueError("Every labelled row has a sample_weight of zero, which leaves no class.")
    classes, codes[rows] = read_labels(column.take(rows), len(rows), weights)
    return classes, codes
