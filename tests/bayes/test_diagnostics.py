import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.bayes import Posterior, effective_sample_size, r_hat


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def plain_r_hat(draws):
    half = draws.shape[1] // 2
    split = np.vstack([draws[:, :half], draws[:, -half:]])

    def classic(values):
        ranks = stats.rankdata(values).reshape(values.shape)
        scores = stats.norm.ppf((ranks - 3 / 8) / (values.size + 1 / 4))
        within, between = scores.var(axis=1, ddof=1).mean(), scores.mean(axis=1).var(ddof=1)
        return np.sqrt(((half - 1) / half * within + between) / within)

    return max(classic(split), classic(abs(split - np.median(split))))


@given(st.integers(1, 4), st.integers(20, 60), st.integers(0, 1000))
def test_r_hat_follows_its_definition_with_ties(n_chains, n_draws, seed):
    draws = (4 * normal(n_chains, n_draws, 3, seed=seed)).round()
    np.testing.assert_allclose(r_hat(draws), [plain_r_hat(draws[..., at]) for at in range(3)])


def test_r_hat_notices_a_shift_a_scale_and_a_drift():
    draws = normal(4, 1000)
    assert r_hat(draws) < 1.01
    assert r_hat(draws + np.c_[[0, 0, 0, 0.5]]) > 1.02
    assert r_hat(draws * np.c_[[1, 1, 1, 3]]) > 1.05
    assert r_hat(draws + np.linspace(0, 1, 1000)) > 1.02


@pytest.mark.parametrize("kind", ["bulk", "mean"])
@pytest.mark.parametrize("correlation", [-0.3, 0, 0.5, 0.9])
def test_sample_size_of_an_autoregression(kind, correlation):
    draws = signal.lfilter([1], [1, -correlation], normal(4, 20_000, 8), axis=1)
    expected = 80_000 * (1 - correlation) / (1 + correlation)
    assert effective_sample_size(draws, kind=kind).mean() == pytest.approx(expected, rel=0.05)


def test_chains_of_different_scale_have_few_effective_draws_in_the_tail():
    draws = normal(4, 1000) * np.c_[[1, 1, 1, 4]]
    assert effective_sample_size(draws, kind="tail") < 100 < 3000 < effective_sample_size(draws)


@pytest.mark.parametrize("measure", [r_hat, effective_sample_size])
def test_a_constant_is_undefined_and_a_bare_chain_is_refused(measure):
    with pytest.warns(UndefinedMetricWarning, match="Parameter 1 never varies"):
        result = measure(normal(2, 50, 2) * [1, 0] + 0.1)
    assert np.isnan(result).tolist() == [False, True]
    with pytest.raises(ValueError, match=r"draws\[None\]"):
        measure(normal(50))


def test_posterior_summarises_by_name():
    draws = normal(4, 500, 2)
    posterior = Posterior(draws, ["a", "b"])
    summary = posterior.summary(0.8)
    np.testing.assert_allclose(summary[["low", "high"]].T, np.quantile(draws, [0.1, 0.9], (0, 1)))
    np.testing.assert_allclose(summary["mcse"], 2000**-0.5, rtol=0.15)
    np.testing.assert_array_equal(summary["r_hat"], r_hat(draws))
    assert posterior.to_frame().loc[(2, 7), "b"] == posterior["b"][2, 7] == draws[2, 7, 1]
    with pytest.raises(KeyError, match="'c'"):
        posterior["c"]
    with pytest.raises(ValueError, match="confidence_level"):
        posterior.interval(90)
