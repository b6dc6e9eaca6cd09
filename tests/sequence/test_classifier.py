import itertools

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB

from skconcepts.sequence import MarkovChain, MarkovChainClassifier
from tests.sequence.scenarios import LABELS, VISITS

RNG = np.random.default_rng(0)
ALIGNED = RNG.integers(3, size=(600, 5))
IS_SITE = RNG.random(600) < 0.4
ALIGNED[IS_SITE, 3] = ALIGNED[IS_SITE, 2]


def test_classes_are_chains_joined_by_bayes_rule():
    X, y = VISITS[:61], LABELS[:61]
    chains = [MarkovChain(order=2).fit(list(itertools.compress(X, y == c))) for c in (0, 1)]
    joint = np.column_stack(
        [c.score_samples(X) - c.count_tokens(X) * np.log1p(-c.unseen_probability_) for c in chains]
    )
    expected = softmax(joint + np.log([31, 30]), axis=1)
    np.testing.assert_allclose(MarkovChainClassifier(order=2).fit(X, y).predict_proba(X), expected)


def test_positional_order_zero_is_naive_bayes():
    ours = MarkovChainClassifier(order=0, smoothing=0, positional=True).fit(ALIGNED, IS_SITE)
    peer = CategoricalNB(alpha=1e-12).fit(ALIGNED, IS_SITE)
    np.testing.assert_allclose(ours.predict_proba(ALIGNED), peer.predict_proba(ALIGNED))


def test_positions_find_a_local_dependence():
    def accuracy(**parameters):
        model = MarkovChainClassifier(**parameters).fit(ALIGNED[:300], IS_SITE[:300])
        return model.score(ALIGNED[300:], IS_SITE[300:])

    assert accuracy(positional=True) > 0.75 > accuracy() + 0.03


@pytest.mark.parametrize("positional", [False, True])
def test_likelihoods_sum_to_one_and_over_gaps(positional):
    model = MarkovChainClassifier(order=2, positional=positional).fit(ALIGNED[:60], IS_SITE[:60])
    paths, known = (
        np.array(list(itertools.product(range(3), repeat=5))),
        1 - model.unseen_probability_,
    )
    shares = np.exp(model.score_samples(paths)) / known**5
    assert shares.sum() == pytest.approx(1)
    fits = (paths[:, [1, 4]] == [2, 0]).all(axis=1)
    assert np.exp(model.score_samples([[None, 2, None, None, 0]])) == pytest.approx(
        shares[fits].sum() * known**2
    )


def test_what_no_class_saw_is_no_evidence():
    model = MarkovChainClassifier(positional=True).fit(["aab", "abb", "bba"], [0, 0, 1])
    np.testing.assert_allclose(model.predict_proba(["", "zz"]), [[2 / 3, 1 / 3]] * 2)
    np.testing.assert_allclose(*model.predict_proba(["aba", "ababbb"]))


def test_a_sequence_impossible_in_every_class_is_refused():
    model = MarkovChainClassifier(smoothing=0).fit(["aa", "bb"], [0, 1])
    with pytest.raises(ValueError, match="Row 1 of X is impossible"):
        model.predict(["aa", "ab"])


def test_a_class_of_empty_sequences_is_fitted():
    assert MarkovChainClassifier().fit(["", "", "abab"], [0, 0, 1]).predict(
        ["", "abab"]
    ).tolist() == [0, 1]
