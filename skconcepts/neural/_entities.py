"""Learned vectors for the levels of categorical columns."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Column, Floats
from skconcepts._core.groups import read_groups
from skconcepts._core.levels import Vocabulary, factorize, sort_levels
from skconcepts._core.mixed_tables import read_measurements
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.targets import as_target, holds_classes
from skconcepts._core.validation import (
    check_dense_size,
    check_length,
    check_number,
    check_option,
    check_weights,
)
from skconcepts.neural._base import NeuralModel, check_sizes, read_labels
from skconcepts.neural._features import learn_scales, rescale
from skconcepts.neural._rows import Rows, Sample, choose_rows
from skconcepts.neural._tasks import encode_number_tasks, read_tasks, standardise_targets

if TYPE_CHECKING:
    from skconcepts.neural._loop import Optimizer

_MOST_JUDGED = 20_000
_HEAD_L2 = 1e-4


class EntityEmbeddingEncoder(TransformerMixin, NeuralModel):
    """Replace each category by a dense vector, learned so that a network predicts y from them.

    A network is trained for each fold, on the other folds. ``fit_transform`` gives each row the
    vectors of the network that did not learn from it, so that the next step sees no leak.
    ``transform`` gives the mean of the networks' vectors, and zeros for an unseen level. A missing
    value is a level.

    A column that holds fractions is a measurement: it helps the networks, and passes through as it
    is. Every other column, whole numbers included, is categorical.

    :class:`NeuralClassifier` describes the parameters from ``dropout`` on. Training stops when the
    loss on the held-out folds does.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The length of a vector. "auto" gives a column ``1.6 * n_levels**0.56``, and at most 8.
    n_folds : int, default=5
        The number of folds and networks.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        "auto" takes floats as continuous, and integers as classes if they look like labels.
    hidden_layer_sizes : int or sequence of int, default=(64,)
        The ReLU layers between the vectors and y.
    shrinkage : float, default=10.0
        The precision of a normal prior on the vectors, which draws those of rare levels to zero.

    Attributes
    ----------
    categories_ : list of ndarray or None
        Each column's sorted levels, with None last if any was missing; None for a measurement.
    embeddings_ : list of ndarray or None
        Each column's vectors, with a row for each of its levels.
    history_, n_iter_, best_iter_, weights_, architecture_, n_features_in_, feature_names_in_
        As for :class:`NeuralClassifier`.

    References
    ----------
    Guo and Berkhahn (2016), "Entity embeddings of categorical variables".

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.neural import EntityEmbeddingEncoder
    >>> days = np.tile(["Mon", "Tue", "Sat", "Sun"], 50)[:, None]
    >>> sales = np.tile([10.0, 10.0, 30.0, 30.0], 50)
    >>> encoder = EntityEmbeddingEncoder(tol=0.01, random_state=0).fit(days, sales)
    >>> monday, saturday, sunday = encoder.transform([["Mon"], ["Sat"], ["Sun"]])
    >>> bool(np.linalg.norm(sunday - saturday) < np.linalg.norm(sunday - monday) / 5)
    True
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}
    _largest_auto_batch: ClassVar[int] = 1024  # each step moves every vector

    def __init__(
        self,
        *,
        n_components: int | str = "auto",
        n_folds: int = 5,
        target_type: str = "auto",
        hidden_layer_sizes: Any = (64,),
        shrinkage: float = 10.0,
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        batch_size: int | str = "auto",
        max_iter: int = 500,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        device: Any = "cpu",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.n_folds = n_folds
        self.target_type = target_type
        self.hidden_layer_sizes = hidden_layer_sizes
        self.shrinkage = shrinkage
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the vectors. Rows of one group, if ``groups`` is given, share a fold."""
        self._fit(X, y, sample_weight, groups, repeat=True)
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Floats:
        """Fit, and return for each row the vectors that were learned without its fold."""
        # Repeats of a weighted row could fall in several folds, and so show it its own target.
        columns, folds = self._fit(X, y, sample_weight, groups, repeat=False)
        return self._encode(columns, folds)

    def transform(self, X: Any) -> Floats:
        """Return the vectors of new rows, side by side in the order of the columns."""
        check_is_fitted(self)
        return self._encode(read_table(self, X, reset=False), None)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``<column>_0``, ``<column>_1`` and so on; a measurement keeps its name."""
        check_is_fitted(self)
        names = []
        for name, table in zip(input_names(self, input_features), self.embeddings_, strict=True):
            names += [name] if table is None else [f"{name}_{at}" for at in range(table.shape[1])]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, *, repeat: bool
    ) -> tuple[list[Column], Rows]:
        """Train, and return the columns and each row's fold."""
        rng = self._start_fit()
        check_number("n_components", self.n_components, at_least=1, integer=True, also=["auto"])
        check_number("n_folds", self.n_folds, at_least=2, at_most=100, integer=True)
        check_number("shrinkage", self.shrinkage, at_least=0)
        hidden = check_sizes("hidden_layer_sizes", self.hidden_layer_sizes, may_be_empty=True)
        columns = read_table(self, X, reset=True)
        n_rows = len(columns[0])
        weights = check_weights(sample_weight, n_rows)
        targets, width = self._read_target(y, n_rows, weights)
        counted = np.arange(n_rows) if weights is None else weights.nonzero()[0]
        self.categories_ = [self._levels(at, c.take(counted)) for at, c in enumerate(columns)]
        read = [self._read_column(at, column) for at, column in enumerate(columns)]
        codes = _side_by_side([part for part in read if part.dtype.kind == "i"], n_rows, np.int64)
        numbers = _side_by_side([part for part in read if part.dtype.kind == "f"], n_rows, float)

        rows, weights = choose_rows([codes, numbers, targets], weights, repeat=repeat)
        folds = self._deal_folds(rows, groups, n_rows, rng)
        if targets.dtype.kind == "f":
            targets = standardise_targets(targets, Sample(rows, weights))[0]
        targets, inputs = targets[rows], _standardise(numbers[rows])
        sizes = [len(levels) for levels in self.categories_ if levels is not None]
        self.architecture_: dict[str, Any] = {
            "n_folds": int(self.n_folds),
            "shapes": [(size, self._vector_length(size)) for size in sizes],
            "n_numbers": inputs.shape[1],
            "hidden": hidden,
            "width": width,
            "dropout": self.dropout,
            "n_rows": len(rows),
        }
        sample = Sample(np.arange(len(rows)), weights)
        judged = sample.take(rng.permutation(len(rows))[:_MOST_JUDGED])
        self._fit_network([codes[rows], inputs, targets, folds], sample, rng, validation=judged)
        self.embeddings_ = [
            None if table is None else table[1:].mean(axis=1, dtype=np.float64)
            for table in self._fold_tables()
        ]
        fold_of_row = np.zeros(n_rows, np.intp)  # no network learned from a row of no weight
        fold_of_row[rows] = folds
        return columns, fold_of_row

    def _read_target(self, y: Any, n_rows: int, weights: Floats | None) -> tuple[NDArray[Any], int]:
        """Return a column of codes or numbers, and the number of outputs that it takes."""
        check_option("target_type", self.target_type, ["auto", "classes", "continuous"])
        target = as_target(y)
        check_length("y", len(target), n_rows)
        is_auto = self.target_type == "auto"
        if holds_classes(target, weights) if is_auto else self.target_type == "classes":
            classes, codes = read_labels(target, n_rows, weights)
            return codes[:, None], len(classes)
        return encode_number_tasks(read_tasks(target, n_rows, weights), n_rows), 1

    def _levels(self, position: int, column: Column) -> NDArray[Any] | None:
        name = column_label(self, position)
        levels = factorize(column, name)[1]
        has_fractions = float in map(type, levels.tolist())  # a whole number's level is an int
        if has_fractions and read_measurements(column, name) is not None:
            return None
        return sort_levels(levels)

    def _read_column(self, position: int, column: Column) -> NDArray[Any]:
        """Return a measurement's numbers, or else codes from 1, with 0 for an unseen level."""
        name, levels = column_label(self, position), self.categories_[position]
        if levels is not None:
            return self._derive(position, partial(Vocabulary, levels, name)).encode(column) + 1
        numbers, found = np.full(len(column), np.nan), read_measurements(column, name)
        if found is not None and found.values.dtype.kind in "iuf":
            numbers[found.present] = found.values
        elif (levels := factorize(column, name)[1])[0] is not None:
            raise ValueError(f"{name} held measurements at fit, and now holds {levels[0]!r}.")
        return numbers

    def _deal_folds(self, rows: Rows, groups: Any, n_rows: int, rng: np.random.Generator) -> Rows:
        units = np.arange(len(rows))
        if groups is not None:
            codes = read_groups(groups, "groups", n_rows)[0]
            units = np.unique(codes[rows], return_inverse=True)[1]
        if units.max() == 0:
            raise ValueError(
                "Cross-fitting needs at least two rows or groups; got 1 sample or group."
            )
        return (rng.permutation(units.max() + 1) % self.n_folds)[units]

    def _vector_length(self, n_levels: int) -> int:
        if self.n_components == "auto":
            return min(8, round(1.6 * n_levels**0.56))
        return int(self.n_components)

    def _fold_tables(self) -> list[NDArray[Any] | None]:
        """Return each column's vectors, as (code, fold, component)."""
        tables = (table for name, table in self.weights_.items() if name.startswith("embeddings"))
        n_folds = self.architecture_["n_folds"]
        return [
            None if levels is None else next(tables).reshape(len(levels) + 1, n_folds, -1)
            for levels in self.categories_
        ]

    def _encode(self, columns: list[Column], folds: Rows | None) -> Floats:
        widths = [1 if table is None else table.shape[1] for table in self.embeddings_]
        check_dense_size(len(columns[0]), sum(widths), "Lower n_components, or encode in batches.")
        result = np.empty((len(columns[0]), sum(widths)))
        outputs = np.split(result, np.cumsum(widths)[:-1], axis=1)
        tables = self.embeddings_ if folds is None else self._fold_tables()
        for position, (column, table, out) in enumerate(zip(columns, tables, outputs, strict=True)):
            read = self._read_column(position, column)
            if table is None:
                out[:, 0] = read
            elif folds is None:
                out[:] = table.take(read - 1, axis=0)
                out[read == 0] = 0
            else:
                out[:] = table[read, folds]
        return result

    def _build(self) -> Any:
        from skconcepts.neural._ensemble_networks import FoldEmbedder

        return FoldEmbedder(**{k: v for k, v in self.architecture_.items() if k != "n_rows"})

    def _optimizers(self, network: Any, steps_per_epoch: int) -> list["Optimizer"]:
        from skconcepts.neural._loop import Optimizer

        # A network's loss is its rows' total, divided by all the rows and by the other folds.
        l2 = self.shrinkage / (self.architecture_["n_rows"] * (self.n_folds - 1))
        return [
            Optimizer(network.embeddings.parameters(), self.learning_rate, l2=l2),
            Optimizer(network.head.parameters(), self.learning_rate, l2=_HEAD_L2),
        ]


def _side_by_side(columns: list[NDArray[Any]], n_rows: int, dtype: Any) -> NDArray[Any]:
    return np.column_stack([np.empty((n_rows, 0), dtype), *columns])


def _standardise(numbers: Floats) -> NDArray[np.float32]:
    """Scale measurements for the networks, with the middle value for a missing one."""
    if not numbers.size:
        return numbers.astype(np.float32)
    filled = np.where(np.isnan(numbers), np.nanmedian(numbers, axis=0), numbers)
    return rescale(filled, *learn_scales(filled, np.arange(len(filled))), np.float32)
