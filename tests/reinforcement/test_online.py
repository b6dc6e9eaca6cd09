import os
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import clone

from skconcepts.reinforcement import OnlineQLearningAgent
from tests.reinforcement.worlds import (
    dense,
    optimal_q,
    optimal_value,
    q_of_policy,
    random_mdp,
    value_of,
)

SEEDS = np.arange(2_000).reshape(-1, 1)
LOOP = {"transitions": [[[1.0]]], "rewards": [[1.0]]}


def learn(env, **parameters):
    return OnlineQLearningAgent(env, **{"random_state": 0} | parameters).fit()


class Guess(gym.Env):
    """One step, which pays for the action that ``answer`` gives for the observation."""

    def __init__(self, space, answer, actions=None, mask=None, ends=(True, False)):
        self.observation_space, self.action_space = space, actions or spaces.Discrete(2)
        self.answer, self.ends = answer, ends
        self.info = {} if mask is None else {"action_mask": np.array(mask)}

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, self.info

    def step(self, action):
        assert action in self.action_space
        return self.shown, float(action == self.answer(self.shown)), *self.ends, self.info


def constant(**options):
    return Guess(spaces.Discrete(1), lambda _: 0, **options)


@pytest.mark.parametrize(
    "world",
    [
        *map(gym.make, ["Taxi-v4", "FrozenLake-v1", "CliffWalking-v1", "FrozenLake8x8-v1"]),
        gym.make("FrozenLake-v1", desc=generate_random_map(14, seed=7), is_slippery=False),
        *(random_mdp(40) | {"rewards": random_mdp(40)["rewards"] * k - k} for k in (1e-6, 1e6)),
    ],
    ids=lambda world: str(getattr(world, "unwrapped", "arrays")),
)
def test_defaults_come_within_three_percent_of_value_iteration(world):
    agent, model = learn(world), dense(world)
    assert agent.compiled_
    assert value_of(model, agent.policy_) == pytest.approx(optimal_value(model), rel=0.03)


@pytest.mark.parametrize("algorithm", ["q_learning", "double_q_learning"])
@pytest.mark.parametrize("exploration", ["epsilon_greedy", "softmax"])
def test_off_policy_values_are_the_optimal_ones(algorithm, exploration):
    world = random_mdp(6)
    agent = learn(world, gamma=0.8, algorithm=algorithm, exploration=exploration, n_episodes=10**5)
    np.testing.assert_allclose(agent.q_values_[:-1], optimal_q(dense(world), 0.8)[:-1], atol=0.08)


@pytest.mark.parametrize("algorithm", ["sarsa", "expected_sarsa"])
@pytest.mark.parametrize("exploration", ["epsilon_greedy", "softmax"])
def test_on_policy_values_are_those_of_the_exploring_policy(algorithm, exploration):
    world, settings = random_mdp(6), {"epsilon": 0.5, "epsilon_decay": 1, "temperature": 2}
    q = learn(world, gamma=0.8, algorithm=algorithm, exploration=exploration, **settings).q_values_
    q = np.nan_to_num(q)
    shares = np.exp(q / 2) if exploration == "softmax" else 1 / 3 + np.eye(3)[q.argmax(axis=1)]
    expected = q_of_policy(dense(world), shares / shares.sum(axis=1, keepdims=True), 0.8)
    np.testing.assert_allclose(q[:-1], expected[:-1], atol=0.05)


def test_double_q_learning_lacks_the_maximisation_bias():
    # Sutton and Barto's example 6.7: from state 0, action 0 leads to ten fair gambles less 0.1.
    transitions, rewards = np.zeros((4, 10, 4)), np.zeros((4, 10, 4))
    transitions[0, 0, 1] = transitions[0, 1:, 2] = 1
    transitions[1, :, 2:], rewards[1, :, 2:] = 0.5, [-1.1, 0.9]
    settings = {"gamma": 1, "learning_rate": 0.1, "n_episodes": 3_000, "min_epsilon": 1}
    single, double = (
        np.mean(
            [
                learn(
                    (transitions, rewards, 0, [2, 3]), algorithm=name, random_state=seed, **settings
                ).q_values_[0, 0]
                for seed in range(20)
            ]
        )
        for name in ("q_learning", "double_q_learning")
    )
    assert double < 0 < 0.1 < single


