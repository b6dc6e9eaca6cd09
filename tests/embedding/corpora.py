"""Seeded text in which each word belongs to one topic."""

import numpy as np


def topic_sentences(n_sentences=300, n_topics=3, n_words=10, length=8, seed=0):
    """Token lists such as ["a3", "a7", ...], where the letter is the topic; and their topics."""
    rng = np.random.default_rng(seed)
    topics = np.arange(n_sentences) % n_topics
    draws = rng.integers(n_words, size=(n_sentences, length))
    rows = zip(topics, draws, strict=True)
    return [[f"{chr(97 + topic)}{word}" for word in words] for topic, words in rows], topics


def purity(model, words=None):
    """The share of words whose three nearest neighbours are all of their own topic."""
    words = model.vocabulary_ if words is None else words
    return np.mean(
        [
            all(near[0] == word[0] for near, _ in model.most_similar(word, n_words=3))
            for word in words
        ]
    )
