"""Hidden Markov models."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Vocabulary
from skconcepts._core.progress import check_verbose
from skconcepts._core.ragged import Ragged
from skconcepts._core.threads import count_threads
from skconcepts._core.validation import (
    check_dense_size,
    check_number,
    check_option,
    check_weights,
    make_rng,
)
from skconcepts._core.viterbi import viterbi
from skconcepts.sequence._base import SequenceModel, check_distributions, check_names
from skconcepts.sequence._baum_welch import Run, Trainer, in_batches
from skconcepts.sequence._categorical import Categorical, CategoricalLearner
from skconcepts.sequence._chain import MarkovChain
from skconcepts.sequence._forward_backward import Dynamics, Pass, log_pass, scaled_pass
from skconcepts.sequence._gaussian import Gaussian, GaussianLearner
from skconcepts.sequence._input import (
    drop_unweighted,
    name_codes,
    read_symbols,
    read_vectors,
    require_symbols,
    split_rows,
    warn_if_no_steps,
)
from skconcepts.sequence._known_states import read_known_states
from skconcepts.sequence._smoothing import unseen_probability
from skconcepts.sequence._walk import novelty_log_likelihood

MAX_STATES = 4096
_EMISSION_ATTRIBUTES = ("symbols_", "emissions_", "unseen_probability_", "means_", "covariances_")


class HiddenMarkovModel(SequenceModel):
    """A Markov chain of hidden states, each of which emits a symbol or a vector of numbers.

    Each row of X is a sequence. For categorical emissions it is as for ``MarkovChain``. For
    Gaussian ones it is an array of (step, feature), or of steps if there is one feature; so a 2-D
    X is a table of such sequences, and a 3-D X is (sequence, step, feature). A missing value
    inside a sequence is a gap, and those at its end are padding.

    ``predict`` gives the next observation, and ``decode`` the hidden states.

    Parameters
    ----------
    n_states : int, default=2
        The number of hidden states.
    emission : {"categorical", "gaussian"}, default="categorical"
        What the states emit.
    covariance_type : {"diag", "full"}, default="diag"
        Whether Gaussian features are independent within a state.
    n_init : int, default=10
        The number of starts. The worse half are dropped after 15, 30 and 60 iterations.
    max_iter : int, default=500
        The most iterations of Baum-Welch for a start.
    tol : float, default=1e-5
        A start has converged when the log-likelihood of a token changes by less than this.
    smoothing : float, default=1.0
        Imaginary observations added to the start, and to each state's moves and symbols, so that
        none is impossible. 0 maximises the plain likelihood.
    min_variance : "auto" or float, default="auto"
        The least Gaussian variance in any direction. "auto" is, for each feature, the variance of
        rounding to the data's own resolution, and at least 1e-8 of the feature's variance.
    init : dict, optional
        Any of "start", "transitions", and "emissions" or "means" and "covariances", to start from.
        A start or transition of 0 stays 0, which makes left-to-right models. Given emissions are
        the only start; their columns are the sorted symbols.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the starts.
    n_jobs : int, optional
        The number of threads that the starts share.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    states_ : ndarray of shape (n_states,)
        The states' names: those in y, or 0, 1, 2... in order of their mean emission.
    start_ : ndarray of shape (n_states,)
        The distribution of the first state.
    transitions_ : ndarray of shape (n_states, n_states)
        The probability of moving from each row's state to each column's.
    symbols_ : ndarray of shape (n_symbols,)
        The sorted symbols. Categorical only.
    emissions_ : ndarray of shape (n_states, n_symbols)
        Each state's distribution over them. Categorical only.
    unseen_probability_ : float
        What ``score_samples`` reserves at each step for a new symbol. Categorical only.
    means_ : ndarray of shape (n_states, n_features)
        Gaussian only.
    covariances_ : ndarray of shape (n_states, n_features) or (n_states, n_features, n_features)
        Gaussian only.
    history_ : ndarray of shape (n_iter_,)
        The best start's log-likelihood of a token, before each iteration.
    n_iter_ : int
        Its number of iterations.
    n_features_in_ : int
        The width of X, in steps, if it was a table.
    feature_names_in_ : ndarray of str
        Its columns' names, if it had any.

    References
    ----------
    Rabiner (1989), "A tutorial on hidden Markov models and selected applications in speech
    recognition", Proceedings of the IEEE 77(2).

    Examples
    --------
    >>> from skconcepts.sequence import HiddenMarkovModel
    >>> X = [[0.1, -0.2, 0.0, 5.1, 4.8, 5.0], [4.9, 5.2, 0.2, -0.1]]
    >>> model = HiddenMarkovModel(n_states=2, emission="gaussian", random_state=0).fit(X)
    >>> model.decode([[0.0, None, 0.1, 5.0]])
    [array([0, 0, 0, 1])]
    """

    def __init__(
        self,
        n_states: int = 2,
        *,
        emission: str = "categorical",
        covariance_type: str = "diag",
        n_init: int = 10,
        max_iter: int = 500,
        tol: float = 1e-5,
        smoothing: float = 1.0,
        min_variance: float | str = "auto",
        init: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_states = n_states
        self.emission = emission
        self.covariance_type = covariance_type
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.smoothing = smoothing
        self.min_variance = min_variance
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        start: Any,
        transitions: Any,
        emissions: Any = None,
        *,
        means: Any = None,
        covariances: Any = None,
        states: Any = None,
        symbols: Any = None,
    ) -> Self:
        """Make a fitted model from known parameters, shaped as the attributes are.

        Give ``emissions``, or else ``means`` and ``covariances``. ``states`` and ``symbols`` name
        the rows and columns of ``emissions``, and are 0, 1, 2... by default. Any other symbol is
        impossible.
        """
        start = check_distributions(start, "start", (None,))
        n_states = len(start)
        transitions = check_distributions(transitions, "transitions", (n_states, n_states))
        if not (emissions is not None) == (means is None) == (covariances is None):
            raise ValueError("Give either emissions, or both means and covariances.")
        model = cls(n_states)
        emitted: Any
        if emissions is None:
            emitted = Gaussian.checked(means, covariances, n_states)
            model.set_params(
                emission="gaussian", covariance_type="full" if emitted.is_full else "diag"
            )
        else:
            emitted = Categorical(check_distributions(emissions, "emissions", (n_states, None)))
            model.symbols_ = check_names(symbols, emitted.probabilities.shape[1], "symbols")
            model.unseen_probability_ = 0.0
        return model._keep(
            Run(start, transitions, emitted), check_names(states, n_states, "states")
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the parameters by Baum-Welch.

        Parameters
        ----------
        X : sequences
            One sequence a row.
        y : sequences, optional
            The state of each step, with None for a step or a whole row where it is not known.
            A y of one label a row is ignored.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k counts as k copies of the sequence.
        """
        self._check_parameters()
        rng, n_states, learned = make_rng(self.random_state), int(self.n_states), {}
        learner: Any
        if self.emission == "categorical":
            symbols = read_symbols(self, X, None, reset=True)
            lengths = symbols.codes.lengths
            given = check_weights(sample_weight, len(lengths))
            symbols, weights = symbols.keep_weighted(given)
            sequences, names = symbols.learn()
            require_symbols(names)
            check_dense_size(n_states, len(names), "Lower n_states, or merge rare symbols.")
            learner = CategoricalLearner(sequences, weights, len(names), n_states, self.smoothing)
            reserved = unseen_probability(learner.symbol_counts) if self.smoothing else 0.0
            learned = {"symbols_": names, "unseen_probability_": reserved}
        else:
            sequences = read_vectors(self, X, reset=True)
            lengths = sequences.lengths
            given = check_weights(sample_weight, len(lengths))
            sequences, weights = drop_unweighted(sequences, given)
            is_full = self.covariance_type == "full"
            learner = GaussianLearner(sequences, weights, n_states, is_full, self.min_variance)
        check_dense_size(lengths.max(), n_states, "Cut the longest sequence, or lower n_states.")
        warn_if_no_steps(sequences)
        known, states = read_known_states(y, lengths, given, n_states)
        n_tokens = float(weights @ self._count_tokens(sequences))
        trainer = Trainer(sequences, weights, n_tokens, known, learner, self.smoothing, self.tol)
        best = trainer.race(self._starts(trainer, rng), self.max_iter, self.n_jobs, self.verbose)
        if not best.converged:
            warnings.warn(
                f"Baum-Welch did not converge in max_iter={self.max_iter} iterations. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if known is None and not self.init:
            order = best.emissions.ranking()
            best.start, best.transitions = best.start[order], best.transitions[np.ix_(order, order)]
            best.emissions = best.emissions.take(order)
        for name in _EMISSION_ATTRIBUTES:
            self.__dict__.pop(name, None)
        self.__dict__.update(learned)
        return self._keep(best, states)

    def decode(self, X: Any) -> list[NDArray[Any]]:
        """Return each sequence's likeliest path of states, by Viterbi's algorithm."""
        sequences = self._read(X)
        with np.errstate(divide="ignore"):
            logs = np.log(self.start_), np.log(self.transitions_)
        paths = []
        for rows, _, batch in in_batches(sequences, len(self.states_)):
            table, kinds = self._emissions.log_table(batch.values)
            path, scores = viterbi(*logs, table, Ragged(kinds, batch.offsets))
            self._refuse_impossible(batch, scores, rows)
            paths += split_rows(name_codes(self.states_, path), batch.offsets)
        return paths

    def state_probabilities(self, X: Any) -> list[Floats]:
        """Return for each sequence the (step, state) probabilities, given the whole of it."""
        posteriors = []
        for rows, batch, found in self._passes(self._read(X), backward=True):
            self._refuse_impossible(batch, found.log_likelihood, rows)
            posteriors += split_rows(found.posteriors[:, : len(self.states_)], batch.offsets)
        return posteriors

    def forecast_states(self, X: Any, n_steps: int = 1) -> Floats:
        """Return the distributions of the next states, as (n_samples, n_steps, n_states)."""
        check_number("n_steps", n_steps, at_least=1, integer=True)
        sequences, n_states = self._read(X), len(self.states_)
        check_dense_size(sequences.n_rows * n_steps, n_states, "Pass fewer rows at a time.")
        ahead = np.empty((sequences.n_rows, n_steps, n_states))
        for rows, batch, found in self._passes(sequences):
            self._refuse_impossible(batch, found.log_likelihood, rows)
            ahead[rows, 0] = found.last[:, :n_states] @ self.transitions_
        ahead[sequences.lengths == 0, 0] = self.start_
        for step in range(1, n_steps):
            ahead[:, step] = ahead[:, step - 1] @ self.transitions_
        return ahead

    def forecast(self, X: Any, n_steps: int = 1) -> Floats:
        """Return the next steps' distributions over ``symbols_``, or their Gaussian means.

        The shape is (n_samples, n_steps, n_symbols or n_features).
        """
        states = self.forecast_states(X, n_steps)
        width = len(self.symbols_) if self._has_symbols else self.means_.shape[1]
        check_dense_size(len(states) * n_steps, width, "Pass fewer rows at a time.")
        return self._emissions.expect(states)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each sequence's likeliest next symbol, or the mean of its next vector."""
        states = self.forecast_states(X)[:, 0]
        if self._has_symbols:
            return self.symbols_[self._emissions.likeliest(states)]
        means = self._emissions.expect(states)
        return means if means.shape[1] > 1 else means[:, 0]

    @available_if(lambda self: self.emission != "gaussian")
    def predict_proba(self, X: Any) -> Floats:
        """Return the distribution of each sequence's next symbol, over ``symbols_``."""
        return self.forecast(X)[:, 0]

    def sample(
        self, n_steps: int, n_sequences: int = 1, *, random_state: Any = None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Draw observations and their states, each (n_sequences, n_steps).

        Gaussian observations have a last axis of features.
        """
        self._check_fitted()
        rng = make_rng(random_state)
        chain = self._derive(
            "chain", lambda: MarkovChain.from_matrix(self.transitions_, start=self.start_)
        )
        paths = chain.sample(n_steps, n_sequences, random_state=rng)
        drawn = self._emissions.sample(paths.ravel(), rng)
        drawn = drawn.reshape(*paths.shape, *drawn.shape[1:])
        return self.symbols_.take(drawn) if self._has_symbols else drawn, self.states_.take(paths)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion on X. Lower is better."""
        return -2 * self._totals(X, sample_weight)[0] + 2 * self._count_parameters()

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion on X's tokens. Lower is better."""
        total, n_tokens = self._totals(X, sample_weight)
        return -2 * total + self._count_parameters() * float(np.log(n_tokens))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = self.emission == "gaussian"
        tags.input_tags.categorical = self.emission != "gaussian"
        return tags

    @property
    def _has_symbols(self) -> bool:
        return hasattr(self, "symbols_")

    @property
    def _emissions(self) -> Any:
        if self._has_symbols:
            return self._derive("emissions", lambda: Categorical(self.emissions_))
        return self._derive("emissions", lambda: Gaussian(self.means_, self.covariances_))

    def _check_parameters(self) -> None:
        check_number("n_states", self.n_states, at_least=1, at_most=MAX_STATES, integer=True)
        check_option("emission", self.emission, ["categorical", "gaussian"])
        check_option("covariance_type", self.covariance_type, ["diag", "full"])
        check_number("n_init", self.n_init, at_least=1, integer=True)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)
        check_number("smoothing", self.smoothing, at_least=0)
        check_number("min_variance", self.min_variance, above=0, also=["auto"])
        count_threads(self.n_jobs)
        check_verbose(self.verbose)

    def _starts(self, trainer: Trainer, rng: np.random.Generator) -> list[Run]:
        n_states, learner = int(self.n_states), trainer.learner
        init = {} if self.init is None else self.init
        names = ("start", "transitions", *learner.given_names)
        if not isinstance(init, Mapping) or not set(init) <= set(names):
            raise ValueError(
                f"init must be None or a dict with keys among {names}; got {init!r:.80}."
            )
        start = init.get("start", np.full(n_states, 1 / n_states))
        start = check_distributions(start, "init['start']", (n_states,))
        given, known = learner.given(init), trainer.known_states
        is_settled = given is not None or n_states == 1 or (known is not None and known.min() >= 0)
        runs = []
        for attempt in range(1 if is_settled else self.n_init):
            # States usually last, but some starts must be free to find those that alternate.
            stay = 0.5 * (attempt % 2 == 0)
            moves = init.get("transitions", stay * np.eye(n_states) + (1 - stay) / n_states)
            moves = check_distributions(moves, "init['transitions']", (n_states, n_states))
            emissions = given or trainer.adapt_to_known_states(
                learner.guess(rng, attempt), n_states
            )
            runs.append(Run(start, moves, emissions))
        return runs

    def _keep(self, run: Run, states: NDArray[Any]) -> Self:
        self.states_, self.start_, self.transitions_ = states, run.start, run.transitions
        if isinstance(run.emissions, Categorical):
            self.emissions_ = run.emissions.probabilities
        else:
            self.means_, self.covariances_ = run.emissions.means, run.emissions.covariances
        self.history_, self.n_iter_ = np.array(run.history), len(run.history)
        self._forget_derived()
        return self

    def _encode(self, X: Any) -> Ragged:
        if self._has_symbols:
            vocabulary = self._derive(
                "vocabulary", lambda: Vocabulary.of_fitted(self.symbols_, "X")
            )
            return read_symbols(self, X, self.symbols_, reset=False).encode(vocabulary)
        values, offsets = read_vectors(self, X, reset=False)
        if len(values) and values.shape[1] != self.means_.shape[1]:
            raise ValueError(
                f"The steps of X have {values.shape[1]} features, and the model's have "
                f"{self.means_.shape[1]}. Pass one (step, feature) array as [array]."
            )
        return Ragged(values.reshape(len(values), self.means_.shape[1]), offsets)

    def _passes(
        self, sequences: Ragged, *, backward: bool = False
    ) -> Iterator[tuple[slice, Ragged, Pass]]:
        dynamics = self._derive("dynamics", lambda: Dynamics.of(self.start_, self.transitions_))
        run = scaled_pass if dynamics.is_dense else log_pass
        weigh = self._emissions.evidence if dynamics.is_dense else self._emissions.log_table
        for rows, _, batch in in_batches(sequences, dynamics.n_states):
            table, kinds = weigh(batch.values)
            weights = np.ones(batch.n_rows) if backward else None
            yield rows, batch, run(dynamics, table, Ragged(kinds, batch.offsets), weights)

    def _log_likelihood(self, sequences: Ragged) -> Floats:
        totals = np.concatenate([found.log_likelihood for *_, found in self._passes(sequences)])
        if self._has_symbols:
            totals += novelty_log_likelihood(sequences, self.unseen_probability_)
        return totals

    def _refuse_impossible(self, batch: Ragged, scores: Floats, rows: slice) -> None:
        if self._has_symbols and not self.unseen_probability_:
            scores = scores + novelty_log_likelihood(batch, 0.0)
        if not (possible := np.isfinite(scores)).all():
            raise ValueError(
                f"Row {rows.start + possible.argmin()} of X is impossible under this model: no "
                "path of states can emit it. score_samples gives -inf for each such row."
            )

    def _count_parameters(self) -> int:
        n_states = len(self.states_)
        chain = np.count_nonzero(self.start_) + np.count_nonzero(self.transitions_) - n_states - 1
        if self._has_symbols:
            return int(chain) + self.emissions_.size - n_states
        width = self.means_.shape[1]
        spreads = width * (width + 1) // 2 if self.covariances_.ndim == 3 else width
        return int(chain) + n_states * (width + spreads)