def test_on_the_cliff_q_learning_takes_the_edge_and_sarsa_the_safe_way():
    settings = {"gamma": 1, "epsilon": 0.1, "learning_rate": 0.1, "n_episodes": 3_000}
    bold, safe = (
        learn("CliffWalking-v1", algorithm=a, **settings) for a in ("q_learning", "sarsa")
    )
    assert bold.score() == -13
    assert safe.score() in (-15, -17)
    assert bold.episode_returns_[1_000:].mean() == pytest.approx(-50, abs=8)
    assert safe.episode_returns_[1_000:].mean() == pytest.approx(-22, abs=4)


@pytest.mark.parametrize(
    ("name", "options"),
    [("FrozenLake-v1", {"success_rate": 0.6}), ("Taxi-v4", {"is_rainy": True})],
)
def test_compiled_and_stepped_episodes_agree_in_distribution(name, options):
    env = gym.make(name, max_episode_steps=25, **options)
    fast, slow = (learn(env, n_episodes=1_500, min_epsilon=1, compiled=c) for c in ("auto", False))
    assert (fast.compiled_, slow.compiled_) == (True, False)
    assert stats.ks_2samp(fast.episode_lengths_, slow.episode_lengths_).pvalue > 0.01
    assert stats.ks_2samp(fast.episode_returns_, slow.episode_returns_).pvalue > 0.01
    shares = [agent.counts_.sum(axis=0) / agent.counts_.sum() for agent in (fast, slow)]
    np.testing.assert_allclose(*shares, atol=0.025)
    trained = learn(env, n_episodes=20_000)
    returns = [trained.set_params(compiled=c).score_samples(SEEDS[:1_000]) for c in ("auto", False)]
    assert stats.ks_2samp(*returns).pvalue > 0.01


@pytest.mark.parametrize("algorithm", ["q_learning", "double_q_learning", "expected_sarsa"])
def test_without_chance_compiled_and_stepped_learning_are_identical(algorithm):
    settings = {"n_episodes": 30, "max_steps": 100, "algorithm": algorithm}
    fast, slow = (learn("CliffWalking-v1", compiled=c, **settings) for c in (True, False))
    np.testing.assert_array_equal(fast.q_values_, slow.q_values_)


class WindyLake(FrozenLakeEnv):
    def step(self, action):
        return super().step(1)


@pytest.mark.parametrize(
    "env",
    [
        gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward - 1),
        gym.make("Taxi-v4", fickle_passenger=True),
        WindyLake,
    ],
)
def test_an_environment_that_may_depart_from_its_table_is_stepped(env):
    assert not learn(env, n_episodes=2).compiled_


def test_truncation_bootstraps_and_termination_wins():
    settings = {"gamma": 0.9, "n_episodes": 500}
    one = spaces.Discrete(1)
    assert learn(LOOP, max_steps=1, **settings).q_values_ == pytest.approx(10)
    assert learn(constant(actions=one, ends=(False, True)), **settings).q_values_ == pytest.approx(
        10
    )
    assert learn(constant(actions=one, ends=(True, True)), **settings).q_values_ == pytest.approx(1)


def test_the_dry_lakes_start_is_worth_gamma_to_the_fifth():
    agent = learn(gym.make("FrozenLake-v1", is_slippery=False), gamma=0.9, n_episodes=2_000)
    assert agent.state_values_[0] == pytest.approx(0.9**5)
    assert learn(gym.make("FrozenLake-v1", is_slippery=False), gamma=1).score() == 1


def test_ties_are_broken_at_random():
    world = (np.eye(2)[[[1, 1, 1], [1, 1, 1]]], np.zeros((2, 3)), 0, 1)
    agent = learn(world, exploration="greedy", n_episodes=3_000)
    assert stats.chisquare(agent.counts_[0]).pvalue > 0.01


