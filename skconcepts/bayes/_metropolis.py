"""Adaptive Metropolis-Hastings for any log-density, with no need of its gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.validation import check_dense_size, check_flag, check_number, make_rng
from skconcepts.bayes._posterior import Posterior, check_chains, read_names, warn_unless_mixed

_WINDOW = 25
# The proposals are fitted to at most this many draws of a chain, however long the warm-up.
_MOST_FITTED = 2000
_SCALING_ROUNDS = 60
# Jumps come from Student's t with these degrees of freedom, whose tails cover the posterior's.
_FREEDOM = 8
_WALK_ACCEPTED = 0.25
_TOO_FAR = 1e100


def sample_posterior(
    log_density: Callable[[Floats], Any],
    initial: Any,
    *,
    names: Any = None,
    n_draws: int = 1000,
    n_chains: int = 4,
    n_warmup: int = 500,
    thin: int = 1,
    vectorized: bool = False,
    random_state: Any = None,
    verbose: bool | int = False,
) -> Posterior:
    """Draw from any continuous distribution, given its log-density up to a constant.

    The warm-up learns each parameter's scale, and then their centre and correlations. A draw then
    takes two jumps, proposed from a Student's t of that shape, and some steps of a random walk: the
    fewer jumps succeed, the more steps. Each is accepted by the Metropolis-Hastings rule.

    Parameters
    ----------
    log_density : callable
        Takes a 1-D array of parameters, and returns the log-prior plus the log-likelihood, or
        ``-np.inf`` for impossible values.
    initial : float or array-like of shape (n_parameters,) or (n_chains, n_parameters)
        Possible values to start from. Chains that start far apart can reveal separate modes.
    names : list of str, optional
        The parameters' names.
    n_draws : int, default=1000
        The draws kept from each chain.
    n_chains : int, default=4
        The number of chains.
    n_warmup : int, default=500
        The draws before those, which tune the sampler and are dropped.
    thin : int, default=1
        Keep one draw in this many.
    vectorized : bool, default=False
        Whether ``log_density`` takes a 2-D array, and returns a value for each row. It is faster.
    random_state : int, Generator or RandomState, optional
        Seeds the chains.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Posterior

    Warns
    -----
    ConvergenceWarning
        If an R-hat is above 1.01, or an effective sample size below 400.

    References
    ----------
    Haario, Saksman and Tamminen (2001). An adaptive Metropolis algorithm. Bernoulli 7(2).
    Tierney (1994). Markov chains for exploring posterior distributions. Annals of Statistics 22(4).

    Examples
    --------
    A coin fell heads 7 times in 8, and any bias was as likely as another beforehand:

    >>> import numpy as np
    >>> from skconcepts.bayes import sample_posterior
    >>> def log_density(parameters):
    ...     (bias,) = parameters
    ...     return 7 * np.log(bias) + np.log(1 - bias) if 0 < bias < 1 else -np.inf
    >>> sample_posterior(log_density, 0.5, random_state=0).mean.round(1)
    array([0.8])
    """
    if not callable(log_density):
        raise TypeError(f"log_density must be a function; got {log_density!r:.100}.")
    start = np.atleast_1d(as_numbers(initial, "initial")).astype(np.float64)
    size = start.shape[-1]
    check_chains(n_chains, n_draws, size)
    if not size or start.shape[:-1] not in ((), (n_chains,)):
        raise ValueError(
            "initial must have the shape (n_parameters,) or (n_chains, n_parameters), and "
            f"n_chains is {n_chains}; got {start.shape}."
        )
    names = read_names(names, size)
    check_number("n_warmup", n_warmup, at_least=0, integer=True)
    check_dense_size(n_warmup * n_chains, size, "Lower n_warmup.")
    check_number("thin", thin, at_least=1, integer=True)
    check_flag("vectorized", vectorized)
    check_verbose(verbose)

    evaluate = _checked(log_density, vectorized)
    chains = _Chains(evaluate, start * np.ones((n_chains, 1)), make_rng(random_state))
    warmup = np.empty((-(-n_warmup // _WINDOW) * _WINDOW, n_chains, size))
    for done in track(range(_WINDOW, len(warmup) + 1, _WINDOW), verbose, "Warming up"):
        warmup[done - _WINDOW : done] = chains.run(_WINDOW, tune=True)
        chains.reshape(warmup[done // 2 : done : 1 + done // (2 * _MOST_FITTED)])
    draws = [
        np.concatenate([chains.run(min(_WINDOW, n_draws - done)) for _ in range(thin)])[::thin]
        for done in track(range(0, n_draws, _WINDOW), verbose, "Sampling")
    ]
    posterior = Posterior(np.concatenate(draws).transpose(1, 0, 2).copy(), names)
    warn_unless_mixed(posterior, "Raise n_warmup and thin, or check for separate modes.")
    return posterior


def _checked(log_density: Callable[[Floats], Any], vectorized: bool) -> Callable[[Floats], Floats]:
    """Wrap a user's function as one of many points, whose results can be trusted."""

    def evaluate(points: Floats) -> Floats:
        given = points.copy()  # the function may write to it
        values = np.array(log_density(given) if vectorized else [*map(log_density, given)], float)
        if values.size != len(points):
            raise ValueError(
                f"log_density must return one number for each point; got {values.size} for "
                f"{len(points)} (vectorized is {vectorized}). Sum the log-likelihood over the data."
            )
        if not values.max() < np.inf:
            at = np.argmin(values.ravel() < np.inf)
            raise ValueError(
                f"log_density returned {values.flat[at]} at {points[at]}. It must return a finite "
                "number, or -np.inf where the parameters are impossible."
            )
        return values.ravel()

    return evaluate


