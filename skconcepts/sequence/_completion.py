"""Completing a partly typed word, with a model of words or of characters.

Tokens are sorted, so those that share a prefix have adjacent codes. The end of a text and the
unknown token follow them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, object_array
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts.sequence._counts import SHIFT
from skconcepts.sequence._input import count_up
from skconcepts.sequence._trie import ROOT, START_NODE, BackoffModel
from skconcepts.sequence._walk import forecast, walk

Completions = list[tuple[str, float]]

_LAST_CHARACTER = chr(0x10FFFF)
_LONGEST_WORD = 50
_BEAM_WIDTH = 64


def complete_word(
    model: BackoffModel, words: NDArray[Any], history: Codes, typed: str, n_best: int
) -> Completions:
    """Return the likeliest known words that start with ``typed``."""
    shares = forecast(model, Ragged(history, np.array([0, len(history)])), 1)[0, 0]
    low, high = words.searchsorted(object_array([typed, typed + _LAST_CHARACTER]))
    shares = shares[low:high] / (shares[low:high].sum() if typed else 1)
    best = np.argpartition(-shares, n_best)[:n_best] if n_best < len(shares) else range(len(shares))
    return _best_first([(words[low + i], float(shares[i])) for i in best], n_best)


def complete_characters(
    model: BackoffModel, characters: NDArray[Any], history: Codes, typed: str, n_best: int
) -> Completions:
    """Return the likeliest ways to finish a word, by beam search."""
    is_letter = characters != " "
    beam, shares, found = history[None], np.ones(1), []
    for _ in range(_LONGEST_WORD):
        rows = Ragged(beam.ravel(), np.arange(len(beam) + 1) * beam.shape[1])
        ahead = forecast(model, rows, 1)[:, 0] * shares[:, None]
        endings = ahead[:, :-2] @ ~is_letter + ahead[:, -2]
        words = (typed + "".join(characters[added]) for added in beam[:, len(history) :])
        found += [pair for pair in zip(words, endings.tolist(), strict=True) if pair[0]]
        found = _best_first(found, n_best)
        onward = (ahead[:, :-2] * is_letter).ravel()
        best = (-onward).argsort()[: max(_BEAM_WIDTH, n_best)]
        best = best[onward[best] > (found[-1][1] if len(found) == n_best else 0)]
        if not len(best):
            break
        beam = np.column_stack([beam[best // len(characters)], best % len(characters)])
        shares = onward[best]
    return found


def word_confidence(
    model: BackoffModel, words: NDArray[Any], texts: Ragged, tokens: Codes, lengths: Codes
) -> Floats:
    """Return the probability of some tokens, each after 0 to ``length - 1`` of its characters."""
    contexts, log_shares = _follow(model, texts)
    codes, typed = texts.values[tokens].repeat(lengths), count_up(lengths)
    shares = np.exp(log_shares[tokens]).repeat(lengths) * (codes < len(words))
    narrowed = ((typed > 0) & (codes < len(words))).nonzero()[0]
    radix = lengths.max(initial=1)
    distinct, groups = np.unique(codes[narrowed] * radix + typed[narrowed], return_inverse=True)
    pairs = zip(words[distinct // radix], (distinct % radix).tolist(), strict=True)
    prefixes = object_array([word[:size] for word, size in pairs])
    low, high = (
        words.searchsorted(bound)[groups] for bound in (prefixes, prefixes + _LAST_CHARACTER)
    )
    shares[narrowed] /= _mass(model, contexts[tokens].repeat(lengths)[narrowed], low, high)
    return np.minimum(shares, 1)


def character_confidence(
    model: BackoffModel, characters: NDArray[Any], texts: Ragged, firsts: Codes, lengths: Codes
) -> Floats:
    """Like ``word_confidence``, for words that are runs of tokens from ``firsts`` on."""
    contexts, log_shares = _follow(model, texts)
    ends = firsts + lengths
    boundaries = [*(characters == " ").nonzero()[0], len(characters)]
    ending = sum(_mass(model, contexts[ends], code, code + 1) for code in boundaries)
    # An unknown character cannot be offered.
    log_shares[texts.values > len(characters)] = -1e3
    before = np.append(0, log_shares.cumsum())
    rest = before[ends].repeat(lengths) - before[firsts.repeat(lengths) + count_up(lengths)]
    return np.exp(rest) * np.repeat(ending, lengths)


def _best_first(found: Completions, n_best: int) -> Completions:
    return sorted(found, key=lambda pair: (-pair[1], pair[0]))[:n_best]


def _follow(model: BackoffModel, texts: Ragged) -> tuple[Codes, Floats]:
    """Return each token's context and log-likelihood. No text is empty: each has its end."""
    found = walk(model, texts, tokens=True)
    before = np.roll(found.nodes, 1)
    before[texts.offsets[:-1]] = START_NODE
    return model.context[before], found.token_log_likelihood


def _mass(model: BackoffModel, contexts: Codes, low: Any, high: Any) -> Floats:
    """Return the probability, after each context, of the codes from ``low`` up to ``high``."""
    keys = model.parent[SHIFT:] * model.n_symbols + model.symbol[SHIFT:]
    owned = np.append(0, model.own[SHIFT:].cumsum())
    total, weight = np.zeros(len(contexts)), np.ones(len(contexts))
    while weight.any():
        begin, end = (keys.searchsorted(contexts * model.n_symbols + code) for code in (low, high))
        total += weight * (owned[end] - owned[begin])
        weight *= model.backoff[contexts] * (contexts != ROOT)
        contexts = model.suffix[contexts]
    return total
