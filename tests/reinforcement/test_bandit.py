import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, sparse, stats
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.linear_model import Ridge

from skconcepts.reinforcement import BanditAgent
from tests.reinforcement.worlds import bandit_log

X, Y, MEANS = bandit_log()


def play_testbed(n_runs=150, unit=1.0, **parameters):
    """Sutton and Barto's ten-armed testbed: the late mean reward, and share of best actions."""
    rng, results = np.random.default_rng(0), []
    for run in range(n_runs):
        means = rng.normal(size=10)
        rewards = (rng.normal(means, size=(1_000, 10)) * unit).tolist()
        agent, chosen = BanditAgent(actions=range(10), random_state=run, **parameters), []
        for paid in rewards:
            chosen.append(agent.act())
            agent.update(chosen[-1], paid[chosen[-1]])
        late = means[chosen[800:]]
        results.append((late.mean(), (late == means.max()).mean()))
    return np.mean(results, axis=0)


def test_the_ten_armed_testbed_gives_the_books_figures():
    greedy = play_testbed(strategy="greedy", initial_value=0)
    explorer = play_testbed(strategy="epsilon_greedy", epsilon=0.1, initial_value=0)
    ucb = play_testbed(strategy="ucb", scale=2**0.5)  # the book's c = 2
    np.testing.assert_allclose(greedy, [1.0, 0.35], atol=0.12)
    np.testing.assert_allclose(explorer, [1.37, 0.8], atol=0.1)
    assert ucb[0] > explorer[0] + 0.05
    assert play_testbed()[0] > explorer[0] + 0.1


@pytest.mark.parametrize("strategy", ["ucb", "thompson"])
def test_exploration_ignores_the_unit_of_reward(strategy):
    results = [play_testbed(3, unit, strategy=strategy) for unit in (2.0**-20, 2.0**20)]
    np.testing.assert_allclose(*results)


@given(st.integers(1, 6), st.integers(0, 1000), st.sampled_from([0.01, 1, 50]))
def test_regressions_equal_scikit_learns_ridge(n_features, seed, alpha):
    X, y, _ = bandit_log(80, n_features, 2, seed)
    X, weights = X + 1e4, np.random.default_rng(seed).uniform(0, 3, 80)
    agent = BanditAgent(contextual=True, alpha=alpha).fit(X, y, sample_weight=weights)
    for arm in range(2):
        rows = (y["action"] == arm).to_numpy()
        ridge = Ridge(alpha).fit(X[rows], y["reward"][rows], weights[rows])
        np.testing.assert_allclose(agent.action_values(X)[:, arm], ridge.predict(X), atol=1e-6)


def test_lin_ucb_follows_its_formula():
    X, y, _ = bandit_log(40)
    new = np.random.default_rng(1).normal(size=(300, 3)) * 3
    design, queries, bounds = np.c_[np.ones(40), X], np.c_[np.ones(300), new], []
    for arm in range(4):
        rows = design[y["action"] == arm]
        inverse = np.linalg.inv(rows.T @ rows + np.diag([0, 2, 2, 2]))
        mean = queries @ inverse @ rows.T @ y["reward"][y["action"] == arm]
        bounds.append(
            mean + 3 * np.sqrt(2 * np.log(40) * (queries @ inverse * queries).sum(axis=1))
        )
    agent = BanditAgent(strategy="ucb", contextual=True, scale=3, alpha=2).fit(X, y)
    np.testing.assert_array_equal(agent.act(new), np.argmax(bounds, axis=0))
    assert (agent.act(new) != agent.predict(new)).any()


@pytest.mark.parametrize(
    ("scale", "laws"),
    [
        ("auto", [stats.beta(3, 2), stats.beta(1, 2)]),
        (1, [stats.norm(2 / 3, 3**-0.5), stats.norm(0, 1)]),
    ],
)
def test_thompson_picks_an_action_with_its_chance_of_being_best(scale, laws):
    y = {"action": list("aaab"), "reward": [1, 1, 0, 0]}
    agent = BanditAgent(scale=scale, random_state=0).fit(None, y)
    chance = integrate.quad(lambda x: laws[0].pdf(x) * laws[1].cdf(x), -6, 6, points=[0, 1])[0]
    assert (agent.act(np.zeros((100_000, 1))) == "a").mean() == pytest.approx(chance, abs=0.005)
    assert agent.action_probabilities()[0, 0] == pytest.approx(chance, abs=0.015)


