"""Multilayer perceptrons for classes and for numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score

from skconcepts._core.classifier import accuracy
from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.softmax import softmax
from skconcepts.neural._perceptron import PerceptronModel
from skconcepts.neural._rows import choose_rows
from skconcepts.neural._tasks import (
    encode_class_tasks,
    encode_number_tasks,
    standardise_targets,
)


class NeuralClassifier(ClassifierMixin, PerceptronModel):
    """A multilayer perceptron that classifies, for one task or several on one trunk.

    X holds numbers on any scale, dense or sparse. A y of several columns is several tasks, each
    with its own classes, in which a label may be missing (None or NaN).

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(256,)
        The width of each hidden layer.
    activation : {"relu", "tanh", "sigmoid"}, default="relu"
        What follows each hidden layer.
    batch_norm : bool, default=False
        Standardise each hidden layer over the batch, before its activation.
    dropout : float, default=0.2
        The share of hidden units that are silenced for each training row.
    l1, l2 : float, default=0.0 and 1e-4
        Add ``l1 * |w| + l2 * w**2 / 2`` to the mean loss, for each weight but the biases.
    solver : {"adam", "sgd"}, default="adam"
        Adam, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The size of a step. SGD often does better with ten times as much.
    momentum : float, default=0.9
        How much of the last step's direction is kept, by either solver.
    batch_size : int or "auto", default="auto"
        Rows for each step. "auto" is a sixteenth of them, within 16 and 256.
    max_iter : int, default=500
        The most epochs. Reaching it warns.
    early_stopping : bool, default=True
        Hold out rows, and keep the weights of the epoch that did best on them. If False, or if
        fewer than five rows would be held out, the training loss is watched.
    validation_fraction : float, default=0.1
        The share held out, evenly from the classes, up to 20,000 rows.
    n_iter_no_change : int or "auto", default="auto"
        Stop after this many epochs in which the loss did not fall by ``tol``. "auto" is as many
        as make 200 steps, within 3 and 20.
    tol : float, default=1e-4
        The least fall that counts.
    trunk : FrozenEstimator, optional
        A fitted ``NeuralClassifier`` or ``NeuralRegressor`` to start from; see :meth:`transfer`.
        Its scaling, layers, activation and batch norm replace those given here.
    n_frozen : int, default=0
        How many of the trunk's hidden layers, from the first, do not learn.
    device : str, default="cpu"
        A torch device such as "cuda", or "auto" for a GPU where there is one. A fitted model
        predicts on the CPU of a machine that lacks its device.
    random_state : int, Generator or RandomState, optional
        Seeds the first weights, the split, the batches and dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray, or a list of one for each task
        The sorted classes.
    history_ : dict
        "loss" and, if rows were held out, "validation_loss": an array with an entry for each epoch,
        without the penalties. "gradient_norm": such an array for each layer, by name.
    n_iter_, best_iter_ : int
        The number of epochs, and the one whose weights were kept, counting from 1.
    weights_ : dict of ndarray
        The network's parameters, by name.
    architecture_ : dict
        What the network is rebuilt from.
    center_, scale_ : ndarray of shape (n_features_in_,)
        The network sees ``4 * arcsinh((X - center_) / scale_ / 4)``.
    n_outputs_, n_features_in_, feature_names_in_
        The number of tasks, and the columns of X.

    References
    ----------
    Rumelhart, Hinton and Williams (1986), "Learning representations by back-propagating errors".
    Caruana (1997), "Multitask learning".

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skconcepts.neural import NeuralClassifier
    >>> X, y = load_wine(return_X_y=True)  # columns from 0.1 to 1,680
    >>> NeuralClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network. A row's loss is multiplied by its weight."""
        rng = self._start_fit()
        features, tasks, weights = self._read_training(X, y, sample_weight)
        classes, codes = encode_class_tasks(tasks, features.shape[0])
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        sample, widths = choose_rows([features, codes], weights), [len(own) for own in classes]
        self._fit_heads(features, codes, widths, sample, rng)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row: a column for each task, if there are several."""
        best = [logits.argmax(axis=1) for logits in self._logits(X)]
        if self.n_outputs_ == 1:
            return self.classes_[best[0]]
        alike = len({classes.dtype for classes in self.classes_}) == 1
        labels = np.empty((len(best[0]), len(best)), self.classes_[0].dtype if alike else object)
        for task, classes in enumerate(self.classes_):
            labels[:, task] = classes[best[task]]
        return labels

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class: a list of such tables, for several tasks."""
        tables = [softmax(logits) for logits in self._logits(X)]
        return tables if self.n_outputs_ > 1 else tables[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: for several tasks, its mean over them, on the labels present."""
        return self._score_tasks(X, y, sample_weight, accuracy)

    def _logits(self, X: Any) -> list[Floats]:
        outputs = self._apply(self._read(X)).astype(np.float64, copy=False)
        if self.n_outputs_ == 1:
            return [outputs]
        return np.split(outputs, np.cumsum(self.architecture_["widths"])[:-1], axis=1)


class NeuralRegressor(RegressorMixin, PerceptronModel):
    """A multilayer perceptron that predicts numbers, for one target or several on one trunk.

    X and y may be on any scale. In a y of several columns, a value may be missing. The loss is half
    the squared error of the standardised targets.

    The parameters and attributes are those of :class:`NeuralClassifier`, but for ``classes_``.

    Attributes
    ----------
    target_mean_, target_scale_ : ndarray of shape (n_outputs_,)
        What turns the network's outputs into the units of y.

    References
    ----------
    Rumelhart, Hinton and Williams (1986), "Learning representations by back-propagating errors".

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.neural import NeuralRegressor
    >>> X = np.random.default_rng(0).uniform(0, 6_000, (400, 1))
    >>> y = 1e6 + 1e4 * np.sin(X[:, 0] / 1_000)
    >>> NeuralRegressor(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.98
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network. A row's loss is multiplied by its weight."""
        rng = self._start_fit()
        features, tasks, weights = self._read_training(X, y, sample_weight)
        targets = encode_number_tasks(tasks, features.shape[0])
        sample = choose_rows([features, targets], weights)
        scores, self.target_mean_, self.target_scale_ = standardise_targets(targets, sample)
        self._fit_heads(features, scores, [1] * len(tasks), sample, rng)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the expected target of each row: a column for each, if there are several."""
        predicted = self._apply(self._read(X)) * self.target_scale_ + self.target_mean_
        return predicted if self.n_outputs_ > 1 else predicted[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R²: for several targets, its mean over them, on the values present."""
        return self._score_tasks(X, y, sample_weight, _r2)


def _r2(labels: Any, predicted: Floats, weights: Floats | None) -> float:
    return r2_score(as_numbers(labels, "y"), predicted, sample_weight=weights)
