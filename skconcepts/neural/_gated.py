"""An ensemble whose members learn how much say they deserve."""

from typing import Any, Self

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.validation import check_number, check_weights
from skconcepts.neural._base import NetworkClassifier, check_sizes, read_labels
from skconcepts.neural._features import learn_scales, read_features, read_scaled, rescale
from skconcepts.neural._rows import choose_rows


class GatedEnsembleClassifier(NetworkClassifier):
    """A mixture of small networks, each of which also learns how much say it deserves on a row.

    A member outputs its probabilities and a bid. The softmax of the bids is the members' *say*, and
    the prediction is the mean of their probabilities, weighted by say. Trained together, members
    gain say where they are right, and learn most where they have say.

    X is as for :class:`NeuralClassifier`, which also describes the parameters from ``dropout`` on,
    and the attributes.

    Parameters
    ----------
    n_members : int, default=4
        The number of networks.
    hidden_layer_sizes : int or sequence of int, default=(32,)
        The ReLU layers of each. With ``()``, each member is a logistic regression.

    References
    ----------
    Jacobs, Jordan, Nowlan and Hinton (1991), "Adaptive mixtures of local experts".

    Examples
    --------
    Linear members share out a problem that none could solve alone.

    >>> import numpy as np
    >>> from skconcepts.neural import GatedEnsembleClassifier
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> model = GatedEnsembleClassifier(
    ...     hidden_layer_sizes=(), learning_rate=0.05, tol=0.01, random_state=0
    ... )
    >>> model.fit(X, y).score(X, y) > 0.95, model.predict_say(X).shape
    (True, (600, 4))
    """

    def __init__(
        self,
        *,
        n_members: int = 4,
        hidden_layer_sizes: Any = (32,),
        dropout: float = 0.1,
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
        self.n_members = n_members
        self.hidden_layer_sizes = hidden_layer_sizes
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
        """Train the members together. A row's loss is multiplied by its weight."""
        rng = self._start_fit()
        check_number("n_members", self.n_members, at_least=1, at_most=1024, integer=True)
        hidden = check_sizes("hidden_layer_sizes", self.hidden_layer_sizes, may_be_empty=True)
        features = read_features(self, X, reset=True)
        weights = check_weights(sample_weight, features.shape[0])
        self.classes_, codes = read_labels(y, features.shape[0], weights)
        sample = choose_rows([features, codes], weights)
        self.center_, self.scale_ = learn_scales(features, sample.rows)
        self.architecture_: dict[str, Any] = {
            "n_members": int(self.n_members),
            "sizes": [features.shape[1], *hidden],
            "n_classes": len(self.classes_),
            "dropout": self.dropout,
        }
        inputs = rescale(features, self.center_, self.scale_, np.float32)
        self._fit_network([inputs, codes], sample, rng, strata=codes)
        return self

    def predict_say(self, X: Any) -> Floats:
        """Return each member's say, as (n_samples, n_members). A row sums to 1."""
        return self._apply(self._read(X), "say")

    def predict_member_proba(self, X: Any) -> Floats:
        """Return each member's own probabilities, as (n_samples, n_members, n_classes)."""
        return self._apply(self._read(X), "votes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any) -> list[Any]:
        return [read_scaled(self, X)]

    def _build(self) -> Any:
        from skconcepts.neural._ensemble_networks import GatedEnsemble

        return GatedEnsemble(**self.architecture_)