def test_epsilon_greedy_shares_ties_and_follows_a_changed_epsilon():
    y = {"action": range(4), "reward": [1, 1, 0, 0]}
    agent = BanditAgent(strategy="epsilon_greedy", random_state=0).fit(None, y)
    for epsilon, expected in [(0.2, [0.45, 0.45, 0.05, 0.05]), (1, [0.25] * 4)]:
        np.testing.assert_allclose(
            agent.set_params(epsilon=epsilon).action_probabilities()[0], expected
        )
        shares = np.bincount(agent.act(np.zeros((50_000, 1)))) / 50_000
        np.testing.assert_allclose(shares, expected, atol=0.01)


@pytest.mark.parametrize("strategy", ["greedy", "ucb", "thompson"])
def test_untried_actions_are_explored_first_and_never_predicted(strategy):
    agent = BanditAgent(strategy=strategy, actions=["a", "b"]).update("b", -5)
    assert (agent.act(), agent.predict()) == ("a", "b")


@pytest.mark.parametrize("contextual", [False, True])
def test_updates_and_partial_fits_equal_one_fit(contextual):
    whole, by_row, by_batch = (BanditAgent(contextual=contextual, random_state=0) for _ in "123")
    whole.fit(X, Y)
    for context, action, reward in zip(X, Y["action"], Y["reward"], strict=True):
        by_row.update(action, reward, context)
    for rows in np.split(np.arange(len(X)), [1, 3, 100]):
        by_batch.partial_fit(X[rows], Y.iloc[rows])
    expected = whole.act(X)
    for agent in (by_row, by_batch):
        np.testing.assert_allclose(agent.action_values(X), whole.action_values(X))
        np.testing.assert_array_equal(agent.act(X), expected)
    np.testing.assert_allclose(whole.means_, Y.groupby("action")["reward"].mean())


def test_a_live_contextual_agent_learns_and_survives_pickling():
    agent, regrets = BanditAgent(contextual=True, actions=range(4), random_state=0), []
    noise = np.random.default_rng(0).normal(size=len(X))
    for context, means, error in zip(X.tolist(), MEANS, noise, strict=True):
        action = agent.act(context)
        agent.update(action, means[action] + error, context)
        regrets.append(means.max() - means[action])
    assert np.mean(regrets[300:]) < 0.05 * (MEANS.max(axis=1) - MEANS.mean(axis=1)).mean()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(agent)).act(X), agent.act(X))


@pytest.mark.parametrize("contextual", [False, True])
@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist]
)
def test_any_container_gives_the_same_values(container, contextual):
    expected = BanditAgent(contextual=contextual).fit(X, Y).action_values(X)
    agent = BanditAgent(contextual=contextual).fit(container(X), pl.from_pandas(Y))
    np.testing.assert_allclose(agent.action_values(container(X)), expected)


@pytest.mark.parametrize("strategy", ["greedy", "epsilon_greedy", "thompson"])
def test_score_corrects_for_a_biased_logging_policy(strategy):
    agent = BanditAgent(strategy=strategy, contextual=True, random_state=0).fit(X[:40], Y[:40])
    new, _, means = bandit_log(30_000, seed=1)
    rng, rows = np.random.default_rng(0), np.arange(30_000)
    worst = means.argmin(axis=1)
    actions = np.where(rng.random(30_000) < 0.6, worst, rng.integers(4, size=30_000))
    propensities = 0.1 + 0.6 * (actions == worst)
    y = {"action": actions, "reward": means[rows, actions], "propensity": propensities}
    assert agent.score(new, y) == pytest.approx(means[rows, agent.act(new)].mean(), abs=0.04)


def test_a_score_that_cannot_be_known_is_not_made_up():
    agent = BanditAgent(strategy="greedy").fit(None, {"action": [0, 1], "reward": [1, 0]})
    with pytest.raises(ValueError, match="propensity"):
        agent.score(None, {"action": [0, 1], "reward": [1, 1]})
    with pytest.raises(ValueError, match="above 0"):
        agent.score(None, {"action": [0], "reward": [1], "propensity": [0]})
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(
            agent.score(None, {"action": [1, 7], "reward": [1, 1], "propensity": [1, 1]})
        )


def test_bad_rounds_are_refused_and_lose_nothing():
    with pytest.raises(NotFittedError, match="list the actions"):
        BanditAgent().act()
    agent = BanditAgent(contextual=True).fit(X, Y)
    before = agent.action_values(X)
    for action, reward, context, message in [
        (0, np.nan, X[0], "NaN"),
        (0, 1, [np.inf, 0, 0], "infinity"),
        (0, 1, [0, 0], "2 features"),
        (0, 1, None, "needs a context"),
        (0, 1, X[:2], "context"),
        ("0", 1, X[0], "now holds text"),
        (None, 1, X[0], "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.update(action, reward, context)
    np.testing.assert_array_equal(agent.action_values(X), before)
