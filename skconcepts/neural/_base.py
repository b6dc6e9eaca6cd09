"""What every network shares as an estimator: its settings, its fit, and its weights as arrays.

A subclass's ``fit`` calls ``_start_fit``, reads its input, calls ``choose_rows``, sets the fitted
attributes that its ``_build`` needs, and calls ``_fit_network``. Its other methods call ``_apply``.
This module, like each that defines an estimator, imports torch only inside functions.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import column_or_1d

from skconcepts._core.base import Estimator
from skconcepts._core.classifier import Classifier
from skconcepts._core.columns import Floats
from skconcepts._core.extras import import_extra
from skconcepts._core.levels import Codes
from skconcepts._core.progress import check_verbose
from skconcepts._core.softmax import softmax
from skconcepts._core.targets import as_target, encode_classes
from skconcepts._core.validation import check_flag, check_length, check_number, make_rng
from skconcepts.neural._rows import Part, Rows, Sample, chunks, deal, hold_out, n_rows

if TYPE_CHECKING:
    from skconcepts.neural._loop import Optimizer, Outcome

MAX_WIDTH = 2**15
_PATIENT_STEPS = 200
_CELLS_AT_ONCE = 2**22

# The rule for each parameter, in whichever estimators have it.
_RULES: dict[str, Callable[[str, Any], None]] = {
    "learning_rate": partial(check_number, above=0),
    "batch_size": partial(check_number, at_least=1, integer=True, also=["auto"]),
    "max_iter": partial(check_number, at_least=1, integer=True),
    "n_steps": partial(check_number, at_least=1, integer=True),
    "early_stopping": check_flag,
    "validation_fraction": partial(check_number, above=0, below=1),
    "n_iter_no_change": partial(check_number, at_least=1, integer=True, also=["auto"]),
    "tol": partial(check_number, at_least=0),
    "dropout": partial(check_number, at_least=0, below=1),
    "batch_norm": check_flag,
    "momentum": partial(check_number, at_least=0, below=1),
    "l1": partial(check_number, at_least=0),
    "l2": partial(check_number, at_least=0),
    "verbose": lambda _, value: check_verbose(value),
}


class NeuralModel(Estimator):
    """An estimator that trains a torch network, and keeps it as ``weights_``.

    Every subclass has the parameters ``device``, ``random_state`` and ``verbose``. One that calls
    ``_fit_network`` also has ``learning_rate``, ``batch_size``, ``max_iter``, ``early_stopping``,
    ``validation_fraction``, ``n_iter_no_change`` and ``tol``.
    """

    _needs: ClassVar[tuple[str, ...]] = ("torch",)
    __metadata_request__fit: ClassVar = {"sample_weight": True}
    # Whether to keep a running mean of the weights; see ``train``.
    _averages_weights: ClassVar[bool] = True
    # Single precision would make a row's result depend on its batch, in the sixth digit.
    _predicts_in_double: ClassVar[bool] = True
    _largest_auto_batch: ClassVar[int] = 256

    device: Any
    random_state: Any
    verbose: Any
    learning_rate: float
    batch_size: int | str
    max_iter: int
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int | str
    tol: float

    def _build(self) -> Any:
        """Return the untrained network, on the CPU, from fitted attributes alone.

        Freeze a parameter by ``requires_grad_(False)``. For ``_fit_network`` the network needs a
        method ``loss(*parts)`` that gives a loss for each row, as ``_layers.Classifier`` has.
        """
        raise NotImplementedError

    def _optimizers(self, network: Any, steps_per_epoch: int) -> list["Optimizer"]:
        """Return what moves the parameters: several optimisers, if their rates differ."""
        from skconcepts.neural._loop import Optimizer

        return [Optimizer(network.parameters(), self.learning_rate, l2=getattr(self, "l2", 0.0))]

    def _saved(self, network: Any) -> dict[str, Any]:
        """Return the tensors to keep in ``weights_``. ``_build`` must restore any left out."""
        return network.state_dict()

    def _chunk_size(self) -> int:
        """Return how many rows (ids, of a Ragged) to pass at once where nothing is learned."""
        return 2048

    def _chunks(self, parts: Sequence[Part], rows: Rows) -> Iterator[Rows]:
        """Cut rows into chunks of ``_chunk_size``, or fewer if they are very wide."""
        width = math.prod(getattr(parts[0], "shape", ())[1:]) or 1
        return chunks(parts, rows, min(self._chunk_size(), max(1, _CELLS_AT_ONCE // width)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _start_fit(self) -> np.random.Generator:
        """Check torch and the shared parameters, and forget an earlier network."""
        import_extra("torch", "neural")
        from skconcepts.neural._devices import find_device

        for name, rule in _RULES.items():
            if hasattr(self, name):
                rule(name, getattr(self, name))
        find_device(self.device)
        rng = make_rng(self.random_state)
        # A fit that fails half way must not leave old weights beside new classes and scales.
        self.__dict__.pop("weights_", None)
        self._forget_derived()
        return rng

    @contextmanager
    def _training(self, rng: np.random.Generator) -> Iterator[tuple[Any, Any]]:
        """Yield a new network and its device, under a seed. Then keep its weights."""
        from skconcepts.neural._devices import find_device, seeded

        device = find_device(self.device)
        with seeded(int(rng.integers(2**63)), device):
            network = self._build().float().to(device)
            yield network, device
        saved = self._saved(network).items()
        self.weights_ = {name: tensor.detach().cpu().numpy().copy() for name, tensor in saved}

    def _fit_network(
        self,
        parts: Sequence[Part],
        sample: Sample,
        rng: np.random.Generator,
        *,
        strata: NDArray[Any] | None = None,
        validation: Sample | None = None,
    ) -> None:
        """Lower the weighted mean of ``network.loss(*parts)`` over a result of ``choose_rows``.

        Sets ``weights_``, ``history_``, ``n_iter_`` and ``best_iter_``. Validation rows are held
        out evenly from ``strata``, a code for each row of the parts, unless they are given.
        """
        from skconcepts.neural._devices import as_tensor, load
        from skconcepts.neural._loop import Objective, Stopping, train

        if len(sample.rows) < 2:
            raise ValueError("A network needs at least 2 rows to learn from; got 1 sample.")
        if validation is None and self.early_stopping:
            sample, validation = hold_out(sample, self.validation_fraction, rng, strata)
        if sample.weights is not None:
            sample = Sample(sample.rows, sample.weights / sample.weights.mean())
        size = self._batch_size(len(sample.rows))

        with self._training(rng) as (network, device):

            def batch_loss(batch: Sample) -> Any:
                losses = network.loss(*load(parts, batch.rows, device))
                if batch.weights is not None:
                    losses = losses * as_tensor(batch.weights, device)
                return losses.mean()

            def mean_loss(held: Sample) -> float:
                losses = np.empty(len(held.rows))
                for chunk in self._chunks(parts, held.rows):
                    losses[chunk] = (
                        network.loss(*load(parts, held.rows[chunk], device)).cpu().numpy()
                    )
                return float(np.average(losses, weights=held.weights))

            steps_per_epoch = -(-len(sample.rows) // size)
            optimizers = self._optimizers(network, steps_per_epoch)
            judge = None if validation is None else partial(mean_loss, validation)
            outcome = train(
                network,
                [Objective("loss", batch_loss, optimizers)],
                partial(deal, parts, sample, size, rng),
                self.max_iter,
                stopping=Stopping(judge, self._patience(steps_per_epoch), self.tol),
                average=self._averages_weights,
                verbose=self.verbose,
            )
        self._record(outcome)

    def _record(self, outcome: "Outcome") -> None:
        self.history_, self.n_iter_, self.best_iter_, stopped = outcome
        if not stopped:
            warnings.warn(
                f"{type(self).__name__} reached max_iter={self.max_iter} epochs before its loss "
                "had stopped falling. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _batch_size(self, n_training_rows: int) -> int:
        if self.batch_size == "auto":  # enough steps in an epoch for patience to mean something
            return int(np.clip(n_training_rows // 16, 16, self._largest_auto_batch))
        if self.batch_size == 1 and getattr(self, "batch_norm", False):
            raise ValueError("batch_norm=True needs a batch_size of at least 2; got 1.")
        return int(self.batch_size)

    def _patience(self, steps_per_epoch: int) -> int:
        if self.n_iter_no_change == "auto":
            return int(np.clip(_PATIENT_STEPS // steps_per_epoch, 3, 20))
        return int(self.n_iter_no_change)

    def _network(self) -> tuple[Any, Any, Any]:
        """Return the fitted network, its device (the CPU, if ``device`` is absent) and dtype."""
        self._check_fitted()
        return self._derive(("network", str(self.device)), self._restore)

    def _restore(self) -> tuple[Any, Any, Any]:
        torch = import_extra("torch", "neural")
        from skconcepts.neural._devices import find_device, seeded

        device = find_device(self.device, or_cpu=True)
        in_double = self._predicts_in_double and device.type != "mps"  # which has no doubles
        dtype = torch.float64 if in_double else torch.float32
        with seeded(0):
            network = self._build()
        tensors = {name: torch.tensor(array) for name, array in self.weights_.items()}
        network.load_state_dict(network.state_dict() | tensors)
        return network.to(device, dtype).requires_grad_(False).eval(), device, dtype

    def _apply(self, parts: Sequence[Part], method: str = "forward") -> NDArray[Any]:
        """Return what a method of the fitted network makes of each row."""
        network, device, dtype = self._network()
        from skconcepts.neural._devices import load

        rows, result = np.arange(n_rows(parts[0])), None
        for chunk in self._chunks(parts, rows):
            output = getattr(network, method)(*load(parts, chunk, device, dtype)).cpu().numpy()
            if result is None:
                result = np.empty((len(rows), *output.shape[1:]), output.dtype)
            result[chunk] = output
        assert result is not None
        return result


class NetworkClassifier(Classifier, NeuralModel):
    """A network whose ``forward`` gives a logit for each of ``classes_``."""

    __metadata_request__score: ClassVar = {"sample_weight": True}
    classes_: Any

    def _read(self, X: Any) -> Sequence[Part]:
        """Return new rows as the inputs of the fitted network."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class in ``classes_``."""
        return softmax(self._logits(X))

    def _logits(self, X: Any) -> Floats:
        self._check_fitted()
        return self._apply(self._read(X)).astype(np.float64, copy=False)


def read_labels(y: Any, length: int, weights: Floats | None) -> tuple[NDArray[Any], Codes]:
    """Return the classes that have weight, at least two, and each row's code (-1 if no weight)."""
    if isinstance(y, np.ndarray) and y.ndim == 2:
        y = column_or_1d(y, warn=True)
    target = as_target(y)
    check_length("y", len(target), length)
    counted = np.arange(length) if weights is None else weights.nonzero()[0]
    codes = np.full(length, -1, np.int64)
    classes, codes[counted] = encode_classes(target.take(counted))
    if len(classes) < 2:
        raise ValueError(f"y needs at least 2 classes; got 1 class, {classes.tolist()[0]!r}.")
    return classes, codes


def check_sizes(
    name: str, sizes: Any, *, may_be_empty: bool = False, limit: int | None = MAX_WIDTH
) -> list[int]:
    """Require the width of a layer, or of each of several, and return those."""
    are_several = isinstance(sizes, list | tuple | np.ndarray) and (may_be_empty or len(sizes))
    widths = list(sizes) if are_several else [sizes]
    for width in widths:
        check_number(f"Each of {name}", width, at_least=1, at_most=limit, integer=True)
    return [int(width) for width in widths]
