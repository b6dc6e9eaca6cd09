import numpy as np

from skconcepts.reinforcement import BanditAgent, OnlineQLearningAgent, QLearningAgent
from tests.contract.scenario import Scenario
from tests.reinforcement.worlds import bandit_log, random_log, random_mdp

STATES, LOG = random_log(random_mdp(), 150)
BLURRED = STATES + np.random.default_rng(0).uniform(size=STATES.shape)

BAD_OFFLINE = {
    "gamma": 1.5,
    "solver": "sarsa",
    "learning_rate": 0,
    "n_bins": 0,
    "score_gamma": -1,
    "tol": -1,
    "max_iter": 0,
    "verbose": -1,
}
BAD_ONLINE = {
    "env": {"rewards": [[1]]},
    "gamma": 2,
    "n_episodes": 0,
    "algorithm": "dqn",
    "exploration": "ucb",
    "learning_rate": 2,
    "epsilon": -1,
    "min_epsilon": 2,
    "epsilon_decay": 0,
    "temperature": 0,
    "initial_value": np.inf,
    "n_bins": [3, 0],
    "n_tilings": 0,
    "bounds": [(1, 0)],
    "max_steps": 0,
    "use_action_mask": "yes",
    "compiled": "yes",
    "random_state": -1,
    "verbose": -1,
}
BAD_BANDIT = {
    "strategy": "best",
    "contextual": "yes",
    "actions": [1, 1.0],
    "epsilon": 2,
    "scale": -1,
    "alpha": 0,
    "initial_value": "high",
    "random_state": -1,
}

SCENARIOS = [
    Scenario(QLearningAgent(), STATES, LOG, {"gamma": [0, 0.99]}, BAD_OFFLINE, min_checks=45),
    Scenario(
        QLearningAgent(n_bins=12),
        BLURRED,
        LOG,
        {"n_bins": [2, 12]},
        BAD_OFFLINE,
        min_checks=45,
        variant="binned",
    ),
    Scenario(
        QLearningAgent(solver="td"),
        STATES,
        LOG,
        {"learning_rate": [0.01, "auto"]},
        BAD_OFFLINE,
        min_checks=45,
        variant="td",
    ),
    Scenario(
        OnlineQLearningAgent(random_mdp(), max_steps=30, random_state=0),
        np.arange(300).reshape(-1, 1),
        None,
        {"gamma": [0, 0.99]},
        BAD_ONLINE,
    ),
    *(
        Scenario(
            BanditAgent(strategy="ucb", contextual=contextual, random_state=0),
            *bandit_log()[:2],
            {"strategy": ["ucb", "epsilon_greedy", "thompson"]},
            BAD_BANDIT,
            min_checks=45,
            variant="contextual" * contextual,
        )
        for contextual in (False, True)
    ),
]
