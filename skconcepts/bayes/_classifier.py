"""Logistic regression with prior beliefs."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from skconcepts._core.classifier import Classifier
from skconcepts._core.columns import Floats
from skconcepts._core.progress import check_verbose
from skconcepts._core.targets import encode_classes
from skconcepts._core.validation import check_dense_size, check_number, make_rng
from skconcepts.bayes._base import LinearPosterior
from skconcepts.bayes._design import Design
from skconcepts.bayes._hamiltonian import sample_hamiltonian
from skconcepts.bayes._logistic import LogisticModel
from skconcepts.bayes._posterior import Posterior, central_interval, warn_unless_mixed

# One wide prior for all tables would overstate small effects, and its intervals would miss them.
_SCALES = (1.0, 1.6, 2.5, 4.0)
# Too narrow a prior harms intervals more than too wide a one, which may be this many nats worse.
_LEEWAY = 0.5
_LEVEL_SCALE = 2.5


class MCMCClassifier(Classifier, LinearPosterior):
    """Bayesian logistic regression, with a normal prior on each coefficient and on the intercept.

    With two classes, ``intercept + X @ coef`` is the log-odds of the second. With more, each class
    has a score, and the probabilities are their softmax; only differences count, so the draws are
    centred to sum to 0 over the classes. Probabilities are averaged over the posterior, and so are
    less extreme where the data are few. The sampler is Hamiltonian Monte Carlo, which tunes itself.

    Parameters
    ----------
    coef_prior : (mean, sd) or dict, optional
        Beliefs about the coefficients, in log-odds for a unit of X. Each of the pair is one number,
        or one for each column. A dict maps some columns, by name or position, to their pairs. With
        over two classes, a mean is 0 or has a first axis in the order of ``classes_``.
    intercept_prior : (mean, sd), optional
        A belief about the log-odds where all columns are 0.
    prior_scale : float or "auto", default="auto"
        The width of the coefficients' priors that are not given, which have mean 0: the standard
        deviation of the change in log-odds over one standard deviation of a column (or between its
        values, if it has only two). Smaller values regularise more. "auto" starts at 1, and widens
        up to 4 while the data stay about as probable. The log-odds at the average row have a
        deviation of 2.5, or of this if it is larger.
    fit_intercept : bool, default=True
        If False the intercept is exactly 0, and spreads are measured about 0.
    n_draws : int, default=1000
        The draws kept from each chain.
    n_chains : int, default=4
        The number of chains.
    n_warmup : int, default=250
        The draws before those, which tune the sampler and are dropped.
    random_state : int, Generator or RandomState, optional
        Seeds the chains.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features_in_) or (n_classes, n_features_in_)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The posterior means.
    coef_draws_, intercept_draws_ : ndarray
        Their draws, with two more axes in front: (n_chains, n_draws).
    prior_scale_ : float
        The width in use.
    posterior_ : Posterior
        The draws of "intercept" and of each column; with over two classes, of "column[class]".
    r_hat_, ess_ : ndarray
        R-hat and the effective sample size of each of ``posterior_.names``.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Warns
    -----
    ConvergenceWarning
        If an R-hat is above 1.01, or an effective sample size below 400.

    References
    ----------
    Shahbaba, Lan, Johnson and Neal (2014). Split Hamiltonian Monte Carlo. Statistics and
    Computing 24.

    Examples
    --------
    >>> from skconcepts.bayes import MCMCClassifier
    >>> hours, result = [[1], [2], [3], [4], [5], [6]], ["fail"] * 3 + ["pass"] * 3
    >>> model = MCMCClassifier(random_state=0).fit(hours, result)
    >>> model.predict_proba([[5]]).round(1)
    array([[0.1, 0.9]])
    """

    def __init__(
        self,
        *,
        coef_prior: Any = None,
        intercept_prior: Any = None,
        prior_scale: float | str = "auto",
        fit_intercept: bool = True,
        n_draws: int = 1000,
        n_chains: int = 4,
        n_warmup: int = 250,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.coef_prior = coef_prior
        self.intercept_prior = intercept_prior
        self.prior_scale = prior_scale
        self.fit_intercept = fit_intercept
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.n_warmup = n_warmup
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Draw from the posterior. A weight of k counts as k copies of the row."""
        check_number("prior_scale", self.prior_scale, above=0, also=["auto"])
        check_number("n_warmup", self.n_warmup, at_least=0, integer=True)
        check_verbose(self.verbose)
        rng = make_rng(self.random_state)
        design, y = self._read_training(X, y, sample_weight)
        classes, codes = encode_classes(y)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.tolist()[0]!r}, and two are needed.")
        n_outputs = 1 if len(classes) == 2 else len(classes)
        self._check_size(n_outputs * self.n_features_in_)
        check_dense_size(self.n_warmup * self.n_chains, n_outputs * design.width, "Lower n_warmup.")

        design, codes = _merge_repeats(design, codes)
        changes, best = _typical_changes(design), -np.inf
        for scale in _SCALES if self.prior_scale == "auto" else [float(self.prior_scale)]:
            prior = design.prior(self, scale / changes, 0.0, max(scale, _LEVEL_SCALE), n_outputs)
            wider = LogisticModel(design, prior, codes, len(classes))
            if wider.log_evidence < best - _LEEWAY:
                break
            model, self.prior_scale_, best = wider, scale, max(best, wider.log_evidence)
        points = sample_hamiltonian(
            model, self.n_chains, self.n_warmup, self.n_draws, rng, self.verbose
        )
        self.classes_ = classes
        self._keep(model.coefficients(points))
        self.r_hat_, self.ess_ = self.posterior_.r_hat, self.posterior_.ess
        warn_unless_mixed(self.posterior_, "Raise n_draws and n_warmup, or lower prior_scale.")
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, averaged over the posterior."""
        return self._summarise(X, lambda scores: _chances(scores).mean(axis=2))

    def predict_interval(self, X: Any, *, confidence_level: float = 0.95) -> Floats:
        """Return credible intervals of the probabilities, in the shape (n_rows, n_classes, 2)."""
        return self._summarise(
            X, lambda scores: central_interval(_chances(scores), confidence_level)
        )

    def _gather(self) -> Posterior:
        draws, names = self._named_draws()
        if len(self.classes_) > 2:
            names = [f"{name}[{label}]" for label in self.classes_ for name in names]
        return Posterior(draws.reshape(*draws.shape[:2], -1), names)


def _merge_repeats(design: Design, codes: NDArray[Any]) -> tuple[Design, NDArray[Any]]:
    """Keep each distinct row once, in sorted order, with the total of its weights.

    That saves work at every draw. And since paths magnify rounding, it is what lets a seed give
    the same draws whatever the order of the rows.
    """
    table = np.ascontiguousarray(np.column_stack([design.X, codes]))
    whole_rows = table.view(f"V{table[0].nbytes}")[:, 0]
    _, firsts, groups = np.unique(whole_rows, return_index=True, return_inverse=True)
    weights: Any = np.bincount(groups, design.weights)
    return Design(table[firsts, :-1], weights, design.fit_intercept), codes[firsts]


def _typical_changes(design: Design) -> Floats:
    """Return each column's spread, but the gap between its values if it has two.

    A rare indicator has a tiny spread, and would get a prior that allows absurd odds.
    """
    low, high = design.X.min(axis=0), design.X.max(axis=0)
    has_two = ((low == design.X) | (high == design.X)).all(axis=0) & (low < high)
    return np.where(has_two, np.maximum(high - low, design.spreads), design.spreads)


def _chances(scores: Floats) -> Floats:
    if scores.shape[1] > 1:
        return softmax(scores, axis=1)
    # Each class's own sigmoid keeps the digits of a probability near 0.
    odds = np.exp(scores.clip(-700, 700, out=scores), out=scores)[:, 0]
    chances = np.empty((len(odds), 2, odds.shape[1]))
    np.reciprocal(odds + 1, out=chances[:, 0])
    np.multiply(odds, chances[:, 0], out=chances[:, 1])
    return chances
