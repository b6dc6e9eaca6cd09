import numpy as np
import pandas as pd
import pytest
import quantecon
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from skconcepts.sequence import MarkovChain


@st.composite
def matrices(draw):
    rng, size = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, 8))
    P = rng.uniform(0.3, 1, (size, size)) * (rng.random((size, size)) < 0.12)
    P[np.arange(size), rng.integers(size, size=size)] += 0.5
    return P / P.sum(axis=1, keepdims=True)


def ruin(size, up):
    """A walk between two absorbing ends."""
    P = sparse.diags_array([1 - up, up], offsets=[-1, 1], shape=(size, size)).tolil()
    P[0, 1] = P[-1, -2] = 0
    P[0, 0] = P[-1, -1] = 1
    return MarkovChain.from_matrix(P)


def queue(size, up):
    P = sparse.diags_array([1 - up, up], offsets=[-1, 1], shape=(size, size)).tolil()
    P[0, 0], P[-1, -1] = 1 - up, up
    return MarkovChain.from_matrix(P)


def test_a_rare_overflow_keeps_its_digits():
    climbs = (4.0 ** np.arange(1, 100) - 1) / 3 / 0.2  # from each length to the next
    np.testing.assert_allclose(queue(100, 0.2).hitting_times(99)[:-1], climbs[::-1].cumsum()[::-1])


@given(matrices())
def test_structure_equals_quantecons(P):
    ours, peer = MarkovChain.from_matrix(P), quantecon.MarkovChain(P)
    assert list(map(list, ours.communicating_classes())) == sorted(
        map(list, peer.communication_classes)
    )
    assert list(map(list, ours.recurrent_classes())) == sorted(map(list, peer.recurrent_classes))
    assert ours.period() == peer.period
    laws = sorted(peer.stationary_distributions, key=lambda law: law.nonzero()[0][0])
    np.testing.assert_allclose(ours.stationary_distributions(), laws, atol=1e-12)


@given(matrices())
def test_absorption_and_hitting_equal_long_runs(P):
    chain, limit = MarkovChain.from_matrix(P), np.linalg.matrix_power(P, 2**16)
    expected = np.column_stack(
        [limit[:, states].sum(axis=1) for states in chain.recurrent_classes()]
    )
    np.testing.assert_allclose(chain.absorption_probabilities(), expected, atol=1e-8)
    waiting = P.copy()
    waiting[0] = waiting[:, 0] = 0
    times, power = (np.arange(len(P)) > 0) * 1.0, waiting
    for _ in range(20):
        times, power = times + power @ times, power @ power
    times[power.sum(axis=1) > 1e-9] = np.inf
    np.testing.assert_allclose(chain.hitting_times(0), times, 1e-7)


def test_small_cases():
    np.testing.assert_array_equal(
        MarkovChain.from_matrix(np.eye(2)).stationary_distributions(), np.eye(2)
    )
    flip = MarkovChain.from_matrix([[0, 1], [1, 0]])
    assert (flip.stationary_distributions().tolist(), flip.period()) == ([[0.5, 0.5]], 2)
    stiff = MarkovChain.from_matrix([[1 - 1e-17, 1e-17], [2e-17, 1 - 2e-17]])
    np.testing.assert_allclose(stiff.stationary_distributions(), [[2 / 3, 1 / 3]])
    np.testing.assert_allclose(stiff.hitting_times(1), [1e17, 0])


@pytest.mark.parametrize("size", [11, 20_001])
def test_gamblers_ruin(size):
    chain, wealth = ruin(size, 0.5), np.arange(size)
    np.testing.assert_allclose(chain.absorption_probabilities()[:, 1], wealth / (size - 1), 1e-6)
    np.testing.assert_allclose(chain.hitting_times([0, size - 1]), wealth * wealth[::-1], 1e-6)
    assert np.isinf(chain.hitting_times(0)[1:]).all()
    assert chain.absorption_probabilities([4, 1])[2] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("size", [1_000, 5_000])
