import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
import pytest

from skconcepts.reinforcement import (
    OnlineQLearningAgent,
    QLearningAgent,
    collect_episodes,
    episodes_from_transitions,
)


def test_each_logged_step_is_one_that_the_environment_allows():
    X, y = collect_episodes("Taxi-v4", 3, max_steps=30, random_state=0)
    taxi = gym.make("Taxi-v4").unwrapped
    for row in y.dropna().itertuples():
        state = X[row.Index, 0]
        assert taxi.P[state][row.action] == [(1, X[row.Index + 1, 0], row.reward, False)]
        assert taxi.action_mask(state)[row.action]
    assert y["step"].tolist() == [*range(31)] * 3
    assert y.index[y["action"].isna()].tolist() == [30, 61, 92]


def test_a_seed_repeats_the_log_and_episodes_differ():
    (X, y), (again, y_again) = (collect_episodes("Blackjack-v1", 50, random_state=3) for _ in "12")
    assert (again == X).all()
    assert y.equals(y_again)
    assert len(np.unique(X[y["step"] == 0], axis=0)) > 20


def test_a_policy_is_followed_but_for_epsilon():
    agent = OnlineQLearningAgent("CliffWalking-v1", n_episodes=1_000, random_state=0).fit()
    assert collect_episodes("CliffWalking-v1", 2, policy=agent)[1]["reward"].sum() == -26
    _, y = collect_episodes(
        "CliffWalking-v1", 1, policy=lambda state: 0, epsilon=0.4, max_steps=2_000, random_state=0
    )
    assert (y["action"] != 0).mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, lambda t: t.to_dict("list")])
def test_transitions_become_the_log_that_they_came_from(container):
    X, y = collect_episodes("CartPole-v1", 20, max_steps=15, random_state=0)
    names, next_names = list("abcd"), list("ABCD")
    table = y.join(pd.DataFrame(X, columns=names))
    table[next_names] = table.groupby("episode")[names].shift(-1)
    table = container(table.dropna(subset="action"))
    states, log = episodes_from_transitions(table, state=names, next_state=next_names)
    np.testing.assert_array_equal(states, X)
    pd.testing.assert_frame_equal(log.astype({"action": "Int64"}), y)


@pytest.mark.parametrize("cell", [tuple, np.array])
def test_a_replay_buffer_in_any_order_gives_the_same_values(cell):
    buffer = [(cell([0, s]), "go", s, cell([0, s + 1]), s == 2) for s in range(3)]
    for rows in (buffer, buffer[::-1]):
        agent = QLearningAgent(gamma=0.5).fit(*episodes_from_transitions(rows))
        assert agent.state_values_.tolist() == [1, 2, 2]
        assert agent.feature_names_in_.tolist() == ["state_0", "state_1"]


def test_missing_columns_are_named():
    with pytest.raises(ValueError, match=r"lacks \['next_state', 'terminated'\]"):
        episodes_from_transitions({"state": [0], "action": [0], "reward": [0], "done": [True]})
