"""Small seeded problems whose answers are known by construction."""

import numpy as np


def motif_signals(n_rows, seed=0):
    """Noisy signals of two channels and unequal length, with a rise or a fall somewhere."""
    rng = np.random.default_rng(seed)
    y, X = rng.integers(2, size=n_rows), []
    for label in y:
        signal = rng.normal(0, 0.3, (rng.integers(5, 24), 2))
        start = rng.integers(len(signal) - 2)
        signal[start : start + 3, 0] += [-2, 0, 2] if label else [2, 0, -2]
        X.append(signal)
    return X, y


def ordered_texts(n_rows, seed=0):
    """Texts whose class is whether "cat" comes before "dog", which no bag of words can tell."""
    rng = np.random.default_rng(seed)
    rows = [
        rng.permutation(["cat", "dog", *rng.choice(["a", "the", "saw"], rng.integers(4))]).tolist()
        for _ in range(n_rows)
    ]
    return list(map(" ".join, rows)), np.array([r.index("cat") < r.index("dog") for r in rows])


def squares(n_rows, side=12, seed=0):
    """Images of a faint square in noise, and its mask."""
    rng = np.random.default_rng(seed)
    masks = np.zeros((n_rows, side, side), int)
    for mask, (top, left) in zip(masks, rng.integers(side - 4, size=(n_rows, 2)), strict=True):
        mask[top : top + 5, left : left + 5] = 1
    return masks + rng.normal(0, 0.7, masks.shape), masks
