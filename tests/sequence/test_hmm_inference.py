import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from skconcepts.sequence import HiddenMarkovModel

H = HiddenMarkovModel.from_parameters(
    [0.5, 0.5], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]
)


def distributions(rng, shape, zeros):
    shares = rng.uniform(0.1, 1, shape) * (rng.random(shape) >= zeros)
    shares[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] += 0.1
    return shares / shares.sum(axis=1, keepdims=True)


def check_against_all_paths(model, row, likelihoods):
    n_states, steps = len(model.start_), np.arange(len(row))
    paths = np.array(list(itertools.product(range(n_states), repeat=len(row))))
    shares = model.start_[paths[:, 0]] * likelihoods[steps, paths].prod(axis=1)
    shares *= model.transitions_[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    X = [row[:0], row, row[-1:]]
    assert np.exp(model.score_samples(X)[:2]) == pytest.approx([1, shares.sum()], 1e-9, 0)
    if not shares.any():
        for method in (model.decode, model.state_probabilities, model.predict):
            with pytest.raises(ValueError, match="Row 1 of X is impossible"):
                method(X)
        return
    best = np.ravel_multi_index(model.decode(X[:2])[1], [n_states] * len(row))
    assert shares[best] == pytest.approx(shares.max(), 1e-9, 0)
    posteriors = np.array([np.bincount(column, shares) for column in paths.T]) / shares.sum()
    np.testing.assert_allclose(model.state_probabilities([row, row])[1], posteriors, atol=1e-12)
    P = model.transitions_
    expected = [[model.start_, model.start_ @ P], [posteriors[-1] @ P, posteriors[-1] @ P @ P]]
    np.testing.assert_allclose(model.forecast_states(X[:2], 2), expected, atol=1e-12)


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 3, 5, 9]),
    st.sampled_from([0, 0.5]),
    st.sampled_from([0, 0.5]),
    st.lists(st.sampled_from([0, 1, 2, None]), max_size=3),
)
def test_categorical_equals_enumeration(seed, n_states, no_move, no_symbol, row):
    rng, row = np.random.default_rng(seed), [*row, seed % 3]
    start, *moves = distributions(rng, (n_states + 1, n_states), no_move)
    emissions = distributions(rng, (n_states, 3), no_symbol)
    likelihoods = np.array([np.ones(n_states) if s is None else emissions[:, s] for s in row])
    check_against_all_paths(
        HiddenMarkovModel.from_parameters(start, moves, emissions), row, likelihoods
    )


@given(st.integers(0, 10**6), st.sampled_from([2, 5]), st.sampled_from([0, 0.5]), st.booleans())
def test_gaussian_with_missing_features_equals_enumeration(seed, n_states, no_move, full):
    rng = np.random.default_rng(seed)
    start, *moves = distributions(rng, (n_states + 1, n_states), no_move)
    means, roots = rng.normal(size=(n_states, 3)), rng.normal(size=(n_states, 3, 3))
    spreads = (roots @ roots.swapaxes(1, 2) + np.eye(3)) * (1 if full else np.eye(3))
    row = np.where(rng.random((4, 3)) < 0.4, np.nan, rng.normal(size=(4, 3)))
    row[-1, 0] = 0.5

    def density(step, mean, spread):
        seen = ~np.isnan(step)
        return (
            stats.multivariate_normal.pdf(step[seen], mean[seen], spread[seen][:, seen])
            if seen.any()
            else 1
        )

    likelihoods = np.array(
        [[density(x, *state) for state in zip(means, spreads, strict=True)] for x in row]
    )
    covariances = spreads if full else spreads.diagonal(axis1=1, axis2=2)
    model = HiddenMarkovModel.from_parameters(start, moves, means=means, covariances=covariances)
    check_against_all_paths(model, row, likelihoods)


def test_worked_values():
    likelihoods = np.exp(H.score_samples([[0, 1], [], [0, None, 1], [1, 0]]))
    assert likelihoods[:3] == pytest.approx([0.1915, 1, 0.21145])
    assert likelihoods[0] * likelihoods[3] == pytest.approx(0.04337475)
    assert H.score([[0, 1], [0, None, 1]]) == pytest.approx(np.log(0.1915 * 0.21145) / 4)
    assert H.predict_proba([[0]])[0, 1] == pytest.approx(0.1915 / 0.55)
    assert H.aic([[0, 1]]) == pytest.approx(-2 * np.log(0.1915) + 2 * 5)
    assert H.bic([[0, 1]]) == pytest.approx(-2 * np.log(0.1915) + np.log(2) * 5)


def test_a_symbol_outside_given_parameters_is_impossible():
    assert H.score_samples([[0, 7]]) == -np.inf
    with pytest.raises(ValueError, match="impossible"):
        H.decode([[0, 7]])


@pytest.mark.parametrize("transitions", [np.full((2, 2), 0.5), np.eye(2)])
def test_a_million_steps_do_not_underflow(transitions):
    # Without moves, the second state falls far behind and then catches up.
    model = HiddenMarkovModel.from_parameters([0.5, 0.5], transitions, [[0.9, 0.1], [0.1, 0.9]])
    row, mixing = np.repeat([0, 1], 500_000), transitions[0, 1] > 0
    assert model.score([row]) == pytest.approx(np.log(0.5 if mixing else 0.3))
    expected = [0.9, 0.1] if mixing else [0.5, 0.5]
    assert model.state_probabilities([row])[0][1234] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("start", [[0.5, 0.5], [1, 0]])
def test_an_outlier_has_its_exact_density(start):
    model = HiddenMarkovModel.from_parameters(
        start, [[0.5, 0.5]] * 2, means=[0, 10], covariances=[1, 1]
    )
    expected = np.log(0.5) + stats.norm.logpdf(1e6, 10) if start[1] else stats.norm.logpdf(1e6)
    assert model.score_samples([[1e6]]) == pytest.approx(expected, 1e-12)
    assert model.decode([[1e6, 0]])[0].tolist() == [start[1] > 0, 0]


def test_samples_follow_the_model():
    symbols, states = H.sample(2, 50_000, random_state=0)
    assert (symbols == [0, 1]).all(axis=1).mean() == pytest.approx(0.1915, abs=0.005)
    assert symbols[states == 1].mean() == pytest.approx(0.8, abs=0.005)
    spreads = [np.eye(2), [[2, 1], [1, 1]]]
    model = HiddenMarkovModel.from_parameters(
        H.start_, H.transitions_, means=[[0, 0], [3, 4]], covariances=spreads, states=["off", "on"]
    )
    values, states = model.sample(50_000, random_state=0)
    np.testing.assert_allclose(values[states == "on"].mean(axis=0), [3, 4], atol=0.03)
    np.testing.assert_allclose(np.cov(values[states == "on"].T), spreads[1], atol=0.05)
    assert model.predict([[]]).tolist() == [[1.5, 2]]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "either emissions"),
        ({"emissions": [[1, 0]]}, "emissions must have shape"),
        ({"means": [0, 1], "covariances": [1, 0]}, "state 1"),
        ({"means": [0, 1], "covariances": np.ones((2, 2))}, "covariances must have a shape"),
        ({"means": np.eye(2), "covariances": [[[1, 1], [0, 1]]] * 2}, "symmetric"),
    ],
)
def test_bad_parameters_are_explained(parameters, message):
    with pytest.raises(ValueError, match=message):
        HiddenMarkovModel.from_parameters([1, 0], np.eye(2), **parameters)
