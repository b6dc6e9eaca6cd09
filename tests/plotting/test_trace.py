import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from skconcepts.bayes import MCMCRegressor, Posterior
from skconcepts.plotting import TraceDisplay


def test_each_chain_is_drawn_under_its_literal_name():
    X = pd.DataFrame({r"$\bad$": [1.0, 2, 3, 4]})
    pipeline = make_pipeline(MCMCRegressor(random_state=0)).fit(X, [2, 4.5, 6, 7])
    display = TraceDisplay.from_estimator(pipeline, parameters=r"$\bad$")
    display.figure_.canvas.draw()
    drawn = [line.get_ydata() for line in display.ax_[0, 0].lines]
    np.testing.assert_array_equal(drawn, pipeline[-1].coef_draws_[..., 0])


def test_of_many_parameters_the_worst_are_shown():
    draws = np.random.default_rng(0).normal(size=(2, 100, 30))
    draws[0, :, 17] += 3
    display = TraceDisplay.from_posterior(Posterior(draws))
    assert display.ax_.shape == (8, 2)
    assert "x17" in display.posterior.names
    with pytest.raises(ValueError, match=r"shape \(8, 2\)"):
        display.plot(display.ax_[0, 0])


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="MCMCRegressor"):
        TraceDisplay.from_estimator(Ridge())
    with pytest.raises(NotFittedError):
        TraceDisplay.from_estimator(MCMCRegressor())
