"""What the two multilayer perceptrons share: the trunk, its training and its transfer."""

import copy
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats
from skconcepts._core.tables import input_names
from skconcepts._core.validation import check_number, check_option, check_weights
from skconcepts.neural._base import NeuralModel, check_sizes
from skconcepts.neural._features import learn_scales, read_features, read_scaled, rescale
from skconcepts.neural._rows import Sample
from skconcepts.neural._tasks import read_tasks

if TYPE_CHECKING:
    from skconcepts.neural._loop import Optimizer


class PerceptronModel(TransformerMixin, NeuralModel):
    """A trunk of dense layers with a head for each column of y."""

    __metadata_request__score: ClassVar = {"sample_weight": True}
    n_outputs_: int

    def __init__(
        self,
        *,
        hidden_layer_sizes: Any = (256,),
        activation: str = "relu",
        batch_norm: bool = False,
        dropout: float = 0.2,
        l1: float = 0.0,
        l2: float = 1e-4,
        solver: str = "adam",
        learning_rate: float = 0.003,
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int = 500,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        trunk: Any = None,
        n_frozen: int = 0,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.l1 = l1
        self.l2 = l2
        self.solver = solver
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.trunk = trunk
        self.n_frozen = n_frozen
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def transform(self, X: Any) -> Floats:
        """Return the activations of the last hidden layer."""
        return self._apply(self._read(X), "hidden")

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the units of the last hidden layer."""
        check_is_fitted(self)
        input_names(self, input_features)
        prefix, n_units = type(self).__name__.lower(), self.architecture_["sizes"][-1]
        return np.array([f"{prefix}{unit}" for unit in range(n_units)], dtype=object)

    def transfer(self, *, n_frozen: int | None = None) -> Self:
        """Return an unfitted copy that starts from this trunk, and learns a new head.

        Its first ``n_frozen`` hidden layers, by default all, stay as they are.
        """
        check_is_fitted(self)
        n_frozen = len(self.architecture_["sizes"]) - 1 if n_frozen is None else n_frozen
        return clone(self).set_params(trunk=FrozenEstimator(copy.deepcopy(self)), n_frozen=n_frozen)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def _read(self, X: Any) -> list[Any]:
        return [read_scaled(self, X)]

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Floats | None]:
        """Return the features, the tasks, and weights that are 0 for a row with no label."""
        check_sizes("hidden_layer_sizes", self.hidden_layer_sizes)
        check_option("activation", self.activation, ["relu", "tanh", "sigmoid"])
        check_option("solver", self.solver, ["adam", "sgd"])
        features = read_features(self, X, reset=True)
        weights = check_weights(sample_weight, features.shape[0])
        tasks = read_tasks(y, features.shape[0], weights)
        self.n_outputs_ = len(tasks)
        if len(tasks) > 1:
            labelled = np.zeros(features.shape[0])
            labelled[np.concatenate([rows for rows, _ in tasks])] = 1
            weights = labelled if weights is None else labelled * weights
        return features, tasks, weights

    def _fit_heads(
        self,
        features: Any,
        targets: NDArray[Any],
        widths: list[int],
        sample: Sample,
        rng: np.random.Generator,
    ) -> None:
        if (source := self._source()) is None:
            sizes = [features.shape[1], *check_sizes("hidden_layer_sizes", self.hidden_layer_sizes)]
            trunk = {"sizes": sizes, "activation": self.activation, "batch_norm": self.batch_norm}
            self.center_, self.scale_ = learn_scales(features, sample.rows)
        else:
            trunk, self.center_, self.scale_ = source.architecture_, source.center_, source.scale_
        self.architecture_: dict[str, Any] = trunk | {"widths": widths, "dropout": self.dropout}
        inputs = rescale(features, self.center_, self.scale_, np.float32)
        # Rows are held out evenly from the classes of the task with the fewest labels.
        codes = -np.isnan(targets).astype(np.int8) if targets.dtype.kind == "f" else targets
        scarcest = (codes[sample.rows] >= 0).sum(axis=0).argmin()
        self._fit_network([inputs, targets], sample, rng, strata=codes[:, scarcest])

    def _source(self) -> "PerceptronModel | None":
        """Return the fitted network that ``trunk`` holds, checked against this fit."""
        check_number("n_frozen", self.n_frozen, at_least=0, integer=True)
        if self.trunk is None:
            if self.n_frozen:
                raise ValueError(f"n_frozen={self.n_frozen} needs a trunk whose layers to freeze.")
            return None
        source = self.trunk.estimator if isinstance(self.trunk, FrozenEstimator) else self.trunk
        if not (isinstance(source, PerceptronModel) and hasattr(source, "weights_")):
            raise ValueError(
                "trunk must be a fitted NeuralClassifier or NeuralRegressor, wrapped in "
                f"FrozenEstimator so that cloning keeps it fitted; got {source!r:.60}."
            )
        n_layers = len(source.architecture_["sizes"]) - 1
        check_number("n_frozen", self.n_frozen, at_most=n_layers)
        names = [list(getattr(model, "feature_names_in_", [])) for model in (source, self)]
        if source.n_features_in_ != self.n_features_in_ or (all(names) and names[0] != names[1]):
            raise ValueError(
                f"trunk was fitted on {source.n_features_in_} columns {names[0] or ''!s:.200}, and "
                f"X has {self.n_features_in_} {names[1] or ''!s:.200}. Give the same, in order."
            )
        return source

    def _build(self) -> Any:
        from skconcepts.neural._layers import Perceptron

        network = Perceptron(**self.architecture_)
        if not hasattr(self, "weights_") and (source := self._source()) is not None:
            network.adopt(source.weights_, self.n_frozen)
        return network

    def _chunk_size(self) -> int:
        return 512 if self.device == "cpu" else super()._chunk_size()  # to stay in the cache

    def _optimizers(self, network: Any, steps_per_epoch: int) -> list["Optimizer"]:
        from skconcepts.neural._loop import Optimizer

        settings = {name: getattr(self, name) for name in ("solver", "momentum", "l1", "l2")}
        return [Optimizer(network.parameters(), self.learning_rate, **settings)]

    def _score_tasks(self, X: Any, y: Any, sample_weight: Any, metric: Any) -> float:
        """Average a metric over the tasks that have labels, each on its labelled rows."""
        predicted = self.predict(X)
        predicted = predicted.reshape(len(predicted), -1)
        weights = check_weights(sample_weight, len(predicted))
        tasks = read_tasks(y, len(predicted), weights)
        if len(tasks) != self.n_outputs_:
            raise ValueError(f"y has {len(tasks)} columns, and had {self.n_outputs_} at fit.")
        scores = [
            metric(labels, predicted[rows, task], None if weights is None else weights[rows])
            for task, (rows, labels) in enumerate(tasks)
            if len(rows)
        ]
        if not scores:
            raise ValueError("y has no label to score against: every one is missing.")
        return float(np.mean(scores))
