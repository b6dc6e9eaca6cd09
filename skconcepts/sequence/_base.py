"""What the sequence models share: one sequence a row, and a score for each token."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats, as_column, as_numbers
from skconcepts._core.levels import Codes, factorize, narrow
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import weights_or_ones
from skconcepts.sequence._input import GAP, count_flagged

# Longer n-grams than any data can support; the limit keeps a slip from filling the memory.
MAX_ORDER = 100


class SequenceModel(Estimator):
    """A probability distribution over sequences."""

    # With metadata routing on, weights arrive without a ``set_fit_request`` call.
    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def score_samples(self, X: Any) -> Floats:
        """Return each sequence's natural log-likelihood: 0 if it is empty, -inf if impossible."""
        return self._log_likelihood(self._read(X))

    def count_tokens(self, X: Any) -> Codes:
        """Return the number of tokens that ``score_samples`` scores in each row. Gaps are none."""
        return self._count_tokens(self._read(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of a token, which is minus the log of the perplexity."""
        total, n_tokens = self._totals(X, sample_weight)
        return total / n_tokens

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_derived")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any) -> Ragged:
        self._check_fitted()
        return self._encode(X)

    def _totals(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """Return the weighted log-likelihood of all rows, and their weighted number of tokens."""
        sequences = self._read(X)
        weights = weights_or_ones(sample_weight, sequences.n_rows)
        if not (n_tokens := float(weights @ self._count_tokens(sequences))):
            raise ValueError("X holds no token to score: every sequence is empty or missing.")
        kept = weights > 0
        return float(weights[kept] @ self._log_likelihood(sequences)[kept]), n_tokens

    def _count_tokens(self, sequences: Ragged) -> Codes:
        values = sequences.values
        gaps = values == GAP if values.ndim == 1 else np.isnan(values).all(axis=1)
        return sequences.lengths - count_flagged(gaps, sequences.offsets)

    def _encode(self, X: Any) -> Ragged:
        raise NotImplementedError

    def _log_likelihood(self, sequences: Ragged) -> Floats:
        raise NotImplementedError


def check_distributions(values: Any, name: str, shape: tuple[int | None, ...]) -> Any:
    """Return probabilities whose rows sum to 1, having allowed for rounding such as float32's.

    A None in ``shape`` allows any size. A sparse matrix stays sparse.
    """
    if sparse.issparse(values):
        array = sparse.csr_array(values, dtype=np.float64, copy=True)
        cells = as_numbers(array.data, name)
    else:
        array = cells = as_numbers(values, name).astype(np.float64)
    if len(array.shape) != len(shape) or any(
        size == 0 or wanted not in (None, size)
        for size, wanted in zip(array.shape, shape, strict=True)
    ):
        wanted_shape = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted_shape}; got {array.shape}.")
    if cells.min(initial=0) < 0:
        raise ValueError(f"{name} must hold probabilities; got {cells.min()}.")
    sums = np.atleast_1d(array.sum(axis=len(shape) - 1))
    if (wrong := abs(sums - 1) > 1e-5).any():
        where = f"Row {wrong.argmax()} of {name}" if len(shape) > 1 else name
        raise ValueError(f"{where} must sum to 1; it sums to {sums[wrong][0]:.7g}.")
    if sparse.issparse(array):
        array.data /= sums.repeat(np.diff(array.indptr))
        return array
    return array / sums.reshape(*array.shape[:-1], 1)


def check_names(names: Any, size: int, name: str) -> NDArray[Any]:
    """Return the names of ``size`` states or symbols: 0, 1, 2... if there are none."""
    if names is None:
        return np.arange(size)
    column = as_column(list(names) if isinstance(names, str) else names, name)
    levels = factorize(column, name)[1]
    if not len(column) == len(levels) == size or levels[-1] is None:
        raise ValueError(f"{name} must be {size} distinct names; got {column.tolist()!r:.80}.")
    return narrow(levels)