def test_epsilon_decays_by_its_factor_to_its_floor():
    world = (np.eye(2)[[[1, 1], [1, 1]]], [[0, -1], [0, 0]], 0, 1)
    losses = -learn(
        world, epsilon_decay=0.9998, min_epsilon=0.2, n_episodes=20_000
    ).episode_returns_
    expected = np.maximum(0.9998 ** np.arange(20_000), 0.2) / 2
    np.testing.assert_allclose(
        *(x.reshape(5, -1).mean(axis=1) for x in (losses, expected)), atol=0.025
    )


@pytest.mark.parametrize(
    ("space", "answer"),
    [
        (spaces.Discrete(3, start=-1), lambda o: o),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=-1)]), sum),
        (spaces.MultiDiscrete([2, 2], start=[0, -1]), sum),
        (spaces.MultiBinary(2), lambda o: o[0] - o[1]),
        (spaces.Box(0, 1, (2, 1), int), lambda o: o[0, 0] - o[1, 0]),
        (spaces.Box(-np.inf, np.inf, (2,)), lambda o: np.sign(o[1])),
        (spaces.Box(-1, 1, ()), np.sign),
        (
            spaces.Dict({"b": spaces.Discrete(2), "a": spaces.Box(-1, 1, (1,))}),
            lambda o: o["b"] * np.sign(o["a"][0]),
        ),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_each_kind_of_observation_is_learned(space, answer):
    agent = learn(Guess(space, answer, spaces.Discrete(3, start=-1)), n_episodes=2_000)
    space.seed(1)
    observations = [space.sample() for _ in range(100)]
    actions = agent.act(observations)
    assert np.mean(actions == list(map(answer, observations))) > 0.9
    assert [agent.act(one) for one in observations[:5]] == actions[:5].tolist()
    assert agent.score() > 0.9


def test_plain_bins_make_a_table_over_the_given_bounds():
    env = Guess(spaces.Box(-1, 1, (1,)), lambda o: o[0] > 0.25)
    agent = learn(env, n_episodes=500, n_bins=4, n_tilings=1, bounds=[(-0.5, 0.5)])
    assert agent.policy_.tolist() == [0, 0, 0, 1]
    assert agent.to_frame().index.tolist() == [-0.5, -0.25, 0, 0.25]
    with pytest.raises(AttributeError, match="tiles overlap"):
        learn(env, n_episodes=5).to_frame()


def test_cart_pole_is_balanced_by_default():
    assert learn("CartPole-v1").score(SEEDS[:10]) >= 400


@pytest.mark.parametrize("exploration", ["epsilon_greedy", "softmax"])
def test_a_forbidden_action_is_never_taken(exploration):
    arrays = (np.ones((1, 3, 1)), [[9, -1, -2]], 0, None, [[0, 1, 1]])
    by_method = constant(actions=spaces.Discrete(3))
    by_method.action_masks = lambda: [False, True, True]
    for env in (arrays, constant(actions=spaces.Discrete(3), mask=[0, 1, 1]), by_method):
        agent = learn(env, n_episodes=50, exploration=exploration, algorithm="expected_sarsa")
        assert (agent.counts_[0] > 0).tolist() == [False, True, True]
        assert agent.q_values_[0, 0] == -np.inf
        assert agent.act(0) == 1
        assert agent.act([0, 0], action_mask=[[0, 0, 1], [1, 0, 0]]).tolist() == [2, 0]
    assert learn(by_method, n_episodes=50, use_action_mask=False).act(0) == 0


@pytest.mark.parametrize("env", [LOOP | {"action_mask": [[0]]}, constant(mask=[0, 0])])
def test_no_legal_action_is_an_error(env):
    with pytest.raises(ValueError, match="allows no action in state"):
        learn(env)


def test_episodes_without_a_time_limit_are_capped():
    assert learn(LOOP, n_episodes=2).episode_lengths_.tolist() == [1_000] * 2
    assert learn(constant(ends=(False, False)), n_episodes=1).episode_lengths_ == [10_000]
    assert learn("Taxi-v4", n_episodes=20, max_steps=900).episode_lengths_.max() == 200


