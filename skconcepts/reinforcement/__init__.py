"""Q-learning and bandits that can be tuned by cross-validation.

Only acting in a Gymnasium environment needs the ``rl`` extra.
"""

from skconcepts.reinforcement._bandit import BanditAgent
from skconcepts.reinforcement._collect import collect_episodes, episodes_from_transitions
from skconcepts.reinforcement._offline import QLearningAgent
from skconcepts.reinforcement._online import OnlineQLearningAgent

__all__ = [
    "BanditAgent",
    "OnlineQLearningAgent",
    "QLearningAgent",
    "collect_episodes",
    "episodes_from_transitions",
]
