import itertools
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from skconcepts.metrics import PerplexityScorer
from skconcepts.sequence import MarkovChain

pytestmark = pytest.mark.filterwarnings("ignore:No sequence in X")

STATES = "abc"
sequences = st.lists(st.sampled_from(STATES), max_size=8)
gappy = st.lists(st.sampled_from([*STATES, None]), max_size=6)
corpora = st.lists(gappy, max_size=6).map(lambda rows: [*rows, list(STATES)])
orders = st.integers(0, 3)


def by_definition(corpus, order, strength, history, state):
    counts = Counter()
    for row in corpus:
        row = ["^", *row]
        for end, length in itertools.product(range(2, len(row) + 1), range(1, order + 2)):
            if end >= length and None not in row[end - length : end]:
                counts[tuple(row[end - length : end])] += 1
    history, share = ["^", *history], 1 / len(STATES)
    for length in range(min(order, len(history)) + 1):
        context = tuple(history[len(history) - length :])
        total = sum(counts[*context, other] for other in STATES)
        share = (counts[*context, state] + strength * share) / (total + strength)
    return share


def fillings(row):
    return [list(f) for f in itertools.product(*([s] if s else STATES for s in row))]


def strip(row):
    return strip(row[:-1]) if row and row[-1] is None else row


@given(corpora, orders, sequences)
def test_probabilities_follow_the_definition(corpus, order, row):
    chain = MarkovChain(order=order, smoothing=0.7).fit(corpus)
    expected = [by_definition(corpus, order, 0.7, row, state) for state in STATES]
    np.testing.assert_allclose(chain.predict_proba([row])[0], expected)
    assert expected[STATES.index(chain.predict([row])[0])] == pytest.approx(max(expected))
    steps = [by_definition(corpus, order, 0.7, row[:t], row[t]) for t in range(len(row))]
    expected = np.log(np.multiply(steps, 1 - chain.unseen_probability_)).sum()
    assert chain.score_samples([row])[0] == pytest.approx(expected)


@given(corpora, orders, gappy.map(strip), st.sampled_from([0, 0.5, "auto"]))
def test_gaps_and_forecasts_sum_over_all_paths(corpus, order, row, smoothing):
    chain = MarkovChain(order=order, smoothing=smoothing).fit(corpus)
    known = 1 - chain.unseen_probability_

    def likelihood(row):
        return np.exp(chain.score_samples(fillings(row))).sum() / known ** row.count(None)

    assert np.exp(chain.score_samples([row])[0]) == pytest.approx(likelihood(row), 1e-9, 1e-150)
    assert chain.count_tokens([row])[0] == len(row) - row.count(None)
    ahead = chain.forecast([row], 3)[0]
    np.testing.assert_allclose(ahead.sum(axis=1), 1)
    if likelihood(row) > 1e-100:
        joint = [[likelihood([*row, *[None] * n, state]) for state in STATES] for n in range(3)]
        np.testing.assert_allclose(ahead, np.divide(joint, likelihood(row) * known), atol=1e-12)
        assert ahead[0, STATES.index(chain.predict([row])[0])] == pytest.approx(ahead[0].max())


@given(corpora, corpora, st.integers(0, 12))
def test_partial_fit_equals_fit(first, second, order):
    second = [*second, ["new", "a", "A"]]
    whole = MarkovChain(order=order).fit(first + second)
    parts = MarkovChain(order=order).partial_fit(first).partial_fit(second)
    for name in ("states_", "ngrams_", "counts_", "smoothing_", "n_tokens_"):
        np.testing.assert_array_equal(getattr(parts, name), getattr(whole, name))


def test_a_refused_batch_loses_nothing():
    chain = MarkovChain().fit([[1, 2, 1]])
    with pytest.raises(ValueError, match="held numbers at fit"):
        chain.partial_fit([["1", "2"]])
    with pytest.raises(ValueError, match="order has changed"):
        chain.set_params(order=2).partial_fit([[1, 2]])
    assert chain.n_tokens_ == 3


def test_contexts_too_long_for_one_integer_stay_distinct():
    rows = np.random.default_rng(0).integers(200, size=(50, 30))
    rows[25:, 1:] = rows[:25, 1:]
    chain = MarkovChain(order=14, smoothing=0).fit(rows)
    windows = np.lib.stride_tricks.sliding_window_view(rows, 15, axis=1).reshape(-1, 15)
    expected = np.unique(windows, axis=0, return_counts=True)[1]
    np.testing.assert_array_equal(chain.transition_table()["count"], expected)


