"""The trace plot of Markov chains."""

from typing import Any, Self

import numpy as np

from skconcepts._core.extras import import_extra
from skconcepts._core.wrapping import final_step
from skconcepts.bayes import Posterior
from skconcepts.plotting._axes import literal

MAX_PARAMETERS = 40
_SHOWN_BY_DEFAULT = 8


class TraceDisplay:
    """A row for each parameter: each chain's draws in order, beside their histograms.

    Chains that have mixed overlap, and look like noise. Unless ``parameters`` names some, all are
    shown, or of more than 8 those with the highest R-hat.

    Attributes
    ----------
    posterior : Posterior
        The draws of the parameters shown.
    ax_ : ndarray of matplotlib axes, of shape (n_parameters, 2)
    figure_ : matplotlib figure
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.bayes import MCMCRegressor
    >>> from skconcepts.plotting import TraceDisplay
    >>> model = MCMCRegressor(random_state=0).fit([[1], [2], [3], [4]], [2.2, 3.7, 6.4, 7.9])
    >>> TraceDisplay.from_estimator(model).posterior.names
    ['intercept', 'x0', 'noise']
    """

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    @classmethod
    def from_estimator(cls, estimator: Any, *, parameters: Any = None, ax: Any = None) -> Self:
        """Plot a fitted ``MCMCRegressor`` or ``MCMCClassifier``, or a Pipeline that ends in one."""
        estimator = final_step(estimator)[1]
        if not hasattr(type(estimator), "posterior_"):
            raise TypeError(
                f"estimator must be an MCMCRegressor or MCMCClassifier; got {estimator!r}. For the "
                "result of sample_posterior, use from_posterior."
            )
        return cls.from_posterior(estimator.posterior_, parameters=parameters, ax=ax)

    @classmethod
    def from_posterior(
        cls, posterior: Posterior, *, parameters: Any = None, ax: Any = None
    ) -> Self:
        """Plot the result of ``sample_posterior``."""
        if parameters is None:
            # NaN, for a chain that never moved, sorts last.
            worst = np.sort(posterior.r_hat.argsort()[-_SHOWN_BY_DEFAULT:])
            names, draws = [posterior.names[at] for at in worst], posterior.draws[..., worst]
        else:
            names = [parameters] if isinstance(parameters, str) else list(parameters)
            if not 0 < len(names) <= MAX_PARAMETERS:
                raise ValueError(f"parameters must name 1 to {MAX_PARAMETERS}; got {len(names)}.")
            draws = np.dstack([posterior[name] for name in names])
        return cls(Posterior(draws, names)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, which holds two axes for each parameter, or on a new figure."""
        posterior, n_rows = self.posterior, len(self.posterior.names)
        if ax is None:
            _, ax = import_extra("matplotlib.pyplot", "plot").subplots(
                n_rows,
                2,
                sharey="row",
                width_ratios=[4, 1],
                figsize=(9, 0.5 + 1.4 * n_rows),
                layout="constrained",
            )
        if np.size(ax) != 2 * n_rows:
            raise ValueError(f"ax must hold axes in the shape ({n_rows}, 2); got {np.size(ax)}.")
        self.ax_ = np.reshape(ax, (n_rows, 2))
        self.figure_ = self.ax_[0, 0].figure
        for at, (trace, histogram) in enumerate(self.ax_):
            chains = posterior.draws[..., at]
            trace.plot(chains.T, linewidth=0.5, alpha=0.7)
            trace.set_title(literal(posterior.names[at]), loc="left", size="medium")
            figures = f"R-hat {posterior.r_hat[at]:.3f}, {posterior.ess[at]:,.0f} effective draws"
            trace.set_title(figures, loc="right", size="small")
            trace.margins(x=0)
            edges = np.histogram_bin_edges(chains, 40)
            for chain in chains:
                histogram.hist(chain, edges, histtype="step", orientation="horizontal")
            histogram.set_xticks([])
        self.ax_[-1, 0].set_xlabel("Draw")
        return self
