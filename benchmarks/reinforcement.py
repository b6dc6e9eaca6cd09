"""Q-learning beside plain Python loops, and bandits beside MABWiser."""

import time
from functools import cache, partial

import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
from mabwiser.mab import MAB, LearningPolicy
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from benchmarks._data import size_name
from benchmarks._runner import Case, figure
from skconcepts.reinforcement import (
    BanditAgent,
    OnlineQLearningAgent,
    QLearningAgent,
    collect_episodes,
)

GAMMA = 0.99
TOYS = ("Taxi-v4", "FrozenLake-v1", "CliffWalking-v1")
# Episodes to step. The last two are forced off the compiled path.
STEPPED = {
    "CartPole-v1": 200,
    "MountainCar-v0": 100,
    "Blackjack-v1": 3_000,
    "Acrobot-v1": 20,
    "FrozenLake-v1": 1_000,
    "Taxi-v4": 250,
}
CONTAINERS = {
    "pandas": lambda X, y: (pd.DataFrame(X, columns=["state"]), y),
    "NumPy": lambda X, y: (X, y.to_numpy(float, na_value=np.nan)),
    "polars": lambda X, y: (pl.DataFrame(X, schema=["state"]), pl.from_pandas(y)),
    "text": lambda X, y: (pd.DataFrame(X).astype(str), y.astype({"action": "string"})),
    "shuffled rows": lambda X, y: (X[(s := y.sample(frac=1, random_state=0)).index], s),
}
N_ARMS = 10
BANDITS = {
    "epsilon-greedy": ({"strategy": "epsilon_greedy"}, LearningPolicy.EpsilonGreedy(0.1)),
    "UCB": ({"strategy": "ucb", "scale": 1}, LearningPolicy.UCB1(1)),
    "Thompson": ({}, LearningPolicy.ThompsonSampling()),
    "LinUCB": ({"strategy": "ucb", "contextual": True}, LearningPolicy.LinUCB(1)),
}


def cases(options):
    large = int(1_000_000 * options.scale)
    for name in TOYS:
        yield f"target: steps a second and policy value, {name}", partial(compiled, name)
    for name in STEPPED:
        yield f"target: cost beside bare env.step, {name}", partial(stepped, name)
    yield "target: mean return, CartPole-v1", cart_pole
    yield f"target: fit a log, {size_name(large)}, pandas", partial(fit_log, large, "pandas")
    yield "target: rank correlation of score with true value, FrozenLake-v1", ranking
    for name in BANDITS:
        yield f"target: bandit, 1k rounds of choice and update, {name}", partial(live, name)

    for container in CONTAINERS:
        for n_rows in (large, 2_000)[container == "pandas" :]:
            yield (
                f"fit a log, {size_name(n_rows)}, {container}",
                partial(fit_log, n_rows, container),
            )
    yield f"fit a log, {size_name(large)}, one pass", partial(fit_log, large, "pandas", solver="td")
    yield f"fit a log, {size_name(large)}, 20k states that never end", partial(fit_endless, large)
    for n_rows in (1, 1_000, large):
        yield f"QLearningAgent.predict, {size_name(n_rows)}", partial(predict, n_rows)
    for name in BANDITS:
        for n_rows in (large, 2_000):
            yield f"bandit fit, {size_name(n_rows)}, {name}", partial(fit_bandit, name, n_rows)
        for n_rows in (1, large // 10):
            yield f"bandit choices, {size_name(n_rows)}, {name}", partial(choices, name, n_rows)


@cache
def exact_model(name):
    """The chances of going on, the mean rewards and the start of a toy environment."""
    env = gym.make(name).unwrapped
    chances = np.zeros((len(env.P), env.action_space.n, len(env.P)))
    rewards = np.zeros(chances.shape[:2])
    for state, action in np.ndindex(rewards.shape):
        for chance, successor, reward, terminated in env.P[state][action]:
            chances[state, action, successor] += chance * (not terminated)
            rewards[state, action] += chance * reward
    return chances, rewards, env.initial_state_distrib


def true_value(name, policy=None):
    """A policy's discounted return; by default the optimal one's, by value iteration."""
    chances, rewards, start = exact_model(name)
    states = np.arange(len(start))
    if policy is None:
        q, last = rewards, np.inf
        while abs(q - last).max() > 1e-9:
            q, last = rewards + GAMMA * chances @ q.max(axis=1), q
        policy = q.argmax(axis=1)
    system = np.eye(len(states)) - GAMMA * chances[states, policy]
    return start @ np.linalg.solve(system, rewards[states, policy])


def python_q_learning(env, n_steps):
    q, rng = np.zeros((env.observation_space.n, env.action_space.n)), np.random.default_rng(0)
    state, _ = env.reset(seed=0)
    for _ in range(n_steps):
        action = int(rng.integers(q.shape[1]) if rng.random() < 0.1 else q[state].argmax())
        successor, reward, terminated, truncated, _ = env.step(action)
        future = 0 if terminated else q[successor].max()
        q[state, action] += 0.1 * (reward + GAMMA * future - q[state, action])
        state = env.reset()[0] if terminated or truncated else successor


def best_seconds(work):
    def seconds():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(3))


