"""Finding a corpus's abbreviations, without labels."""

import math
import re
from collections import Counter
from itertools import pairwise

from skconcepts.text import _english
from skconcepts.text._shapes import LETTER, WORD, lower, shape_of

_WORD_AND_STOP = re.compile(rf"(?<![{WORD}.'/@-])([{LETTER}][{WORD}]*+)(\.(?=,|\Z))?")
_KNOWN = _english.TITLES | _english.ABBREVIATIONS | _english.STOP_WORDS
_MIN_USES, _LONGEST, _PUNKT_THRESHOLD = 3, 12, 0.3


def find_abbreviations(texts: list[str]) -> list[str]:
    """Return the words that are tied to a full stop which, half the time, ends no sentence."""
    chunks: Counter[str] = Counter()
    for text in texts:
        chunks.update(text.split())
    stopped: Counter[str] = Counter()
    bare: Counter[str] = Counter()
    written = {}  # the word that each chunk ends with, where a stop follows it
    for chunk, count in chunks.items():
        text, shape = shape_of(chunk)
        for match in _WORD_AND_STOP.finditer(shape):
            word = text[match.start() : match.end(1)]
            (stopped if match[2] else bare)[lower(word)] += count
            if match[2]:
                written[chunk] = word
    rate = (stopped.total() + 1) / (stopped.total() + bare.total() + 2)
    suspects = {word for word, count in stopped.items() if _is_tied(word, count, bare[word], rate)}
    written = {chunk: word for chunk, word in written.items() if lower(word) in suspects}

    # Text without capitals cannot show where a sentence goes on.
    has_capitals = 50 * sum(n for chunk, n in chunks.items() if chunk.istitle()) > chunks.total()
    going_on: Counter[str] = Counter()
    for text in texts if suspects else ():
        for chunk, following in pairwise(text.split()):
            if word := written.get(chunk, ""):
                is_common = lower(following) in chunks or lower(following) in _english.STARTERS
                is_name = word.istitle() and following.istitle() and not is_common
                goes_on = following[0].isdigit() or (has_capitals and following[0].islower())
                going_on[lower(word)] += is_name or goes_on or chunk[-1] != "."
    return sorted(word for word in suspects if 2 * going_on[word] >= stopped[word])


def _is_tied(word: str, n_stopped: int, n_bare: int, rate: float) -> bool:
    """Punkt's test: a likelihood ratio, less a penalty for length and for each use with no stop."""
    if (
        n_stopped < _MIN_USES
        or not 1 < len(word) <= _LONGEST
        or not word.isalpha()
        or word in _KNOWN
    ):
        return False
    evidence = n_stopped * math.log(0.99 / rate) + n_bare * math.log(0.01 / (1 - rate))
    return 2 * evidence * math.exp(-len(word) - n_bare * math.log(len(word))) >= _PUNKT_THRESHOLD
