"""Bayesian regression, and Markov chain Monte Carlo for any log-density."""

from skconcepts.bayes._classifier import MCMCClassifier
from skconcepts.bayes._diagnostics import effective_sample_size, r_hat
from skconcepts.bayes._metropolis import sample_posterior
from skconcepts.bayes._posterior import Posterior
from skconcepts.bayes._regressor import MCMCRegressor

__all__ = [
    "MCMCClassifier",
    "MCMCRegressor",
    "Posterior",
    "effective_sample_size",
    "r_hat",
    "sample_posterior",
]