def compiled(name):
    """The loop would take minutes over as many steps, so the two are compared by their rates."""
    agent = OnlineQLearningAgent(name, random_state=0)

    def quality(fitted, _):
        ours = fitted.episode_lengths_.sum() / best_seconds(agent.fit)
        loop = 30_000 / best_seconds(partial(python_q_learning, gym.make(name), 30_000))
        agents = (clone(agent).set_params(random_state=seed).fit() for seed in range(5))
        worst, best = min(true_value(name, each.policy_) for each in agents), true_value(name)
        return (
            f"{ours / 1e6:.1f}M steps a second, {ours / loop:.0f}x a Python loop's "
            f"{loop / 1e3:.0f}k; worst of five seeds {abs(1 - worst / best):.2%} below optimal"
        )

    return Case(agent.fit, {}, quality)


class Recorder(gym.Wrapper):
    def __init__(self, env, episodes):
        super().__init__(env)
        self.episodes = episodes

    def reset(self, *, seed=None, options=None):
        self.episodes.append((seed, []))
        return super().reset(seed=seed)

    def step(self, action):
        self.episodes[-1][1].append(action)
        return super().step(action)


def stepped(name):
    """The peer only replays the calls that ``fit`` makes, so a ratio of 0.77x is 1.3x its cost."""
    agent = OnlineQLearningAgent(name, n_episodes=STEPPED[name], compiled=False, random_state=0)
    episodes = []
    clone(agent).set_params(env=lambda: Recorder(gym.make(name), episodes)).fit()

    def replay():
        env = gym.make(name)
        for seed, actions in episodes:
            env.reset(seed=seed)
            for action in actions:
                env.step(action)

    def quality(*_):
        cost = best_seconds(agent.fit) / best_seconds(replay)
        return f"{cost:.2f}x the cost of the same {sum(len(a) for _, a in episodes):,} steps"

    return Case(agent.fit, {"bare env.step": replay}, quality)


def cart_pole():
    agent = OnlineQLearningAgent("CartPole-v1", random_state=0)
    return Case(agent.fit, {}, lambda fitted, _: f"mean return {fitted.score():.0f}, by default")