class _Chains:
    """Chains that move side by side, and share what they learn of the posterior's shape."""

    def __init__(
        self, evaluate: Callable[[Floats], Floats], points: Floats, rng: np.random.Generator
    ) -> None:
        self.evaluate, self.points, self.rng = evaluate, points, rng
        self.density = evaluate(points)
        if np.isinf(self.density).any():
            raise ValueError(
                f"log_density is -inf at the initial point {points[self.density.argmin()]}. "
                "Start from possible values."
            )
        size = points.shape[1]
        self.walk_root = self.jump_root = np.diag(self._find_scales() / 2.4)
        self.centre = self.points.mean(axis=0)
        self.stride, self.n_steps = 2.4 / np.sqrt(size), 2 * size

    def run(self, n_draws: int, tune: bool = False) -> Floats:
        """Return the next draws, in the shape (n_draws, n_chains, n_parameters)."""
        n_chains, size = self.points.shape
        # Jumps do not depend on where a chain is, so all are evaluated in one call.
        shape = (n_draws, 2, n_chains)
        shrink = np.sqrt(self.rng.chisquare(_FREEDOM, (*shape, 1)) / _FREEDOM)
        standard = self.rng.standard_normal((*shape, size)) / shrink
        targets = self.centre + standard @ self.jump_root
        densities = self.evaluate(targets.reshape(-1, size)).reshape(shape)
        excesses = densities - _log_student(standard)
        bars = excesses + self.rng.exponential(size=shape)
        to_standard = linalg.solve_triangular(self.jump_root, np.eye(size))

        draws, n_jumps = np.empty((n_draws, n_chains, size)), 0
        for draw in range(n_draws):
            steps = self.rng.standard_normal((self.n_steps, n_chains, size)) @ self.walk_root
            n_moves = sum(self._step(step).sum() for step in steps * self.stride)
            if tune:
                self.stride *= np.exp((n_moves / steps[..., 0].size - _WALK_ACCEPTED) / 3)
            excess = self.density - _log_student((self.points - self.centre) @ to_standard)
            for jump in ((draw, 0), (draw, 1)):
                accept = bars[jump] > excess
                self._accept(accept, targets[jump], densities[jump])
                np.copyto(excess, excesses[jump], where=accept)
                n_jumps += int(np.count_nonzero(accept))
            draws[draw] = self.points
        if tune:  # a walk alone needs three steps a parameter, and more in a long tail
            self.n_steps = max(1, round(3 * (size + 15) * (1 - n_jumps / bars.size) ** 4))
        return draws

    def reshape(self, draws: Floats) -> None:
        """Fit the walk to the spread within chains, and the jumps to that of all together."""
        self.centre = draws.mean(axis=(0, 1))
        if not abs(draws).max() < _TOO_FAR:
            raise ValueError(
                f"The chains ran off to {abs(draws).max():.0e}, so log_density does not describe a "
                "distribution. Check its sign, and give every parameter a prior."
            )
        self.walk_root = _blend(self.walk_root, draws - draws.mean(axis=0))
        self.jump_root = _blend(self.walk_root, draws - self.centre)

    def _find_scales(self) -> Floats:
        """Move one parameter at a time, to find steps that succeed about half the time."""
        n_chains, size = self.points.shape
        scales = np.maximum(abs(self.points).mean(axis=0), 1) / 10
        for done in range(_SCALING_ROUNDS):
            for at in range(size):
                step = np.zeros((n_chains, size))
                step[:, at] = self.rng.normal(0, scales[at], n_chains)
                rate = 4 * (1 - done / _SCALING_ROUNDS)
                scales[at] *= np.exp(rate * (self._step(step).mean() - 0.4))
        return scales

    def _step(self, step: Floats) -> Any:
        points = self.points + step
        density = self.evaluate(points)
        accept = density + self.rng.exponential(size=len(step)) > self.density
        self._accept(accept, points, density)
        return accept

    def _accept(self, accept: Any, points: Floats, density: Floats) -> None:
        np.copyto(self.points, points, where=accept[:, None])
        np.copyto(self.density, density, where=accept)


def _log_student(standard: Floats) -> Floats:
    return -(_FREEDOM + standard.shape[-1]) / 2 * np.log1p((standard**2).sum(axis=-1) / _FREEDOM)


def _blend(root: Floats, deviations: Floats) -> Floats:
    """Return a triangular root of the covariance, with a little of an old one to keep its rank."""
    size = len(root)
    rows = np.vstack([root * np.sqrt(size), deviations.reshape(-1, size)])
    return np.linalg.qr(rows, mode="r") / np.sqrt(len(rows))
