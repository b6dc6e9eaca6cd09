"""Skip-gram and CBOW by stochastic gradient descent, with or without subwords.

The step for a word ``w`` and an input ``h`` climbs ``log σ(h·u[w]) + Σ log σ(-h·u[n])`` over noise
words ``n``. In skip-gram each neighbour's vector is an input; in CBOW their mean is. All inputs of
one window meet the same noise words, whose rows so stay in the cache.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel
from skconcepts._core.ragged import Ragged
from skconcepts.embedding._corpus import BREAK
from skconcepts.embedding._rows import NOISE_GROUP, Rows, contrast, make_rows, mix, prefetch

_NOISE_EXPONENT = 0.75
_LAST_RATE = 0.004  # of the first
# Words up to this count are never thinned, or a small corpus would lose most of itself.
_NEVER_THINNED = 100
_RUN_LENGTH, _TASK_LENGTH = 2**10, 2**15
# Singles that one task may touch, which takes a fraction of a second.
_TASK_WORK = 2**30
_AHEAD = 2  # words between fetching a row and using it
_LEAD = 8  # the same for an input, which is first used as the far end of a window
_BREAKS = np.array([BREAK], np.int32)


@dataclass
class Trainer:
    """Trains ``vectors`` in place. With ``parts``, a word's vector is the mean of those rows."""

    codes: Array
    ranks: Array
    counts: Array
    vectors: Rows
    parts: Ragged | None
    cbow: bool
    window: int
    longest_sentence: int
    n_negatives: int
    subsample: float | None
    learning_rate: float
    n_epochs: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.outputs = make_rows(len(self.counts), self.vectors.shape[1])
        self.span = min(self.window, self.longest_sentence - 1)
        self.noise = _draw_noise(self.counts, self.n_negatives, self.rng)
        chances = _keep_chances(self.counts, self.subsample)
        # The last two are for ``SKIPPED`` and ``BREAK``.
        self.chances = np.append(chances, [0, 1]).astype(np.float32)[self.ranks]
        shares = self.counts * chances / (self.counts @ chances)
        n_parts = 0 if self.parts is None else self.parts.lengths @ shares
        self.damping = None if self.parts is None else _damp(self.parts, shares, self.span)
        work = self.vectors.shape[1] * (self.span * (self.n_negatives + NOISE_GROUP) + 4 * n_parts)
        task_length = int(np.clip(_TASK_WORK // work, 16, _TASK_LENGTH))
        self.run_length = min(max(_RUN_LENGTH, 64 * self.span), task_length)
        self.n_runs = -(-len(self.codes) // self.run_length) + 1
        self.tasks_per_epoch = -(-self.n_runs // (task_length // self.run_length))
        self.n_tasks = self.n_epochs * self.tasks_per_epoch

    def tasks(self) -> Iterator[tuple[int, Array, int]]:
        """Yield each task's number, the starts of its runs of tokens, and its seed.

        Every epoch cuts the corpus at new places and shuffles the runs, so that what is learnt
        does not lean towards the documents that come last.
        """
        for epoch in range(self.n_epochs):
            starts = self.rng.permutation(self.n_runs) * self.run_length
            starts -= self.rng.integers(self.run_length)
            for number, share in enumerate(np.array_split(starts, self.tasks_per_epoch)):
                yield epoch * self.tasks_per_epoch + number, share, int(self.rng.integers(2**63))

    def run(self, task: tuple[int, Array, int]) -> None:
        """Train on one task. Threads may do so at once, without locks."""
        number, starts, seed = task
        rng = np.random.default_rng(seed)
        runs = [_BREAKS]
        for start in starts.tolist():
            runs += [self.codes[max(start, 0) : start + self.run_length], _BREAKS]
        codes = np.concatenate([*runs, _BREAKS.repeat(_AHEAD)], dtype=np.intp)
        kept = rng.random(len(codes), np.float32) < self.chances.take(codes)
        words = self.ranks.take(codes.compress(kept))
        reaches = rng.integers(1, self.window + 1, len(words), np.int32)
        cursor = int(rng.integers(len(self.noise)))
        fall = self.learning_rate * (1 - _LAST_RATE) / self.n_tasks
        rates = self.learning_rate - number * fall, fall / len(words)
        noise = self.noise, cursor, self.n_negatives
        mean = make_rows(2, self.vectors.shape[1]) if self.cbow else None
        model = reaches, self.outputs, mean, *noise, *rates
        _descend(words, self.vectors, self.parts, self.damping, self.span, model)


def _descend(
    words: Array, vectors: Rows, parts: Ragged | None, damping: Any, span: int, model: Any
) -> None:
    """Call the kernel, with room for a window of ``span`` words a side if there are subwords."""
    if parts is None:
        _train(words, vectors, words, *model, *[None] * 7)
        return
    held, before = np.split(make_rows(4 * span + 2, vectors.shape[1]), 2)
    window = before, np.arange(len(held)), np.full(parts.n_rows, -1, np.int32)
    _train(words, held, np.empty_like(words), *model, *window, vectors, *parts, damping)


def _keep_chances(counts: Array, subsample: float | None) -> Array:
    """Return the chance that each word is kept, by the formula of the word2vec tool."""
    if not subsample:
        return np.ones(len(counts))
    ratios = max(subsample * counts.sum(), _NEVER_THINNED) / counts
    return np.minimum(np.sqrt(ratios) + ratios, 1)


def _damp(parts: Ragged, shares: Array, span: int) -> Array:
    """Return, for each part of each word, how much of the word's change it takes.

    The words of a window change without seeing one another's effect on the parts that they share.
    So a part that several are expected to hold, such as the prefix of a set of ids, takes the mean
    of their changes, where the sum would overshoot.
    """
    in_window = np.minimum(2 * span * shares, 1)
    holders = np.bincount(parts.values, in_window.repeat(parts.lengths))
    return (1 / np.maximum(holders, 1)).astype(np.float32)[parts.values]


def _draw_noise(counts: Array, n_negatives: int, rng: np.random.Generator) -> Array:
    """Return shuffled noise words in their right shares, to be read in order and round again."""
    size = int(np.clip(128 * len(counts), 2**14 + 8 * n_negatives, 2**24))
    size = max(size, 16 * len(counts))
    bounds = (counts**_NOISE_EXPONENT).cumsum()
    shares = np.diff((bounds * (size / bounds[-1])).round().astype(np.intp), prepend=0)
    noise = np.arange(len(counts), dtype=np.int32).repeat(shares)
    rng.shuffle(noise)
    return noise


@kernel
def _train(
    words: Array,
    inputs: Rows,
    rows: Array,
    reaches: Array,
    outputs: Rows,
    mean: Any,
    noise: Array,
    cursor: int,
    n_negatives: int,
    rate: float,
    fall: float,
    before: Any,
    free: Any,
    last_seen: Any,
    vectors: Any,
    parts: Any,
    bounds: Any,
    damping: Any,
) -> None:
    """Train on ``words``, which start with a break and end with ``1 + _AHEAD`` of them.

    The input vector at a position is ``inputs[rows[position]]``. With subwords (the last seven
    arguments), ``inputs`` has a slot for each distinct word of the window: its vector is put
    together once as it enters, and its change is passed on to its parts once as it leaves.
    ``mean`` is two rows for CBOW's input and its change. What is None is not compiled.
    """
    n_words = len(words) - _AHEAD
    n_free = 0 if before is None else len(inputs)
    span = n_free // 2
    share = 1 / ((n_negatives + NOISE_GROUP - 1) // NOISE_GROUP)
    for centre in range(-span, n_words + span + 1):
        if before is not None:
            position = centre - span - 1
            if position >= 0 and words[position] != BREAK:
                word, slot = words[position], rows[position]
                if last_seen[word] == position:
                    mix(-1.0, before, slot, 1.0, inputs, slot)
                    for part in range(bounds[word], bounds[word + 1]):
                        mix(1.0, vectors, parts[part], damping[part], before, slot)
                    last_seen[word], free[n_free] = -1, slot
                    n_free += 1
            position = centre + span
            if position < n_words and words[position] != BREAK:
                word = words[position]
                if last_seen[word] >= 0:
                    rows[position] = rows[last_seen[word]]
                else:
                    n_free -= 1
                    slot, first, last = free[n_free], bounds[word], bounds[word + 1]
                    for part in range(first, last):
                        mix(part > first, inputs, slot, 1 / (last - first), vectors, parts[part])
                    mix(0.0, before, slot, 1.0, inputs, slot)
                    rows[position] = slot
                last_seen[word] = position
            if position + 1 < n_words and words[position + 1] != BREAK:
                word = words[position + 1]
                for part in range(bounds[word], bounds[word + 1]):
                    prefetch(vectors, parts[part])
        if centre < 0 or centre >= n_words or words[centre] == BREAK:
            continue

        cursor += n_negatives
        if cursor + (_AHEAD + 1) * n_negatives + NOISE_GROUP > len(noise):
            cursor = 0
        for k in range(n_negatives):
            prefetch(outputs, noise[cursor + _AHEAD * n_negatives + k])
        if words[centre + _AHEAD] != BREAK:
            prefetch(outputs, words[centre + _AHEAD])
        if before is None and centre + _LEAD < n_words and words[centre + _LEAD] != BREAK:
            prefetch(inputs, words[centre + _LEAD])

        low = high = centre
        while centre - low < reaches[centre] and words[low - 1] != BREAK:
            low -= 1
        while high - centre < reaches[centre] and words[high + 1] != BREAK:
            high += 1
        if low == high:
            continue
        word, step = words[centre], rate - centre * fall
        own_step = share * step
        if mean is None:
            for position in range(low, high + 1):
                row = rows[position]
                for k in range(0, n_negatives if position != centre else 0, NOISE_GROUP):
                    left = n_negatives - k
                    contrast(inputs, row, outputs, word, own_step, noise, cursor + k, left, step)
            continue
        keep = 0.0
        for position in range(low, high + 1):
            if position != centre:
                mix(keep, mean, 0, 1 / (high - low), inputs, rows[position])
                keep = 1.0
        mix(0.0, mean, 1, 1.0, mean, 0)
        for k in range(0, n_negatives, NOISE_GROUP):
            contrast(mean, 0, outputs, word, own_step, noise, cursor + k, n_negatives - k, step)
        mix(-1.0, mean, 1, 1.0, mean, 0)
        for position in range(low, high + 1):
            if position != centre:
                mix(1.0, inputs, rows[position], 1.0, mean, 1)