def test_a_users_instance_is_left_alone():
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    before = pickle.dumps(env)
    agent = learn(env, n_episodes=5)
    clone(agent).fit().score(SEEDS[:2])
    assert pickle.dumps(env) == before


def test_one_seed_repeats_everything_from_an_id_an_instance_or_a_factory():
    envs = ["CartPole-v1", gym.make("CartPole-v1"), lambda: gym.make("CartPole-v1")]
    curves = {tuple(learn(env, n_episodes=30).episode_returns_) for env in envs}
    assert len(curves) == 1
    assert tuple(learn(envs[0], n_episodes=30, random_state=1).episode_returns_) not in curves


def test_a_row_seeds_the_episode_that_reset_would_play():
    agent = OnlineQLearningAgent("CartPole-v1", random_state=0).fit(SEEDS[:100])
    assert len(agent.episode_returns_) == 100
    env = gym.make("CartPole-v1")
    for seed in (7, 10**12):
        (observation, _), total, ends = env.reset(seed=seed), 0, ()
        while not any(ends):
            observation, reward, *ends, _ = env.step(agent.act(observation))
            total += reward
        assert agent.score([[seed]]) == total


@given(st.lists(st.integers(0, 20), min_size=1, max_size=12).filter(any))
def test_outcomes_are_drawn_with_their_chances(counts):
    n_states, chances = len(counts) + 1, np.array([0, *counts]) / sum(counts)
    transitions = sparse.csr_array(np.tile(chances, (n_states, 1)))
    rewards = np.broadcast_to(np.arange(n_states), (n_states, 1, n_states))
    agent = learn((transitions, rewards, 0, range(1, n_states)), n_episodes=20_000)
    shares = np.bincount(agent.episode_returns_.astype(int), minlength=n_states) / 20_000
    np.testing.assert_allclose(shares, chances, atol=0.015)
    assert not shares[chances == 0].any()


class Lost(Guess):
    def step(self, action):
        return *self.answer, False, False, {}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "must be Discrete"),
        (42, "Gymnasium id"),
        (Guess(spaces.Text(3), len), "observations must be"),
        (Guess(spaces.MultiDiscrete([100] * 6), len), "passes the limit"),
        (Guess(spaces.Box(0, 255, (84, 84), np.uint8), len), "passes the limit"),
        (Lost(spaces.Discrete(2), (2, 0.0)), "observation 2"),
        (Lost(spaces.Discrete(2), (1, np.nan)), "reward nan"),
        (LOOP | {"transitions": [[[0.5]]]}, "state 0 by action 0"),
        (LOOP | {"transitions": np.ones((2, 3, 3)) / 3}, "swap the first two axes"),
        (LOOP | {"rewards": [1, 2]}, "rewards must have shape"),
        (LOOP | {"start": 3}, "start must name states"),
        (LOOP | {"terminal": [0]}, "start in a terminal state"),
    ],
)
def test_a_faulty_environment_is_named(env, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn(env)


def test_an_observation_outside_the_space_is_refused():
    agent = learn("FrozenLake-v1", n_episodes=5)
    for observation in (16, -1, 0.5, [[1, 2]]):
        with pytest.raises(ValueError, match="observations"):
            agent.act(observation)


def test_progress_reaches_the_end(capsys):
    learn(LOOP, n_episodes=7, verbose=1)
    assert "1000/1000" in capsys.readouterr().err


def test_logs_and_arrays_need_no_gymnasium():
    code = f"""
import sys; sys.modules["gymnasium"] = None
from skconcepts.reinforcement import *
print(OnlineQLearningAgent({LOOP}, n_episodes=1).fit().score([[0]]))
print(QLearningAgent().fit([[0]], [3]).score([[0]], [3]))
collect_episodes("Taxi-v4", 1)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment
    )
    assert run.stdout.split() == ["1000.0", "3.0"]
    assert '"rl" extra' in run.stderr
