"""``partial_fit`` and ``merge`` give what one ``fit`` gives, wherever the rows are cut."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skconcepts.encoding import TargetEncoder
from skconcepts.preprocessing import ZScoreOutlierDetector
from skconcepts.reinforcement import QLearningAgent
from skconcepts.sequence import MarkovChain, MarkovChainClassifier, NGramLanguageModel
from skconcepts.text import NGramVectorizer
from tests.comparing import assert_same_fit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_ROWS = 120
cuts = st.lists(st.integers(1, N_ROWS - 1), min_size=1, max_size=4, unique=True).map(sorted)
seeds = st.integers(0, 10**6)


def draw_weights(kind, rng):
    whole = rng.integers(1, 4, N_ROWS).astype(float)
    # Under "late", the first batches alone would be read as numbers of copies.
    late = np.where(np.arange(N_ROWS) > 100, rng.random(N_ROWS) + 0.1, whole)
    return {"none": None, "whole": whole, "late": late}[kind]


def check_parts(estimator, X, y, weights, bounds):
    def batch(rows):
        return [None if data is None else data[rows] for data in (X, y, weights)]

    batches = [batch(slice(*pair)) for pair in pairwise([0, *bounds, len(X)])]
    whole, streamed = clone(estimator).fit(X, y, weights), clone(estimator)
    for rows in batches:
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(*rows)))
    assert_same_fit(streamed, whole)
    first, *others = (clone(estimator).partial_fit(*rows) for rows in batches)
    before = pickle.dumps(others)
    assert_same_fit(first.merge(*others), whole)
    assert pickle.dumps(others) == before
    if len(batches[0][0]) > 1:
        resumed = clone(estimator).fit(*batches[0]).partial_fit(*batch(slice(bounds[0], None)))
        assert_same_fit(resumed, whole)


TARGETS = {
    "binary": lambda signal: signal > 1,
    "named": lambda signal: np.array(["low", "mid", "high"])[np.digitize(signal, [0, 2])],
    "ratings": lambda signal: np.digitize(signal, [0, 1, 2]) + 1,
    "a class seen once": lambda signal: np.append(np.digitize(signal[1:], [0, 2]), 9),
    "counts": lambda signal: np.rint(signal * 9).astype(int) + 100,
    "far from zero": lambda signal: signal + 1e9,
    "sorted": lambda signal: np.sort(signal > 1).astype(int),
}


@pytest.mark.parametrize("target", TARGETS)
@given(seed=seeds, bounds=cuts, weights=st.sampled_from(["none", "whole", "late"]))
def test_target_encoder(target, seed, bounds, weights):
    rng = np.random.default_rng(seed)
    city, shop = rng.integers(5, size=N_ROWS), rng.integers(9, size=N_ROWS)
    X = pd.DataFrame({"city": np.array(["a", None, "é", "c", "d"])[city], "shop": shop})
    y = TARGETS[target](city / 2 + rng.normal(size=N_ROWS))
    encoder = TargetEncoder(interactions=[("shop", "city")], add_counts=True)
    check_parts(encoder, X, y, draw_weights(weights, rng), bounds)


@pytest.mark.parametrize(
    "estimator",
    [
        MarkovChain(order=2),
        MarkovChainClassifier(),
        MarkovChainClassifier(positional=True),
        NGramLanguageModel(),
    ],
    ids=repr,
)
@given(seed=seeds, bounds=cuts, weights=st.sampled_from(["none", "late"]))
def test_sequence_models(estimator, seed, bounds, weights):
    rng = np.random.default_rng(seed)
    # Later rows are longer, and bring new states and classes.
    X = [(-rng.integers(2 + i // 20, size=2 + i // 30)).tolist() for i in range(N_ROWS)]
    y = np.array([f"class {-rng.integers(1 + i // 40)}" for i in range(N_ROWS)])
    check_parts(estimator, X, y, draw_weights(weights, rng), bounds)


def test_a_word_that_is_rare_in_each_part_is_known_in_the_whole():
    first, second = (NGramLanguageModel(min_count=2).fit([t]) for t in ("a a b", "a a b c"))
    assert first.merge(second).vocabulary_.tolist() == ["a", "b"]
    first, second = (NGramVectorizer(min_df=2).partial_fit([t]) for t in ("a b", "b c a"))
    assert first.merge(second).vocabulary_ == {"a": 0, "b": 1}


@given(seed=seeds, bounds=cuts, weights=st.sampled_from(["none", "late"]))
def test_z_scores(seed, bounds, weights):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 3)) * [1, 0, 1] + [1e6, 0.1, 0]
    X[:60, 2] = np.nan
    check_parts(ZScoreOutlierDetector(), X, None, draw_weights(weights, rng), bounds)
    assert ZScoreOutlierDetector().fit(X[:7]).partial_fit(X[7:]).scale_[1] == 0


@given(seed=seeds, bounds=cuts)
def test_q_learning(seed, bounds):
    rng, rows = np.random.default_rng(seed), np.arange(3 * N_ROWS)
    log = pd.DataFrame({"episode": rows // 3, "step": rows % 3, "terminated": rows % 3 == 2})
    log["action"], log["reward"] = -rng.integers(2 + rows // 200), rng.random(len(rows))
    X = -rng.integers(2 + rows // 50)[:, None]
    check_parts(QLearningAgent(gamma=0.8), X, log, None, [3 * bound for bound in bounds])


def test_unlike_estimators_are_refused_and_nothing_changes():
    X, y = pd.DataFrame({"a": ["x", "y"]}), [0, 1]
    encoder = TargetEncoder().fit(X, y)
    before = pickle.dumps(encoder)
    for other, error, message in [
        (TargetEncoder(smooth=3).fit(X, y), ValueError, "differ in smooth"),
        (TargetEncoder().fit(X.add_prefix("b"), y), ValueError, "differ in feature_names_in_"),
        (TargetEncoder().fit(pd.DataFrame({"a": [1, 2]}), y), ValueError, "'a' held text"),
        (TargetEncoder().fit(X, ["no", "yes"]), ValueError, "mixes labels"),
        (TargetEncoder(), NotFittedError, "not fitted"),
        (MarkovChain(), TypeError, "MarkovChain into a TargetEncoder"),
    ]:
        with pytest.raises(error, match=message):
            encoder.merge(other)
        assert pickle.dumps(encoder) == before


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (TargetEncoder(joint=True), "joint=True"),
        (TargetEncoder(interactions="auto"), "List the interactions"),
        (ZScoreOutlierDetector(method="median"), "all values at once"),
    ],
)
def test_what_needs_all_rows_at_once_says_so(estimator, reason):
    assert not hasattr(estimator, "partial_fit")
    with pytest.raises(ValueError, match=reason):
        estimator.merge()


def test_agents_with_different_bins_are_not_merged():
    X = np.random.default_rng(0).random((200, 1))
    first, second = (QLearningAgent().fit(part, part[:, 0]) for part in (X[:100], X[100:]))
    with pytest.raises(ValueError, match="binned differently"):
        first.merge(second)


def test_labels_outside_the_given_classes_are_refused():
    with pytest.raises(ValueError, match="'c', which is not in classes"):
        MarkovChainClassifier().partial_fit(["ab", "ba"], ["a", "c"], classes=["a", "b"])
