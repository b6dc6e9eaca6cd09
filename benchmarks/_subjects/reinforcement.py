"""Agents, beside MABWiser and a pass of Q-learning in Python."""

from functools import partial

import numpy as np
import pandas as pd
from mabwiser.mab import MAB, LearningPolicy

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, numbers
from benchmarks.reinforcement import python_pass
from skconcepts.reinforcement import (
    BanditAgent,
    OnlineQLearningAgent,
    QLearningAgent,
    collect_episodes,
    episodes_from_transitions,
)

POLICIES = {
    "epsilon_greedy": LearningPolicy.EpsilonGreedy(0.1),
    "ucb": LearningPolicy.UCB1(1),
    "thompson": LearningPolicy.ThompsonSampling(),
}


def log(rng, n_rows, shape):
    """Episodes of 20 steps around a ring of 100 states, with 4 actions (many: 100)."""
    actions = rng.integers(100 if shape == MANY_CLASSES else 4, size=n_rows)
    states = (actions.cumsum() - actions + rng.integers(2, size=n_rows).cumsum()) % 100
    episodes, steps = np.divmod(np.arange(n_rows), 20)
    y = {"episode": episodes, "step": steps, "action": actions, "reward": states / 100}
    X = pd.DataFrame({f"s{k}": states // (k + 1) for k in range(20 if shape == WIDE else 1)})
    X = "клетка " + X.astype(str) if shape == NON_ASCII else X
    return X, pd.DataFrame(y | {"terminated": steps == 19})


def in_python(X, y):
    def fit(X, y):
        states = pd.factorize(np.asarray(X)[:, 0])[0].tolist()
        actions, rewards, ended = (y[name].to_list() for name in ("action", "reward", "terminated"))
        return python_pass(states, actions, rewards, states[1:] + states[:1], ended)

    return {"fit": fit}


def transitions(rng, n_rows, shape):
    X, y = log(rng, n_rows, shape)
    return (y.assign(state=X["s0"], next_state=np.roll(X["s0"], -1)),)


def rounds(rng, n_rows, shape):
    X, n_arms = numbers(rng, n_rows)[0], 100 if shape == MANY_CLASSES else 10
    arms = rng.permutation(n_rows) % n_arms
    rewards = (rng.logistic(size=n_rows) < X["x0"] + arms / n_arms).astype(float)
    actions = np.char.add("ход", arms.astype(str)) if shape == NON_ASCII else arms
    return X, pd.DataFrame({"action": actions, "reward": rewards, "propensity": 1 / n_arms})


def mabwiser(policy, X, y):
    is_contextual = isinstance(policy, LearningPolicy.LinUCB)

    def learn(method, X, y):
        return method(
            np.asarray(y["action"]), np.asarray(y["reward"]), X if is_contextual else None
        )

    def fit(X, y):
        bandit = MAB(pd.unique(np.asarray(y["action"])).tolist(), policy)
        learn(bandit.fit, X, y)
        return bandit

    fitted, learner = fit(X, y), fit(X, y)
    return {
        "fit": fit,
        "partial_fit": partial(learn, learner.partial_fit),
        "act": fitted.predict,
        "update": lambda arm, reward, context: learner.partial_fit(
            [arm], [reward], context[None] if is_contextual else None
        ),
    }


def seeds(rng, n_rows, shape):
    return pd.DataFrame({"seed": rng.integers(2**31, size=n_rows)}), None


def subjects():
    shapes = NON_ASCII, MANY_CLASSES
    peers = {"a Python pass": in_python}
    yield Subject(QLearningAgent(), log, 50_000, (*shapes, WIDE), fewest=20, peers=peers)
    yield Subject(episodes_from_transitions, transitions, 50_000, shapes, ("polars",))
    update = {"update": lambda model, X, y: (model.actions_.item(0), 1.0, np.asarray(X)[0])}
    bandits = {name: (BanditAgent(strategy=name), policy) for name, policy in POLICIES.items()}
    bandits["LinUCB"] = BanditAgent(strategy="ucb", contextual=True), LearningPolicy.LinUCB(1)
    for name, (ours, policy) in bandits.items():
        peers = {"MABWiser": partial(mabwiser, policy)}
        yield Subject(ours, rounds, 10_000, shapes, arguments=update, peers=peers, setting=name)
    # Short episodes, or a better policy's longer ones would pass for growth.
    for env, usual, shape in (("FrozenLake-v1", 10_000, ()), ("CartPole-v1", 100, (4,))):
        observe = partial(lambda shape, _, X, y: (np.zeros((len(X), *shape)),), shape)
        yield Subject(
            OnlineQLearningAgent(env, n_tilings=1, max_steps=10, random_state=0),
            seeds,
            usual,
            arguments={"act": observe, "action_values": observe},
            setting=env,
        )
    yield Subject(collect_episodes, lambda rng, n, _: ("FrozenLake-v1", n), 300, containers=())
