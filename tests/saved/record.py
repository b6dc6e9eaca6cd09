"""Save a fitted model of each estimator, with its input and its results, for this release.

Run ``python -m tests.saved.record`` before a release, with all extras. It never replaces a file.
"""

import lzma
import pickle
from pathlib import Path

from sklearn.base import clone

from skconcepts import __version__
from tests.contract.scenario import all_scenarios, answers

FOLDER = Path(__file__).parent


def results_of(saved):
    estimator, X = saved["estimator"], saved["X"]
    if "model" in saved:
        return {"score": estimator(saved["model"], X, saved["y"])}
    return answers(estimator, X, saved.get("attribute", "labels_"))


def record(scenario):
    X, y = scenario.X, scenario.y
    if scenario.is_scorer:
        model = clone(scenario.model).fit(X, y)
        saved = {"estimator": scenario.estimator, "model": model, "X": X, "y": y}
    else:
        saved = {"estimator": clone(scenario.estimator).fit(X, y), "X": X[:20]}
        saved["attribute"] = scenario.result
    saved["results"] = results_of(saved)
    # Where the files lay is no part of the model.
    estimator = saved["estimator"]
    if hasattr(estimator, "source_"):
        estimator.model = estimator.source_["model"] = "tiny model"
    elif hasattr(estimator, "path"):
        estimator.path = Path(estimator.path).name
    return saved


if __name__ == "__main__":
    for scenario in all_scenarios():
        if not (path := FOLDER / __version__ / f"{scenario.name}.pickle.xz").exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(lzma.compress(pickle.dumps(record(scenario))))