@cache
def lake_log(n_rows):
    """Random play on the 8 x 8 lake: up to 250k rows, repeated under new ids beyond that."""
    X, y = collect_episodes("FrozenLake8x8-v1", min(n_rows, 250_000) // 30, random_state=0)
    rows = np.arange(n_rows) % len(X)
    y = y.iloc[rows].reset_index(drop=True)
    return X[rows], y.assign(episode=(y["step"] == 0).cumsum())


def python_pass(states, actions, rewards, successors, terminated):
    q = np.zeros((max(states + successors) + 1, max(actions) + 1))
    for state, action, reward, successor, ended in zip(
        states, actions, rewards, successors, terminated, strict=True
    ):
        future = 0 if ended else q[successor].max()
        q[state, action] += 0.1 * (reward + GAMMA * future - q[state, action])
    return q.argmax(axis=1)


def as_lists(X, y):
    """The peer is handed its transitions ready-made, untimed."""
    table = y.assign(state=X[:, 0], successor=np.roll(X[:, 0], -1))[:-1].dropna()
    return [table[c].tolist() for c in ("state", "action", "reward", "successor", "terminated")]


def fit_log(n_rows, container, **parameters):
    X, y = lake_log(n_rows)

    def value(result):
        policy = np.zeros(64, int)
        if isinstance(result, QLearningAgent):
            policy[result.states_[:, 0].astype(int)] = result.policy_.astype(int)
        else:
            policy[: len(result)] = result
        return true_value("FrozenLake8x8-v1", policy)

    return Case(
        partial(QLearningAgent(**parameters).fit, *CONTAINERS[container](X, y)),
        {"Python pass": partial(python_pass, *as_lists(X, y))},
        figure("policy value", value),
    )


def fit_endless(n_rows):
    """The hard case for solving: no two transitions are alike, and values settle slowly."""
    rng = np.random.default_rng(0)
    X = rng.integers(20_000, size=(n_rows, 1))
    y = pd.DataFrame({"episode": 0, "step": np.arange(n_rows), "terminated": False})
    y = y.assign(action=rng.integers(4, size=n_rows), reward=rng.uniform(size=n_rows))
    return Case(
        partial(QLearningAgent().fit, X, y),
        {"Python pass": partial(python_pass, *as_lists(X, y))},
        lambda fitted, _: f"converged in {fitted.n_iter_} sweeps",
    )


def predict(n_rows):
    X, y = lake_log(max(n_rows, 2_000))
    return Case(partial(QLearningAgent().fit(X, y).predict, X[:n_rows]), {}, lambda *_: "")


def ranking():
    grid = [
        {"gamma": [0.1, 0.5, 0.8, 0.9, 0.95, 0.99]},
        {"solver": ["td"], "gamma": [0.5, 0.9, 0.99], "learning_rate": [0.01, 0.1, 0.5, 0.9]},
    ]
    logs = [collect_episodes("FrozenLake-v1", 10_000, random_state=seed) for seed in range(5)]

    def quality(searches, _):
        correlations = []
        for search, log in zip(searches, logs, strict=True):
            agents = [QLearningAgent(**each).fit(*log) for each in search.cv_results_["params"]]
            policies = [agent.predict(np.arange(16).reshape(-1, 1)) for agent in agents]
            values = [true_value("FrozenLake-v1", policy) for policy in policies]
            correlations.append(spearmanr(search.cv_results_["mean_test_score"], values)[0])
        return f"Spearman over 18 settings, on five logs: {np.sort(correlations).round(2)}"

    search = GridSearchCV(QLearningAgent(), grid, refit=False)
    return Case(lambda: [clone(search).fit(*log) for log in logs], {}, quality)


def clicks(n_rows):
    """Contexts, and whether each arm would be clicked."""
    rng = np.random.default_rng(0)
    slopes, offsets = rng.normal(0, 0.3, (10, N_ARMS)), rng.normal(-1, 1, N_ARMS)
    X = rng.normal(size=(n_rows, 10))
    return X, (rng.logistic(size=(n_rows, N_ARMS)) < X @ slopes + offsets).astype(float)


def bandits(name, n_rows):
    """Return our fit and the peer's, each ready to call, on a log of random choices."""
    (X, rewards), (parameters, policy) = clicks(n_rows), BANDITS[name]
    arms = np.random.default_rng(1).permutation(n_rows) % N_ARMS
    X, rewards = X if name == "LinUCB" else None, rewards[np.arange(n_rows), arms]

    def theirs():
        peer = MAB(list(range(N_ARMS)), policy)
        peer.fit(arms, rewards, X)
        return peer

    ours = BanditAgent(random_state=0, **parameters)
    return partial(ours.fit, X, {"action": arms, "reward": rewards}), theirs


def live(name):
    (X, rewards), (fit_ours, fit_theirs) = clicks(1_000), bandits(name, N_ARMS)
    contexts = list(X) if name == "LinUCB" else [None] * len(X)
    rounds = list(zip(contexts, rewards.tolist(), strict=True))

    def ours():
        agent, total = fit_ours(), 0
        for context, paid in rounds:
            arm = agent.act(context)
            agent.update(arm, paid[arm], context)
            total += paid[arm]
        return total

    def theirs():
        peer, total = fit_theirs(), 0
        for context, paid in rounds:
            row = None if context is None else context[None]
            arm = peer.predict(row)
            peer.partial_fit([arm], [paid[arm]], row)
            total += paid[arm]
        return total

    return Case(ours, {"MABWiser": theirs}, figure("clicks", float, ".0f"))


def fit_bandit(name, n_rows):
    ours, theirs = bandits(name, n_rows)
    X, rewards = clicks(2_000)
    return Case(
        ours,
        {"MABWiser": theirs},
        figure("click rate", lambda bandit: click_rate(choose(bandit, X), rewards)),
    )


def choose(bandit, X):
    return bandit.act(X) if isinstance(bandit, BanditAgent) else bandit.predict(X)


def click_rate(arms, rewards):
    return rewards[np.arange(len(rewards)), arms].mean()


def choices(name, n_rows):
    ours, theirs = (fit() for fit in bandits(name, 20_000))
    X, rewards = clicks(n_rows)
    X = None if n_rows == 1 and name != "LinUCB" else X
    return Case(
        partial(ours.act, X),
        {"MABWiser": partial(theirs.predict, X)},
        figure("click rate", partial(click_rate, rewards=rewards)),
    )