@pytest.mark.parametrize("up", [0.2, 0.8])
def test_a_queue_with_a_drift(size, up):
    law = queue(size, up).stationary_distributions()[0]
    np.testing.assert_allclose(
        law[:: 1 if up < 0.5 else -1], 0.75 * 0.25 ** np.arange(size), atol=1e-12
    )


@pytest.mark.parametrize("n_states", [6, 1_800])
def test_a_smoothed_chain_is_analysed_as_its_matrix(n_states):
    steps = np.random.default_rng(0).geometric(0.4, size=(n_states // 3, 30))
    chain = MarkovChain().fit((steps.cumsum() * 7 % n_states).reshape(steps.shape))
    P, (law,), times = (
        chain.transition_matrix(),
        chain.stationary_distributions(),
        chain.hitting_times(0),
    )
    np.testing.assert_allclose(law @ P, law, 1e-8)
    np.testing.assert_allclose(times[1:], 1 + P[1:] @ times, 1e-8)


def test_smoothing_does_not_hide_a_funnels_ends():
    visits = [
        ["home", "cart", "buy"],
        ["home", "leave"],
        ["home", "cart", "leave"],
        ["home", "leave"],
    ]
    chain = MarkovChain().fit(visits)
    assert list(map(list, chain.recurrent_classes())) == [["buy"], ["leave"]]
    assert chain.absorption_probabilities()[list(chain.states_).index("home")].tolist() == [
        0.25,
        0.75,
    ]


def test_a_frame_names_the_states_and_is_matched_by_label():
    P = pd.DataFrame([[0.5, 0.5], [0.9, 0.1]], index=["dry", "wet"], columns=["wet", "dry"])
    chain = MarkovChain.from_matrix(P, start=[1, 0])
    assert chain.states_.tolist() == ["wet", "dry"]
    assert np.exp(chain.score_samples([["wet", "dry", "dry"]])) == pytest.approx(0.05)
    assert chain.hitting_times("dry") == pytest.approx([10, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain.from_matrix([[0.5, 0.4], [0, 1]]), "Row 0 of P must sum to 1"),
        (lambda: MarkovChain.from_matrix([[1.5, -0.5], [0, 1]]), "probabilities"),
        (lambda: MarkovChain.from_matrix([[0.5, 0.5]]), "square"),
        (lambda: MarkovChain.from_matrix([[np.nan]]), "NaN"),
        (lambda: MarkovChain.from_matrix(np.eye(2), states=["a", "a"]), "2 distinct"),
        (lambda: MarkovChain.from_matrix(np.eye(2)).hitting_times(5), "targets"),
        (lambda: MarkovChain.from_matrix(np.eye(2)).sample(3, after=[5]), "after"),
        (lambda: MarkovChain.from_matrix(np.eye(2)).predict([[0], [5]]), "Row 1"),
        (lambda: queue(2_000, 0.2).hitting_times(1_999), "accurately"),
        (lambda: MarkovChain(order=2).fit(["abc"]).stationary_distributions(), "order=1"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_large_tangled_chain_is_solved_by_iteration():
    X = np.random.default_rng(0).integers(20_000, size=(1, 200_000))
    chain = MarkovChain(smoothing=0).fit(np.c_[X, X[:, :1]])
    # Along a closed walk, the long-run shares are the frequencies.
    np.testing.assert_allclose(
        chain.stationary_distributions()[0], np.unique(X, return_counts=True)[1] / X.size, 1e-6
    )
    times, moves = chain.hitting_times(X[0, 0]), chain.transition_table()
    moves = moves[moves["context"] == X[0, 0]]
    back = 1 + moves["probability"] @ times[chain.states_.searchsorted(moves["state"])]
    assert back == pytest.approx(X.size / (X[0, 0] == X).sum())  # Kac's mean return time
