"""Tune an agent on a log of random play, then watch Q-learning and SARSA walk along a cliff.

Needs the ``rl`` and ``plot`` extras. Writes q_learning.png.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, GroupKFold

from skconcepts.plotting import PolicyDisplay, ReturnCurveDisplay
from skconcepts.reinforcement import OnlineQLearningAgent, QLearningAgent, collect_episodes

X, y = collect_episodes("FrozenLake-v1", 5_000, random_state=0)
search = GridSearchCV(QLearningAgent(), {"gamma": [0.5, 0.9, 0.99]}, cv=GroupKFold(3))
search.fit(X, y, groups=y["episode"])
_, played = collect_episodes("FrozenLake-v1", 200, policy=search, random_state=1)
print(f"FrozenLake: random play reaches the goal in {y['reward'].sum() / 5_000:.0%} of episodes;")
print(f"the agent tuned on its log, {search.best_params_}, in {played['reward'].sum() / 200:.0%}.")

figure, axes = plt.subplot_mosaic(
    [["lake", "q_learning"], ["curves", "sarsa"]], figsize=(12, 6), layout="constrained"
)
PolicyDisplay.from_estimator(search.best_estimator_, (4, 4), action_labels="←↓→↑", ax=axes["lake"])
axes["lake"].set_title("FrozenLake, from a log")
for algorithm in ("q_learning", "sarsa"):
    agent = OnlineQLearningAgent(
        "CliffWalking-v1", algorithm=algorithm, epsilon=0.1, n_episodes=5_000, random_state=0
    ).fit()
    exploring = agent.episode_returns_[-1_000:].mean()
    print(f"Cliff, {algorithm}: return {exploring:.0f} exploring, {agent.score():.0f} greedy.")
    ReturnCurveDisplay.from_estimator(agent, name=algorithm, ax=axes["curves"])
    PolicyDisplay.from_estimator(agent, (4, 12), action_labels="↑→↓←", ax=axes[algorithm])
    axes[algorithm].set_title(f"CliffWalking, {algorithm}")
axes["curves"].set_ylim(-100, 0)
figure.savefig("q_learning.png")
