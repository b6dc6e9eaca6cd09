"""Uses each headline family as a new user would, with only the required packages installed."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import skconcepts
from skconcepts.encoding import HashingEncoder, TargetEncoder
from skconcepts.metrics import AUCScorer
from skconcepts.reinforcement import QLearningAgent
from skconcepts.sampling import UpweightingDownsampler
from skconcepts.sequence import HiddenMarkovModel, MarkovChain
from skconcepts.similarity import JaccardNeighbors

rng = np.random.default_rng(0)
shops = rng.integers(20, size=(5000, 1))
is_rare = rng.random(5000) < np.where(shops[:, 0] < 2, 0.4, 0.01)
for encoder in (TargetEncoder(), HashingEncoder(n_features=1024)):
    model = make_pipeline(encoder, UpweightingDownsampler(LogisticRegression(), random_state=0))
    assert cross_val_score(model, shops.astype(str), is_rare, scoring=AUCScorer()).mean() > 0.8

neighbours = JaccardNeighbors(n_neighbors=1).fit(["acme corp", "zenith ltd"])
assert neighbours.kneighbors(["zenith holdings ltd"])[1].tolist() == [[1]]

assert MarkovChain().fit(["abababab"]).predict(["ba"]).tolist() == ["b"]
hidden = HiddenMarkovModel.from_parameters(
    [0.5, 0.5], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]
)
assert np.allclose(np.exp(hidden.score_samples([[0, 1]])), 0.1915)

log = {
    "episode": [0, 1],
    "step": [0, 0],
    "action": ["a", "b"],
    "reward": [0, 1],
    "terminated": [1, 1],
}
assert QLearningAgent().fit([["s"], ["s"]], log).predict([["s"]]).tolist() == ["b"]

print(f"Works, with {len(skconcepts.all_estimators())} estimators.")
