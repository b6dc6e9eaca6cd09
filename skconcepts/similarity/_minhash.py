"""MinHash signatures."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from skconcepts._core.columns import Floats, as_numbers, object_array
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Levels, kinds_of
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import hash_strings, hash_tokens
from skconcepts._core.validation import check_dense_size, check_number
from skconcepts.similarity._base import SetTransformer
from skconcepts.similarity._index import Run
from skconcepts.similarity._input import TEXT

Signatures = NDArray[np.uint32]

# The characters or tokens of a run of rows, whose work then stays in the cache.
_SIZE_PER_RUN = 100_000


class MinHashVectorizer(SetTransformer):
    """Sketch each set as the least values that its tokens take under ``n_hashes`` hash functions.

    The share of positions at which two signatures agree estimates the Jaccard similarity J without
    bias, with a standard error of ``sqrt(J * (1 - J) / n_hashes)``. An empty set's signature is
    all zeros, which no other holds, and :func:`minhash_similarity` scores it 0.

    Nothing is learned, so ``transform`` works without ``fit``, and gives the same signatures in
    every process and release.

    Parameters
    ----------
    n_hashes : int, default=128
        The length of a signature. A shorter signature is the start of a longer one.
    analyzer, ngram_range, lowercase, n_jobs, verbose
        As in :func:`jaccard_similarity`.
    random_state : int, default=0
        Chooses the hash functions. Signatures are comparable only under one value.

    Attributes
    ----------
    input_kind_, n_features_in_, feature_names_in_
        As in :class:`JaccardVectorizer`.

    References
    ----------
    Broder (1997), "On the resemblance and containment of documents", Compression and Complexity
    of Sequences.

    Examples
    --------
    >>> from skconcepts.similarity import MinHashVectorizer, minhash_similarity
    >>> signatures = MinHashVectorizer(n_hashes=1024).transform(["a b c", "b c d", None])
    >>> minhash_similarity(signatures).round(1)
    array([[1. , 0.5, 0. ],
           [0.5, 1. , 0. ],
           [0. , 0. , 0. ]])
    """

    def __init__(
        self,
        *,
        n_hashes: int = 128,
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        random_state: int = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_hashes = n_hashes
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record what kind of data X holds. y is ignored."""
        self._rule(), self._run(), self._functions()
        self._read(X, reset=True)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Signatures:
        """Fit, and return the signatures of X, which is read once."""
        return self._sign(X, reset=True)

    def transform(self, X: Any) -> Signatures:
        """Return the signatures, as uint32 of shape (n_samples, n_hashes)."""
        return self._sign(X, reset=False)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``minhash0``, ``minhash1`` and so on."""
        return self._name_columns([f"minhash{at}" for at in range(self.n_hashes)], input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _sign(self, X: Any, *, reset: bool) -> Signatures:
        rule, run, functions = self._rule(), self._run(), self._functions()
        rows = self._read(X, reset=reset)
        check_dense_size(rows.n_rows, self.n_hashes, "Lower n_hashes, or transform in batches.")
        out = np.empty((rows.n_rows, self.n_hashes), np.uint32)
        if rows.kind == TEXT:
            size = sum(map(len, rows.data))
        else:
            codes, levels = rows.factorize()
            hashes, size = _hash_levels(levels).take(codes.values), len(codes.values)

        def sketch(task: range) -> None:
            if rows.kind == TEXT:
                tokens = hash_tokens(rows.data[task.start : task.stop], rule)
            else:
                tokens = Ragged(hashes, codes.offsets[task.start : task.stop + 1])
            _sketch(*tokens, *functions, out[task.start : task.stop])

        longest = max(_SIZE_PER_RUN * rows.n_rows // (size + rows.n_rows), 1)
        Run(run.n_jobs, run.verbose, longest).over(rows.n_rows, sketch, "Hashing")
        return out

    def _functions(self) -> tuple[Signatures, Signatures]:
        check_number("n_hashes", self.n_hashes, at_least=1, at_most=2**20, integer=True)
        check_number("random_state", self.random_state, at_least=0, integer=True)
        return _draw_functions(int(self.n_hashes), int(self.random_state))


def minhash_similarity(X: Any, Y: Any = None) -> Floats:
    """Estimate Jaccard similarities from the signatures of :class:`MinHashVectorizer`.

    Parameters
    ----------
    X : array-like of shape (n_rows_X, n_hashes)
    Y : array-like of shape (n_rows_Y, n_hashes), optional
        By default, X.

    Returns
    -------
    ndarray of shape (n_rows_X, n_rows_Y)
        The share of positions that agree, or 0 where a set is empty.
    """
    left = _read_signatures(X, "X")
    right = left if Y is None else _read_signatures(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise ValueError(
            f"X has {left.shape[1]} hashes and Y has {right.shape[1]}. Use one n_hashes for both."
        )
    check_dense_size(len(left), len(right), "Use JaccardNeighbors to find the similar pairs.")
    out = np.zeros((len(left), len(right)))
    step = max(2**30 // max(right.size, 1), 1)  # rows between which Ctrl-C acts
    for start in range(0, len(left), step):
        _agree(left[start : start + step], right, out[start : start + step])
    return out


def _read_signatures(signatures: Any, name: str) -> Signatures:
    numbers = as_numbers(signatures, name)
    exact = numbers.astype(np.uint32, order="C")
    is_changed = numbers.dtype != np.uint32 and (exact != numbers).any()
    if numbers.ndim != 2 or not numbers.shape[1] or is_changed:
        raise ValueError(f"{name} must be a 2-D array of signatures from MinHashVectorizer.")
    return exact


@lru_cache(maxsize=8)
def _draw_functions(n_hashes: int, seed: int) -> tuple[Signatures, Signatures]:
    """Odd multipliers and increments. NumPy's generators may change, so ours come from hashes."""
    bits = hash_strings([f"{seed} {position}" for position in range(n_hashes)])
    return (bits | np.uint64(1)).astype(np.uint32), (bits >> np.uint64(32)).astype(np.uint32)