def test_auto_smoothing_finds_the_order_and_beats_fixed_settings():
    rng = np.random.default_rng(0)
    truth = MarkovChain.from_matrix(rng.dirichlet(np.full(8, 0.3), 8))
    X, new_X = truth.sample(30, 60, random_state=0), truth.sample(30, 500, random_state=1)
    scores = [MarkovChain(order=order).fit(X).score(new_X) for order in range(5)]
    assert scores[1] > scores[0] + 0.3
    assert min(scores[1:]) > truth.score(new_X) - 0.04
    assert scores[4] > max(MarkovChain(order=4, smoothing=s).fit(X).score(new_X) for s in (1, 10))
    assert PerplexityScorer()(truth, new_X) == pytest.approx(-np.exp(-truth.score(new_X)))


def test_unseen_states_and_empty_sequences():
    chain = MarkovChain().fit([["a", "b", "a"]])
    scores = chain.score_samples([[], ["z"], ["a", "z", "b"]])
    assert scores[0] == 0
    assert np.isfinite(scores).all()
    assert np.exp(chain.score_samples([["a"], ["b"], ["z"]])).sum() == pytest.approx(1)
    assert chain.predict([["z"]]) == ["a"]
    assert MarkovChain(smoothing=0).fit(["aba"]).score_samples(["az", "aa"]).max() == -np.inf
    with pytest.raises(ValueError, match="no token"):
        chain.score([[]])


@pytest.mark.parametrize("smoothing", [0, "auto"])
def test_a_state_never_left_has_a_whole_row(smoothing):
    chain = MarkovChain(smoothing=smoothing).fit([["a", "b"], ["a", "a", "c"]])
    np.testing.assert_allclose(chain.transition_matrix().sum(axis=1), 1)
    np.testing.assert_allclose(chain.transition_matrix(), chain.predict_proba(["a", "b", "c"]))
    assert smoothing or chain.transition_matrix()[1, 1] == 1


@pytest.mark.parametrize("smoothing", [0, 3.0])
def test_samples_follow_the_model(smoothing):
    chain = MarkovChain(order=2, smoothing=smoothing).fit(["abcabbca", "bbbac", "aab"])
    paths = list(map("".join, itertools.product(STATES, repeat=4)))
    for after in (None, "aab"):
        drawn = Counter(map("".join, chain.sample(4, 20_000, after=after, random_state=0)))
        shares = np.exp(chain.score_samples([(after or "") + path for path in paths]))
        counts, possible = np.array([drawn[path] for path in paths]), shares > 0
        assert not counts[~possible].any()
        assert (
            stats.chisquare(counts[possible], shares[possible] / shares.sum() * 20_000)[1] > 0.001
        )


def test_a_float32_row_is_accepted_and_sampled_in_range():
    P = np.tile(np.float32([0.7, 0.2, 0.1]), (3, 1))
    drawn = MarkovChain.from_matrix(P).sample(100_000, random_state=0)[0]
    np.testing.assert_allclose(np.bincount(drawn) / len(drawn), P[0], atol=0.005)


def test_features_are_shares_of_tokens():
    chain = MarkovChain(sparse_output=False).set_output(transform="pandas").fit(["aab", "ba"])
    features = chain.transform(["abab", "", "zbb"])
    first = {"a": 0.5, "b": 0.5, "<start> -> a": 0.25, "a -> b": 0.5, "b -> a": 0.25}
    assert [row[row > 0].to_dict() for _, row in features.iterrows()] == [first, {}, {"b": 2 / 3}]


def test_intervals_are_wilsons():
    table = MarkovChain().fit(["aaabaabaaaab"]).transition_table(0.9)
    row = table.query("context == 'a' and state == 'b'").iloc[0]
    expected = stats.binomtest(3, 9).proportion_ci(0.9, "wilson")
    assert (row["count"], row["frequency"]) == (3, 1 / 3)
    assert (row["lower"], row["upper"]) == pytest.approx(expected)


def test_many_states_need_no_square_matrix():
    X = np.random.default_rng(0).integers(100_000, size=(5_000, 40))
    MarkovChain().fit(X[:9]).predict(X[:9])  # compiling takes memory too
    tracemalloc.start()
    chain = pickle.loads(pickle.dumps(MarkovChain().fit(X)))
    assert chain.predict(X).shape == (5_000,)
    assert np.isfinite(chain.score(X))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    with pytest.raises(ValueError, match="limit"):
        chain.transition_matrix()
