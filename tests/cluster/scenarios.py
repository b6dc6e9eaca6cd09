from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skconcepts.cluster import DivisiveClustering
from tests.contract.scenario import Scenario

X, Y = make_blobs(90, random_state=1)


def agreement(pipeline, X, y):
    return adjusted_rand_score(y, clone(pipeline).fit_predict(X))


SCENARIOS = [
    Scenario(
        DivisiveClustering(3, metric=metric),
        X,
        Y,
        {"n_clusters": [2, 3]},
        {"n_clusters": 0, "metric": "crow", "distance_threshold": -1, "verbose": "yes"},
        scoring=agreement,
        variant=metric,
    )
    for metric in ("euclidean", "manhattan")
]