def _hash_levels(levels: Levels) -> NDArray[np.uint64]:
    tokens = levels.tolist()
    if "objects" in kinds_of(levels):
        for token in tokens:
            _require_stable(token)
    return hash_strings([token if type(token) is str else f"\0{token!r}" for token in tokens])


def _require_stable(token: Any) -> None:
    if isinstance(token, tuple):
        for part in token:
            _require_stable(part)
    elif kinds_of(object_array([token])) == ["objects"]:
        raise TypeError(
            f"The {type(token).__name__} {token!r:.60} has no hash that is the same in every "
            "process. Use strings, numbers, dates, bytes or tuples of them as tokens."
        )


@kernel
def _sketch(hashes: Any, offsets: Any, factors: Any, increments: Any, out: Any) -> None:
    """Function j is ``factors[j] * x + increments[j]`` modulo 2**32, of a token's mixed hash x."""
    word = np.uint32
    for row in range(len(offsets) - 1):
        least, start, last = out[row], offsets[row], offsets[row + 1] - 1
        for j in range(len(least)):
            least[j] = 0xFFFFFFFF if start <= last else 0
        # Four tokens a pass, repeating the last, save three loads and stores in four.
        for token in range(start, last + 1, 4):
            w, x = word(hashes[token]), word(hashes[min(token + 1, last)])
            y, z = word(hashes[min(token + 2, last)]), word(hashes[min(token + 3, last)])
            for j in range(len(least)):
                a, b = factors[j], increments[j]
                low = min(word(a * w + b), word(a * x + b), word(a * y + b), word(a * z + b))
                least[j] = min(least[j], low)
        for j in range(len(least) if start <= last else 0):
            least[j] += least[j] == 0


@kernel
def _agree(left: Any, right: Any, out: Any) -> None:
    for i in range(len(left)):
        for j in range(len(right) if left[i, 0] else 0):
            agreed = np.uint32(0)  # as wide as a hash, so that the loop vectorises well
            for position in range(left.shape[1]):
                agreed = np.uint32(agreed + np.uint32(left[i, position] == right[j, position]))
            out[i, j] = agreed / left.shape[1]
