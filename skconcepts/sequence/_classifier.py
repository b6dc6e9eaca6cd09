"""Classifying sequences with a Markov chain for each class."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.utils.validation import column_or_1d

from skconcepts._core.classifier import Classifier
from skconcepts._core.columns import Floats
from skconcepts._core.counting import CountingEstimator, unite_classes
from skconcepts._core.levels import Vocabulary
from skconcepts._core.ragged import Ragged
from skconcepts._core.targets import as_target, encode_classes, find_classes
from skconcepts._core.validation import check_flag, check_length, check_number, check_weights
from skconcepts.sequence._base import MAX_ORDER, SequenceModel
from skconcepts.sequence._counts import Counts, add_renumbered, count_ngrams, unite_symbols
from skconcepts.sequence._input import GAP, count_up, read_symbols, require_symbols
from skconcepts.sequence._smoothing import smooth_dirichlet, unseen_probability
from skconcepts.sequence._trie import BackoffModel, build_trie
from skconcepts.sequence._walk import log_likelihood, novelty_log_likelihood

MAX_POSITIONAL_CELLS = 2**26


class _Tally(NamedTuple):
    classes: NDArray[Any]
    class_weights: NDArray[Any]
    states: NDArray[Any]
    counts: list[Counts]  # of each class
    n_positions: int | None
    length: int | None


class MarkovChainClassifier(Classifier, SequenceModel, CountingEstimator):  # type: ignore[misc]
    """Fit a Markov chain to each class's sequences, and classify by Bayes' rule.

    X is as for ``MarkovChain``. A state that no class saw is evidence for none.

    Parameters
    ----------
    order : int, default=1
        The number of earlier states that a state depends on.
    smoothing : "auto" or float, default="auto"
        As for ``MarkovChain``; "auto" chooses it for each class.
    positional : bool, default=False
        Give each position its own transitions, for aligned sequences such as DNA around a site.
        With ``order=0`` this is naive Bayes. Positions past the longest fitted sequence are
        ignored.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted classes.
    class_count_ : ndarray of shape (n_classes,)
        The total weight of each; their shares are the prior.
    states_ : ndarray of shape (n_states,)
        The sorted states of all classes.
    ngrams_, counts_, smoothing_ : list of ndarray
        Each class's attributes, as in ``MarkovChain``. If ``positional``, a state's code is
        ``position * n_states`` higher, and the smoothing starts with that of all positions pooled.
    sequence_length_ : int or None
        The length of the fitted sequences, if they all had one. A table of another width is then
        refused, as it is after fitting a table.
    n_positions_ : int or None
        The longest sequence, if ``positional``.
    unseen_probability_ : float
        What ``score_samples`` reserves at each step for a state that fit never saw.
    n_features_in_ : int
        The width of X, if it was a table.
    feature_names_in_ : ndarray of str
        Its columns' names, if it had any.

    Examples
    --------
    >>> from skconcepts.sequence import MarkovChainClassifier
    >>> X, y = ["abababab", "babab", "aaaabbbb", "bbbaaa"], ["fast", "fast", "slow", "slow"]
    >>> MarkovChainClassifier().fit(X, y).predict(["abab", "aabbb"])
    array(['fast', 'slow'], dtype=object)
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self, *, order: int = 1, smoothing: float | str = "auto", positional: bool = False
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.positional = positional

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count each class's transitions. A weight of k counts as k copies of a sequence."""
        return self._learn(self._tally(X, y, sample_weight, reset=True))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Learn from more sequences. The result is that of one ``fit`` on all of them so far.

        Any batch may bring new classes, so ``classes``, which scikit-learn's tools pass, is not
        needed. If given, it must hold every label of y.
        """
        if classes is not None:
            labels = encode_classes(as_target(y))[0]
            allowed = encode_classes(as_target(classes, "classes"), "classes")[0]
            if (strays := labels[find_classes(allowed, labels) < 0]).size:
                raise ValueError(f"y holds {strays.tolist()[0]!r}, which is not in classes.")
        return super().partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each sequence."""
        best = self._relative(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class in ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the log of the probability of each class."""
        relative = self._relative(X)
        return relative - np.log(np.exp(relative).sum(axis=1, keepdims=True))

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> _Tally:
        check_number("order", self.order, at_least=0, at_most=MAX_ORDER, integer=True)
        check_number("smoothing", self.smoothing, at_least=0, also=["auto"])
        check_flag("positional", self.positional)
        symbols = read_symbols(self, X, None if reset else self.states_, reset=reset)
        if isinstance(y, np.ndarray) and y.ndim == 2:
            y = column_or_1d(y, warn=True)
        target = as_target(y)
        check_length("y", len(target), symbols.codes.n_rows)
        if (given := check_weights(sample_weight, len(target))) is not None:
            target = target.take(given.nonzero()[0])
        classes, labels = encode_classes(target)
        symbols, weights = symbols.keep_weighted(given)
        sequences, states = symbols.learn()
        lengths, n_positions = sequences.lengths, None
        if self.positional:
            n_positions = int(lengths.max())
            _check_size(n_positions, len(states), len(classes))
            shifts = (sequences.values != GAP) * count_up(lengths) * len(states)
            sequences = Ragged(sequences.values + shifts, sequences.offsets)
        n, n_symbols = int(self.order) + 1, (n_positions or 1) * len(states)
        counts = [
            count_ngrams(sequences.take(rows), weights[rows], n, n_symbols)
            for rows in np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
        ]
        length = int(lengths[0]) if (lengths == lengths[0]).all() else None
        return _Tally(classes, np.bincount(labels, weights), states, counts, n_positions, length)

    def _add_tallies(self, tallies: Sequence[_Tally]) -> _Tally:
        if len({tally.n_positions is None for tally in tallies}) > 1:
            raise ValueError("positional has changed since the earlier rows. Call fit.")
        classes, class_places = unite_classes([tally.classes for tally in tallies])
        states, state_places = unite_symbols([tally.states for tally in tallies])
        n_positions = None
        if self.positional:
            n_positions = max(tally.n_positions or 0 for tally in tallies)
            _check_size(n_positions, len(states), len(classes))
        shifts = np.arange(n_positions or 1)[:, None] * len(states)
        weights = np.zeros(len(classes))
        parts: list[list[Any]] = [[] for _ in classes]
        for tally, labels, places in zip(tallies, class_places, state_places, strict=True):
            weights[labels] += tally.class_weights
            for label, part in zip(labels, tally.counts, strict=True):
                parts[label].append((part, (shifts + places).ravel()))
        counts = [add_renumbered(*zip(*pairs, strict=True)) for pairs in parts]
        length = tallies[0].length if len({tally.length for tally in tallies}) == 1 else None
        return _Tally(classes, weights, states, counts, n_positions, length)

    def _held_tally(self) -> _Tally:
        counts = list(map(Counts, self.ngrams_, self.counts_))
        described = self.states_, counts, self.n_positions_, self.sequence_length_
        return _Tally(self.classes_, self.class_count_, *described)

    def _learn(self, tally: _Tally) -> Self:
        require_symbols(tally.states)
        n_positions = tally.n_positions or 1
        n_symbols = n_positions * len(tally.states)
        fitted = [
            smooth_dirichlet(build_trie(part, n_symbols), self.smoothing, n_positions)
            for part in tally.counts
        ]
        seen = np.sum([part.of_symbols(n_symbols) for part in tally.counts], axis=0)
        frequencies = seen.reshape(n_positions, -1).sum(axis=0)
        self.classes_, self.class_count_, self.states_ = tally[:3]
        self.n_positions_, self.sequence_length_ = tally.n_positions, tally.length
        self.ngrams_, self.counts_ = map(list, zip(*tally.counts, strict=True))
        self.smoothing_ = [strengths for _, strengths in fitted]
        self.unseen_probability_ = unseen_probability(frequencies) if self.smoothing else 0.0
        self._forget_derived()
        self._derive("models", lambda: [model for model, _ in fitted])
        return self

    def _encode(self, X: Any) -> Ragged:
        vocabulary = self._derive("vocabulary", lambda: Vocabulary.of_fitted(self.states_, "X"))
        sequences = read_symbols(self, X, self.states_, reset=False).encode(vocabulary)
        width = getattr(self, "n_features_in_", self.sequence_length_)
        shape: Any = getattr(X, "shape", ())
        if width and len(shape) == 2 and shape[1] not in (1, width):
            raise ValueError(
                f"X is a table of {shape[1]} steps, and every fitted sequence had {width}. Each "
                "row must be a sequence; if those are of another length, pass them as a list."
            )
        if self.n_positions_ is None or sequences.lengths.max() <= self.n_positions_:
            return sequences
        kept = sequences.values[count_up(sequences.lengths) < self.n_positions_]
        return Ragged.from_lengths(kept, np.minimum(sequences.lengths, self.n_positions_))

    def _build_models(self) -> list[BackoffModel]:
        n_positions = self.n_positions_ or 1
        n_symbols = n_positions * len(self.states_)
        return [
            smooth_dirichlet(build_trie(Counts(*counts), n_symbols), strengths, n_positions)[0]
            for *counts, strengths in zip(self.ngrams_, self.counts_, self.smoothing_, strict=True)
        ]

    def _joint(self, sequences: Ragged) -> Floats:
        stride = 0 if self.n_positions_ is None else len(self.states_)
        models = self._derive("models", self._build_models)
        given_class = np.column_stack([log_likelihood(m, sequences, stride) for m in models])
        return given_class + np.log(self.class_count_ / self.class_count_.sum())

    def _relative(self, X: Any) -> Floats:
        """The log-probability of each class, less that of the likeliest."""
        joint = self._joint(self._read(X))
        if np.isinf(highest := joint.max(axis=1, keepdims=True)).any():
            raise ValueError(
                f"Row {highest.argmin()} of X is impossible in every class under smoothing=0. "
                "Fit with smoothing='auto'."
            )
        return joint - highest

    def _log_likelihood(self, sequences: Ragged) -> Floats:
        novelty = novelty_log_likelihood(sequences, self.unseen_probability_)
        return logsumexp(self._joint(sequences), axis=1) + novelty


def _check_size(n_positions: int, n_states: int, n_classes: int) -> None:
    if n_positions * n_states * n_classes > MAX_POSITIONAL_CELLS:
        raise ValueError(
            f"{n_positions:,} positions x {n_states:,} states x {n_classes:,} "
            f"classes pass the limit of {MAX_POSITIONAL_CELLS:,}. Use positional=False."
        )
