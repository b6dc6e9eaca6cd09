"""Draws from a posterior, with their summaries."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skconcepts._core.columns import Floats
from skconcepts._core.validation import check_dense_size, check_number
from skconcepts.bayes._diagnostics import (
    MIN_DRAWS,
    diagnose,
    effective_sample_size,
    read_draws,
    sorted_quantiles,
)

MAX_R_HAT = 1.01
MIN_EFFECTIVE_SIZE = 400


class Posterior:
    """Draws from a posterior distribution, as ``sample_posterior`` and ``posterior_`` give them.

    Parameters
    ----------
    draws : array-like of shape (n_chains, n_draws, n_parameters)
    names : list of str, optional
        One for each parameter: "x0", "x1" and so on by default.

    Attributes
    ----------
    draws : ndarray of shape (n_chains, n_draws, n_parameters)
    names : list of str

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.bayes import Posterior
    >>> draws = np.random.default_rng(0).normal([0, 5], size=(4, 5000, 2))
    >>> posterior = Posterior(draws, ["before", "after"])
    >>> posterior.interval(0.68).round()
    array([[-1.,  1.],
           [ 4.,  6.]])
    >>> print((posterior["after"] > posterior["before"]).mean().round(2))
    1.0
    """

    def __init__(self, draws: Any, names: Any = None) -> None:
        self.draws = read_draws(draws)
        self.names = read_names(names, self.draws.shape[2])

    def __getitem__(self, name: str) -> Floats:
        """Return one parameter's draws, in the shape (n_chains, n_draws)."""
        if (count := self.names.count(name)) != 1:
            raise KeyError(f"{count} parameters are named {name!r}, among {self.names!r:.300}.")
        return self.draws[..., self.names.index(name)]

    def __repr__(self) -> str:
        return "Posterior({} chains x {} draws x {} parameters)".format(*self.draws.shape)

    @property
    def mean(self) -> Floats:
        """Each parameter's posterior mean."""
        return self.draws.mean(axis=(0, 1))

    @property
    def r_hat(self) -> Floats:
        """Each parameter's R-hat, which is at most 1.01 where the chains have mixed."""
        return self._diagnostics[0]

    @property
    def ess(self) -> Floats:
        """Each parameter's effective sample size, for its centre."""
        return self._diagnostics[1]

    @property
    def ess_tail(self) -> Floats:
        """Each parameter's effective sample size, for the ends of its 90% interval."""
        return self._diagnostics[2]

    def interval(self, confidence_level: float = 0.95) -> Floats:
        """Return central credible intervals, in the shape (n_parameters, 2)."""
        return central_interval(self.draws.reshape(-1, len(self.names)).T, confidence_level)

    def to_frame(self) -> pd.DataFrame:
        """Return the draws, with a column for each parameter and an index of chain and draw."""
        index = pd.MultiIndex.from_product(
            map(range, self.draws.shape[:2]), names=["chain", "draw"]
        )
        return pd.DataFrame(self.draws.reshape(len(index), -1), index, self.names, copy=True)

    def summary(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """Tabulate each parameter's mean, deviation, credible interval and diagnostics.

        ``mcse`` is the Monte Carlo standard error of the mean, which more draws would shrink.
        """
        low, high = self.interval(confidence_level).T
        deviation = self.draws.std(axis=(0, 1), ddof=1)
        error = deviation / np.sqrt(effective_sample_size(self.draws, kind="mean"))
        columns = {"mean": self.mean, "sd": deviation, "low": low, "high": high, "mcse": error}
        columns |= {"ess": self.ess, "ess_tail": self.ess_tail, "r_hat": self.r_hat}
        return pd.DataFrame(columns, self.names)

    @cached_property
    def _diagnostics(self) -> Floats:
        return diagnose(self.draws)


def read_names(names: Any, n_parameters: int) -> list[str]:
    """Return a name for each parameter."""
    if names is None:
        return [f"x{position}" for position in range(n_parameters)]
    if np.ndim(names) != 1 or len(names) != n_parameters:
        raise ValueError(f"names must list {n_parameters}, one a parameter; got {names!r:.200}.")
    return [str(name) for name in names]


def central_interval(draws: Floats, confidence_level: float) -> Floats:
    """Replace the last axis by the two quantiles that hold this share between them."""
    check_number("confidence_level", confidence_level, above=0, below=1)
    return sorted_quantiles(
        np.sort(draws), [(1 - confidence_level) / 2, (1 + confidence_level) / 2]
    )


def check_chains(n_chains: Any, n_draws: Any, n_parameters: int) -> None:
    """Require enough draws for the diagnostics, and few enough to hold."""
    check_number("n_chains", n_chains, at_least=1, integer=True)
    check_number("n_draws", n_draws, at_least=MIN_DRAWS, integer=True)
    check_dense_size(int(n_chains) * int(n_draws), n_parameters, "Lower n_draws or n_chains.")


def warn_unless_mixed(posterior: Posterior, way_out: str) -> None:
    """Warn of the worst parameter, if its draws cannot be trusted."""
    # A chain that never moved has no diagnostics, and is the worst of all.
    r_hats = np.nan_to_num(posterior.r_hat, nan=np.inf, posinf=np.inf)
    sizes = np.nan_to_num(np.minimum(posterior.ess, posterior.ess_tail))
    if r_hats.max() > MAX_R_HAT:
        name = posterior.names[r_hats.argmax()]
        fault = f"have not mixed: R-hat of {name!r} is {r_hats.max():.3f}, above {MAX_R_HAT}"
    elif sizes.min() < MIN_EFFECTIVE_SIZE:
        name = posterior.names[sizes.argmin()]
        fault = (
            f"are too short: the effective sample size of {name!r} is {sizes.min():.0f}, below "
            f"{MIN_EFFECTIVE_SIZE}"
        )
    else:
        return
    warnings.warn(f"The chains {fault}. {way_out}", ConvergenceWarning, stacklevel=3)
