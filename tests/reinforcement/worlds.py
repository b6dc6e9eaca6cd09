"""Small worlds, and their exact values by dense linear algebra."""

import numpy as np
import pandas as pd


def random_mdp(n_states=12, n_actions=3, seed=0, branching=3):
    """The last state is terminal."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((n_states, n_actions, n_states))
    for row in transitions.reshape(-1, n_states):
        row[rng.choice(n_states, branching, replace=False)] = rng.dirichlet(np.ones(branching))
    rewards = rng.normal(size=(n_states, n_actions))
    return {"transitions": transitions, "rewards": rewards, "terminal": [n_states - 1]}


def dense(world):
    """Return (chances of going on, mean rewards, start) of arrays or of a Gymnasium toy."""
    if isinstance(world, dict):
        going_on = np.ones(len(world["rewards"]))
        going_on[world["terminal"]] = 0
        return world["transitions"] * going_on, world["rewards"], going_on / going_on.sum()
    table = world.unwrapped.P
    chances = np.zeros((len(table), len(table[0]), len(table)))
    rewards = np.zeros(chances.shape[:2])
    for state, action in np.ndindex(rewards.shape):
        for chance, successor, reward, terminated in table[state][action]:
            chances[state, action, successor] += chance * (not terminated)
            rewards[state, action] += chance * reward
    return chances, rewards, world.unwrapped.initial_state_distrib


def q_of_policy(model, policy, gamma):
    """``policy`` is an action for each state, or a row of probabilities."""
    chances, rewards, _ = model
    shares = np.eye(rewards.shape[1])[policy] if np.ndim(policy) == 1 else policy
    chain = np.einsum("sa,sat->st", shares, chances)
    values = np.linalg.solve(np.eye(len(chain)) - gamma * chain, (shares * rewards).sum(axis=1))
    return rewards + gamma * chances @ values


def optimal_q(model, gamma):
    chances, rewards, _ = model
    q, last = rewards, np.inf
    while abs(q - last).max() > 1e-13 * abs(q).max():
        q, last = rewards + gamma * chances @ q.max(axis=1), q
    return q


def value_of(model, policy, gamma=0.99):
    """The discounted return from the start."""
    return model[2] @ q_of_policy(model, policy, gamma)[np.arange(len(policy)), policy]


def optimal_value(model, gamma=0.99):
    return model[2] @ optimal_q(model, gamma).max(axis=1)


def random_log(world, n_episodes, max_steps=15, seed=0):
    """Act at random in a result of ``random_mdp``."""
    rng, rows = np.random.default_rng(seed), []
    n_states, n_actions = world["rewards"].shape
    running = world["transitions"].cumsum(axis=2)
    for episode in range(n_episodes):
        state = rng.integers(n_states - 1)
        for step in range(max_steps):
            action = rng.integers(n_actions)
            successor = running[state, action].searchsorted(rng.random())
            ended = successor in world["terminal"]
            rows.append((state, episode, step, action, world["rewards"][state, action], ended))
            state = successor
            if ended:
                break
        else:
            rows.append((state, episode, max_steps, np.nan, np.nan, False))
    log = pd.DataFrame(rows, columns=["state", "episode", "step", "action", "reward", "terminated"])
    return log[["state"]], log.drop(columns="state")


def bandit_log(n_rows=600, n_features=3, n_actions=4, seed=0):
    """Uniformly chosen actions with linear rewards. Also returns each action's true mean."""
    rng, slopes = (
        np.random.default_rng(seed),
        np.random.default_rng(0).normal(size=(n_features, n_actions)),
    )
    X, actions = rng.normal(size=(n_rows, n_features)), rng.integers(n_actions, size=n_rows)
    means = X @ slopes + np.arange(n_actions) / 10
    rewards = means[np.arange(n_rows), actions] + rng.normal(size=n_rows)
    y = pd.DataFrame({"action": actions, "reward": rewards, "propensity": 1 / n_actions})
    return X, y, means
