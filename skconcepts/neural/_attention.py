"""Classifying text or sequences by self-attention."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes, Levels, Vocabulary, factorize, sort_levels
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_number,
    check_option,
    check_weights,
)
from skconcepts.neural._base import NetworkClassifier, read_labels
from skconcepts.neural._rows import Part, choose_rows
from skconcepts.neural._symbols import Symbols, read_symbols, shapes_of


class AttentionClassifier(NetworkClassifier):
    """A small transformer that classifies texts, or sequences of any symbols.

    X is a list or column of strings, a list or column of sequences, or a table with a sequence in
    each row, padded with missing values. Text is put in lower case, and each punctuation mark is a
    token. A rare token with digits counts as its shape, such as "000p".

    :class:`NeuralClassifier` describes the parameters from ``dropout`` on, and the attributes.
    Dropout here also replaces whole tokens by the unknown one.

    Parameters
    ----------
    analyzer : {"word", "char"}, default="word"
        What a string is a sequence of. Use "char" for DNA.
    min_frequency : int, default=2
        A token that fit sees less often is unknown.
    max_length : int, default=4096
        A row with more tokens is refused, since time grows with the square of its length.
    head_size : int, default=16
        The length of a head's queries, keys and values. A token's vector is ``n_heads`` times that.
    n_heads, n_layers : int, default=2 and 1
        The heads of attention in a block, and the blocks.
    positional_encoding : bool, default=True
        Add sinusoids of each token's position. Without them, order does not matter.

    Attributes
    ----------
    vocabulary_ : ndarray
        The sorted tokens. Their vectors are ``weights_["embedding.weight"][1:]``.
    analyzer_ : str or None
        How strings are cut; None if X held sequences.
    sequence_length_ : int or None
        The length of the fitted sequences, if they all had one. A table of another width is then
        refused, as it is after fitting a table.

    References
    ----------
    Vaswani and others (2017), "Attention is all you need".

    Examples
    --------
    >>> from skconcepts.neural import AttentionClassifier
    >>> X, y = ["dog bites man", "man bites dog"] * 40, ["dull", "news"] * 40
    >>> model = AttentionClassifier(tol=0.01, random_state=0).fit(X, y)
    >>> model.predict(["Man bites dog", "Dog bites man"])
    array(['news', 'dull'], dtype=object)
    >>> model.attention(["Man bites dog"])[0].shape  # layer, head, from, to
    (1, 2, 3, 3)
    """

    _largest_auto_batch: ClassVar[int] = 64

    def __init__(
        self,
        *,
        analyzer: str = "word",
        min_frequency: int = 2,
        max_length: int = 4096,
        head_size: int = 16,
        n_heads: int = 2,
        n_layers: int = 1,
        positional_encoding: bool = True,
        dropout: float = 0.1,
        l2: float = 0.0,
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
        self.analyzer = analyzer
        self.min_frequency = min_frequency
        self.max_length = max_length
        self.head_size = head_size
        self.n_heads = n_heads
        self.n_layers = n_layers
        self.positional_encoding = positional_encoding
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
        """Learn the vocabulary and train the network. A row's loss is multiplied by its weight."""
        rng = self._start_fit()
        self._check_parameters()
        symbols = self._check_lengths(read_symbols(self, X, self.analyzer, reset=True))
        self.analyzer_ = self.analyzer if symbols.is_text else None
        lengths = np.unique(symbols.codes.lengths)
        self.sequence_length_ = int(lengths[0]) if len(lengths) == 1 else None
        weights = check_weights(sample_weight, symbols.codes.n_rows)
        self.classes_, labels = read_labels(y, symbols.codes.n_rows, weights)
        self.vocabulary_ = self._learn_vocabulary(symbols, weights)
        self.architecture_: dict[str, Any] = {
            "n_tokens": len(self.vocabulary_),
            "width": int(self.head_size * self.n_heads),
            "n_heads": int(self.n_heads),
            "n_layers": int(self.n_layers),
            "positional_encoding": bool(self.positional_encoding),
            "dropout": self.dropout,
            "n_classes": len(self.classes_),
        }
        parts = [self._encode(symbols), labels]
        self._fit_network(parts, choose_rows(parts, weights), rng, strata=labels)
        return self

    def tokenize(self, X: Any) -> list[NDArray[Any]]:
        """Return each row's tokens, which label the last two axes of :meth:`attention`."""
        codes, levels, _ = self._read_symbols(X)
        return np.split(levels.take(codes.values), codes.offsets[1:-1])

    def attention(self, X: Any) -> list[Floats]:
        """Return each row's weights, as (layer, head, from token, to token), which sum to 1."""
        (ids,), settings = self._read(X), self.architecture_
        lengths, n_maps = ids.lengths, settings["n_layers"] * settings["n_heads"]
        check_dense_size(int(lengths @ lengths), n_maps, "Pass fewer rows at a time.")
        result: list[Any] = [None] * ids.n_rows
        for rows in self._chunks([ids], np.arange(ids.n_rows)):
            for row, maps in zip(rows, self._apply([ids.take(rows)], "attention"), strict=True):
                result[row] = maps[..., : lengths[row], : lengths[row]].copy()
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        check_option("analyzer", self.analyzer, ["word", "char"])
        check_flag("positional_encoding", self.positional_encoding)
        for name in ("min_frequency", "max_length"):
            check_number(name, getattr(self, name), at_least=1, integer=True)
        for name in ("head_size", "n_heads", "n_layers"):
            check_number(name, getattr(self, name), at_least=1, at_most=256, integer=True)

    def _check_lengths(self, symbols: Symbols) -> Symbols:
        if (lengths := symbols.codes.lengths).max() > self.max_length:
            raise ValueError(
                f"Row {lengths.argmax()} of X has {lengths.max():,} tokens, and max_length is "
                f"{self.max_length:,}. Split it, or raise max_length."
            )
        return symbols

    def _learn_vocabulary(self, symbols: Symbols, weights: Floats | None) -> Levels:
        codes, levels, is_text = symbols
        # A weight of k is k repeats, and a fraction is still one row.
        repeats = None if weights is None else np.ceil(weights).repeat(codes.lengths)
        counts = np.bincount(codes.values, repeats, len(levels))
        if is_text and (rare := counts < self.min_frequency).any():
            levels = levels.copy()
            levels[rare] = shapes_of(levels[rare])
            merged, levels = factorize(levels, "X")
            counts = np.bincount(merged, counts)
        if not counts.any():
            raise ValueError("X holds no token: every row is empty or missing.")
        kept = counts >= self.min_frequency
        are_single_words = is_text and self.analyzer == "word" and codes.lengths.max() == 1
        if are_single_words and counts[kept].sum() < counts.sum() / 2:
            raise ValueError(
                "Each text of X is one word, and most do not recur. For sequences of letters, such "
                "as DNA, set analyzer='char'."
            )
        return sort_levels(levels[kept if kept.any() else counts > 0])

    def _read_symbols(self, X: Any) -> Symbols:
        check_is_fitted(self)
        symbols = read_symbols(self, X, self.analyzer_ or "word", reset=False)
        if symbols.is_text != bool(self.analyzer_) and len(symbols.codes.values):
            kinds = ("sequences of symbols", "strings")
            raise ValueError(
                f"X holds {kinds[symbols.is_text]}, and held {kinds[not symbols.is_text]} at fit. "
                "Pass the same kind; one sequence is [sequence]."
            )
        width, shape = (
            getattr(self, "n_features_in_", self.sequence_length_),
            getattr(X, "shape", ()),
        )
        if width and shape[1:] not in ((), (1,), (width,)):
            raise ValueError(
                f"X is a table of shape {shape}, and every fitted sequence had {width} steps. Each "
                "row must be a sequence; if those are of another length, pass them as a list."
            )
        return self._check_lengths(symbols)

    def _encode(self, symbols: Symbols) -> Ragged:
        """Return ids from 1, with 0 for an unknown token."""
        vocabulary = self._derive("vocabulary", partial(Vocabulary, self.vocabulary_, "X"))
        ids: Codes = vocabulary.encode(symbols.levels)
        if symbols.is_text and (unknown := ids < 0).any():
            ids[unknown] = vocabulary.encode(shapes_of(symbols.levels[unknown]))
        return Ragged((ids + 1).take(symbols.codes.values), symbols.codes.offsets)

    def _read(self, X: Any) -> list[Part]:
        return [self._encode(self._read_symbols(X))]

    def _build(self) -> Any:
        from skconcepts.neural._attention_network import Transformer

        return Transformer(**self.architecture_)
