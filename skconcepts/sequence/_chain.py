"""Markov chains of any order."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.base import TransformerMixin

from skconcepts._core.columns import Floats, as_column, object_array
from skconcepts._core.counting import CountingEstimator
from skconcepts._core.levels import Codes, Vocabulary
from skconcepts._core.ragged import Ragged
from skconcepts._core.sparse import make_csr
from skconcepts._core.tables import input_names
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_number,
    check_weights,
    make_rng,
)
from skconcepts.sequence import _analysis, _walk
from skconcepts.sequence._base import MAX_ORDER, SequenceModel, check_distributions, check_names
from skconcepts.sequence._counts import (
    SHIFT,
    START,
    Counts,
    add_counts,
    add_renumbered,
    count_ngrams,
    unite_symbols,
)
from skconcepts.sequence._input import (
    GAP,
    UNSEEN,
    name_codes,
    read_symbols,
    require_symbols,
    warn_if_no_steps,
)
from skconcepts.sequence._sampling import build_alias_table, draw
from skconcepts.sequence._smoothing import smooth_dirichlet, unseen_probability
from skconcepts.sequence._trie import ROOT, START_NODE, BackoffModel, build_trie


class _Tally(NamedTuple):
    states: NDArray[Any]
    counts: Counts
    n_tokens: float


class MarkovChain(TransformerMixin, SequenceModel, CountingEstimator):
    """A chain in which each state depends on the ``order`` states before it.

    After a context ``h`` that was seen ``n(h)`` times, state ``w`` has the probability
    ``(n(h, w) + s * P(w | h')) / (n(h) + s)``, where ``h'`` is ``h`` less its oldest state. The
    start of a sequence is a context too. Only what was seen is stored, so memory does not grow
    with the square of the number of states.

    Each row of X is a sequence of hashable states: a list, an array, a string of characters, or a
    row of a table padded with missing values. A missing value inside a sequence is a gap.

    Parameters
    ----------
    order : int, default=1
        The length of the context. 0 makes the states independent.
    smoothing : "auto" or float, default="auto"
        The weight ``s`` of the shorter context, in tokens. "auto" chooses it for each length to
        maximise the leave-one-out likelihood. 0 gives the plain frequencies: what was not seen
        is then impossible, and a state that was never left is absorbing.
    sparse_output : bool, default=True
        Whether ``transform`` returns a sparse matrix.

    Attributes
    ----------
    states_ : ndarray of shape (n_states,)
        The sorted states, which name the rows and columns of all results.
    ngrams_ : ndarray of shape (n_ngrams, order + 1)
        Each context and next state that was seen, as positions in ``states_``. A short context is
        filled with -1 for the start of the sequence, and -2 for what is not known.
    counts_ : ndarray of shape (n_ngrams,)
        The total weight of each.
    smoothing_ : ndarray of shape (order + 1,)
        The smoothing of contexts of each length, from 0.
    unseen_probability_ : float
        What ``score_samples`` reserves at each step for a state that fit never saw.
    n_tokens_ : float
        The total weight of the tokens seen; 0 after ``from_matrix``.
    n_features_in_ : int
        The width of X, if it was a table.
    feature_names_in_ : ndarray of str
        Its columns' names, if it had any.

    References
    ----------
    MacKay and Peto (1995), "A hierarchical Dirichlet language model", Natural Language
    Engineering 1(3).

    Examples
    --------
    >>> from skconcepts.sequence import MarkovChain
    >>> weeks = [["sun", "sun", "rain", "sun"], ["rain", "sun", "sun"]]
    >>> chain = MarkovChain(smoothing=0).fit(weeks)
    >>> chain.predict([["sun", "rain"]])
    array(['sun'], dtype=object)
    >>> chain.stationary_distributions()
    array([[0.25, 0.75]])
    """

    def __init__(
        self, *, order: int = 1, smoothing: float | str = "auto", sparse_output: bool = True
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.sparse_output = sparse_output

    @classmethod
    def from_matrix(cls, P: Any, *, states: Any = None, start: Any = None) -> Self:
        """Make a fitted chain from known probabilities.

        Parameters
        ----------
        P : array-like, DataFrame or sparse matrix of shape (n_states, n_states)
            ``P[i, j]`` is the probability of moving from state i to state j.
        states : array-like of shape (n_states,), optional
            The states' names, in the order of P. By default a frame's columns, or 0, 1, 2...
        start : array-like of shape (n_states,), optional
            The distribution of the first state; uniform by default.
        """
        if isinstance(P, pd.DataFrame) and set(P.index) == set(P.columns):
            P = P.loc[P.columns]
        states = getattr(P, "columns", None) if states is None else states
        matrix = sparse.coo_array(check_distributions(P, "P", (None, None)))
        if (n_states := matrix.shape[0]) != matrix.shape[1]:
            raise ValueError(f"P must be square; got shape {matrix.shape}.")
        first = np.full(n_states, 1 / n_states) if start is None else start
        weights = np.append(check_distributions(first, "start", (n_states,)), matrix.data)
        sources = np.append(np.full(n_states, START), matrix.row)
        ngrams = np.column_stack([sources, np.append(np.arange(n_states), matrix.col)])
        counts = add_counts([Counts(ngrams[weights > 0].astype(np.int32), weights[weights > 0])])
        return cls(smoothing=0)._learn(_Tally(check_names(states, n_states, "states"), counts, 0.0))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count the transitions. A weight of k counts as k copies of a sequence; y is ignored."""
        return self._learn(self._tally(X, y, sample_weight, reset=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest next state of each sequence."""
        sequences, n_states = self._read_histories(X), len(self.states_)
        best = self._derive("best", lambda: _walk.likeliest_symbols(self._model, n_states))
        return self.states_[_walk.predict_next(self._model, sequences, best, n_states)]

    def predict_proba(self, X: Any) -> Floats:
        """Return the distribution of each sequence's next state, over ``states_``."""
        return self.forecast(X, 1)[:, 0]

    def forecast(self, X: Any, n_steps: int = 1) -> Floats:
        """Return the distributions of the next states, as (n_samples, n_steps, n_states)."""
        check_number("n_steps", n_steps, at_least=1, integer=True)
        sequences = self._read_histories(X)
        return _walk.forecast(self._model, sequences, n_steps)

    def sample(
        self, n_steps: int, n_sequences: int = 1, *, after: Any = None, random_state: Any = None
    ) -> NDArray[Any]:
        """Draw an array of shape (n_sequences, n_steps), from the start or ``after`` a sequence."""
        self._check_fitted()
        check_number("n_steps", n_steps, at_least=0, integer=True)
        check_number("n_sequences", n_sequences, at_least=1, integer=True)
        check_dense_size(n_sequences, n_steps, "Draw fewer at a time.")
        model, rng = self._model, make_rng(random_state)
        context = model.context[START_NODE]
        if after is not None:
            history = self._encode([after])
            if (history.values < 0).any():
                raise ValueError(f"after must be a sequence of known states; got {after!r:.60}.")
            context = _walk.walk(model, history).last_context[0]
        codes = np.empty((n_sequences, n_steps), np.intp)
        table = self._derive("alias", lambda: build_alias_table(model))
        draw(model, table, np.full(n_sequences, context), codes, rng)
        return name_codes(self.states_, codes)

    def transform(self, X: Any) -> Any:
        """Describe each sequence by the share of its tokens that end each run of states.

        There is a column for each state, and each run of up to ``order + 1`` that fit saw.
        """
        sequences, model = self._read(X), self._model
        nodes = _walk.walk(model, sequences, tokens=True).nodes
        shares = 1 / np.maximum(self._count_tokens(sequences), 1)
        runs = np.empty((len(nodes), self._fitted_order + 1), np.intp)
        for column in runs.T:
            column[:], nodes = nodes, model.suffix[nodes]
        known = runs != ROOT
        ends = np.append(0, known.sum(axis=1).cumsum())[sequences.offsets]
        shape = (sequences.n_rows, len(model.symbol) - SHIFT)
        features = make_csr(shares.repeat(np.diff(ends)), runs[known] - SHIFT, ends, shape)
        features.sum_duplicates()
        if self.sparse_output:
            return features
        check_dense_size(*shape, "Keep sparse_output=True.")
        return features.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of ``transform``, as in "a", "<start> -> a" and "a -> b"."""
        self._check_fitted()
        if hasattr(self, "n_features_in_"):
            input_names(self, input_features)
        names, model = ["", "<start>", *map(str, self.states_.tolist())], self._model
        longer = slice(len(names), None)
        for parent, code in zip(model.parent[longer], model.symbol[longer], strict=True):
            names.append(f"{names[parent]} -> {names[code + SHIFT]}")
        return object_array(names[SHIFT:])

    def transition_matrix(self) -> Floats:
        """Return a first-order chain's smoothed probabilities, from each row's state."""
        matrix, n_states = self._smoothed_moves(), len(self.states_)
        check_dense_size(n_states, n_states, "Use transition_table or predict_proba.")
        dense = matrix[:n_states, n_states:] @ matrix[n_states:, :n_states].toarray()
        own = matrix[:n_states, :n_states].tocoo()
        dense[own.row, own.col] += own.data
        return dense

    def transition_table(self, confidence: float = 0.95) -> pd.DataFrame:
        """List the transitions that were seen, with intervals on their probabilities.

        Returns
        -------
        DataFrame
            ``context`` (a state, or a tuple if ``order`` is not 1), ``state``, ``count``, its
            share ``frequency``, the smoothed ``probability``, and ``lower`` and ``upper``, which
            are Wilson's interval from the counts. After ``from_matrix`` nothing was counted, and
            the interval is the probability itself.
        """
        self._check_fitted()
        check_number("confidence", confidence, above=0, below=1)
        whole = (self.ngrams_ >= 0).all(axis=1)
        ngrams, counts = self.ngrams_[whole].astype(np.intp), self.counts_[whole]
        contexts = np.diff(ngrams[:, :-1], axis=0, prepend=-1).any(axis=1).cumsum()
        totals = np.bincount(contexts, counts)[contexts]
        share = counts / totals
        rows = Ragged(ngrams.ravel(), np.arange(len(ngrams) + 1) * ngrams.shape[1])
        nodes = _walk.walk(self._model, rows, tokens=True).nodes[rows.offsets[1:] - 1]
        pull = special.ndtri((1 + confidence) / 2) ** 2 / totals * bool(self.n_tokens_)
        reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        before = self.states_[ngrams[:, :-1]]
        return pd.DataFrame(
            {
                "context": before[:, 0]
                if self._fitted_order == 1
                else list(map(tuple, before.tolist())),
                "state": self.states_[ngrams[:, -1]],
                "count": counts * bool(self.n_tokens_),
                "frequency": share,
                "probability": self._model.probability[nodes],
                "lower": ((share + pull / 2 - reach) / (1 + pull)).clip(0, share),
                "upper": ((share + pull / 2 + reach) / (1 + pull)).clip(share, 1),
            }
        )

    def stationary_distributions(self) -> Floats:
        """Return the long-run share of each state, with a row for each recurrent class.

        Smoothing joins all states into one class.
        """
        laws = _analysis.stationary_distributions(self._smoothed_moves())[:, : len(self.states_)]
        return laws / laws.sum(axis=1, keepdims=True)

    def hitting_times(self, targets: Any) -> Floats:
        """Return the expected number of steps from each state to a state, or any of a list.

        It is 0 from a target, and infinite where the chain may never arrive.
        """
        matrix = self._smoothed_moves()
        is_state = np.arange(matrix.shape[0]) < len(self.states_)
        return _analysis.hitting_times(matrix, self._find(targets), is_state.astype(float))[
            is_state
        ]

    def communicating_classes(self) -> list[NDArray[Any]]:
        """Return the groups of states that can reach each other by moves that were seen."""
        classes = _analysis.communicating_classes(self._seen_moves())[0]
        return [self.states_[members] for members in classes]

    def recurrent_classes(self) -> list[NDArray[Any]]:
        """Return the communicating classes that no seen move leaves."""
        classes = _analysis.recurrent_classes(self._seen_moves())
        return [self.states_[members] for members in classes]

    def period(self) -> int:
        """Return the period of the seen moves: the least common multiple over recurrent classes."""
        return _analysis.period(self._seen_moves())

    def absorption_probabilities(self, targets: Any = None) -> Floats:
        """Return the probability of ending in each recurrent class, from each row's state.

        With a list of ``targets``, the columns are those states, and hold the probability that
        each is the first of them to be reached. Only moves that were seen are made.
        """
        matrix = self._seen_moves()
        if targets is None:
            return _analysis.absorption_probabilities(matrix, _analysis.recurrent_classes(matrix))
        return _analysis.absorption_probabilities(matrix, list(self._find(targets)[:, None]))

    @property
    def _fitted_order(self) -> int:
        return self.ngrams_.shape[1] - 1

    @property
    def _counts(self) -> Counts:
        return Counts(self.ngrams_, self.counts_)

    @property
    def _vocabulary(self) -> Vocabulary:
        return self._derive("vocabulary", lambda: Vocabulary.of_fitted(self.states_, "X"))

    @property
    def _model(self) -> BackoffModel:
        n_states = len(self.states_)
        return self._derive("model", lambda: _smooth(self._counts, n_states, self.smoothing_)[0])

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> _Tally:
        check_number("order", self.order, at_least=0, at_most=MAX_ORDER, integer=True)
        check_number("smoothing", self.smoothing, at_least=0, also=["auto"])
        check_flag("sparse_output", self.sparse_output)
        symbols = read_symbols(self, X, None if reset else self.states_, reset=reset)
        symbols, weights = symbols.keep_weighted(check_weights(sample_weight, symbols.codes.n_rows))
        sequences, states = symbols.learn()
        if self.order and reset:
            warn_if_no_steps(sequences)
        counts = count_ngrams(sequences, weights, int(self.order) + 1, len(states))
        return _Tally(states, counts, counts.weights.sum())

    def _add_tallies(self, tallies: Sequence[_Tally]) -> _Tally:
        states, places = unite_symbols([tally.states for tally in tallies])
        counts = add_renumbered([tally.counts for tally in tallies], places)
        return _Tally(states, counts, sum(tally.n_tokens for tally in tallies))

    def _held_tally(self) -> _Tally:
        return _Tally(self.states_, self._counts, self.n_tokens_)

    def _learn(self, tally: _Tally) -> Self:
        states, counts, n_tokens = tally
        require_symbols(states)
        if self.smoothing == "auto":
            model, self.smoothing_ = _smooth(counts, len(states), "auto")
            self._derived = {"model": model}
        else:  # the long-run analyses need no model
            self.smoothing_ = np.full(counts.ngrams.shape[1], float(self.smoothing))
            self._forget_derived()
        self.states_, self.n_tokens_ = states, float(n_tokens)
        self.ngrams_, self.counts_ = counts
        reserved = unseen_probability(counts.of_symbols(len(states)))
        self.unseen_probability_ = reserved if self.smoothing_.any() else 0.0
        return self

    def _encode(self, X: Any) -> Ragged:
        return read_symbols(self, X, self.states_, reset=False).encode(self._vocabulary)

    def _read_histories(self, X: Any) -> Ragged:
        sequences = self._read(X)
        # A fitted chain falls back on its states' frequencies; a given one has none.
        if not self.n_tokens_ and (unseen := sequences.values == UNSEEN).any():
            row = sequences.offsets.searchsorted(unseen.argmax(), "right") - 1
            raise ValueError(f"Row {row} of X holds a state that is not among the chain's states_.")
        return sequences

    def _log_likelihood(self, sequences: Ragged) -> Floats:
        novelty = _walk.novelty_log_likelihood(sequences, self.unseen_probability_)
        return _walk.log_likelihood(self._model, sequences) + novelty

    def _find(self, targets: Any) -> Codes:
        several = pd.api.types.is_list_like(targets) and not isinstance(targets, tuple)
        column = as_column(list(targets) if several else [targets], "targets")
        codes = self._vocabulary.encode(column)
        if not len(codes) or codes.min() < 0 or len(set(codes)) < len(codes):
            raise ValueError(f"targets must be distinct states among states_; got {targets!r:.80}.")
        return codes

    def _check_first_order(self) -> None:
        self._check_fitted()
        if self._fitted_order != 1:
            raise ValueError(
                f"This needs a chain of order=1, and this one has order={self._fitted_order}. Use "
                "forecast or transition_table, or fit order=1 to tuples of successive states."
            )

    def _smoothed_moves(self) -> Any:
        """The sparse matrix. Under smoothing, backing off is a visit to one extra state."""
        self._check_first_order()
        if not self.smoothing_.any():
            return self._seen_moves()
        return self._derive("smoothed moves", self._build_smoothed_moves)

    def _build_smoothed_moves(self) -> Any:
        model, n_states = self._model, len(self.states_)
        moves, states = model.parent >= SHIFT, slice(SHIFT, SHIFT + n_states)
        places = model.parent[moves] - SHIFT, model.symbol[moves]
        own = sparse.coo_array((model.own[moves], places), (n_states, n_states))
        blocks = [[own, model.backoff[states, None]], [model.own[None, states], None]]
        return _for_graphs(sparse.block_array(blocks))

    def _seen_moves(self) -> Any:
        self._check_first_order()
        return self._derive("seen moves", self._build_seen_moves)

    def _build_seen_moves(self) -> Any:
        ngrams, counts = _with_self_loops(self._counts, n_states := len(self.states_))
        ngrams, counts = ngrams[ngrams[:, 0] >= 0], counts[ngrams[:, 0] >= 0]
        shares = counts / np.bincount(ngrams[:, 0], counts)[ngrams[:, 0]]
        return _for_graphs(sparse.coo_array((shares, tuple(ngrams.T)), (n_states, n_states)))


def _for_graphs(matrix: Any) -> Any:
    matrix = sparse.csr_array(matrix)
    # Older SciPy's graph routines take only 32-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def _smooth(counts: Counts, n_states: int, smoothing: Any) -> tuple[BackoffModel, Floats]:
    if not isinstance(smoothing, str) and not np.any(smoothing) and counts.ngrams.shape[1] > 1:
        counts = _with_self_loops(counts, n_states)
    return smooth_dirichlet(build_trie(counts, n_states), smoothing)


def _with_self_loops(counts: Counts, n_states: int) -> Counts:
    """Make the states that were never left absorbing, by a count too small to matter elsewhere."""
    was_left = np.bincount(counts.ngrams[:, -2] + SHIFT, minlength=n_states + SHIFT)[SHIFT:] > 0
    if was_left.all():
        return counts
    loops = np.full((n_states - was_left.sum(), counts.ngrams.shape[1]), GAP, np.int32)
    loops[:, -2:] = (~was_left).nonzero()[0][:, None]
    return add_counts([counts, Counts(loops, np.full(len(loops), 1e-200))])
