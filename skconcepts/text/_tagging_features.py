"""Tokens become numbered features: hashes of their spelling, and of their neighbours'.

Fitted taggers hold these hashes, so an attribute's meaning and the hash function never change.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from skconcepts._core.characters import code_points
from skconcepts._core.jit import kernel
from skconcepts._core.ragged import Ragged
from skconcepts.text._batches import batches

Keys = NDArray[np.uint64]

# A token's attributes. All but WORD and the shapes ignore case, and which digit a digit is.
# SHAPE is the run of character classes (Xx-d for "Covid-19"); LONG_SHAPE keeps repeats up to 4.
WORD, FOLDED, SHAPE, LONG_SHAPE, PREFIX, SUFFIX = 0, 1, 2, 3, 4, 8
MAX_PREFIX, MAX_SUFFIX = 4, 5
# The values of extra columns follow the spelling's attributes.
EXTRA = SUFFIX + MAX_SUFFIX
MAX_TERMS, NO_TERM = 3, -1

BATCH_TOKENS = 4096
_SEED, _MULTIPLIER = np.uint64(0x243F6A8885A308D3), np.uint64(0x9E3779B97F4A7C15)
_PLAIN_QUOTES = dict(zip("‘’“”", "''\"\"", strict=True))
# For each code point, its folded form and, in the high half, its class; 0 until it is first met.
_CHARACTERS = np.zeros(0x110000, np.uint64)


def make_templates(n_extra_columns: int, window: int) -> NDArray[np.intp]:
    """List the kinds of feature. Each joins up to three (attribute, offset) terms."""
    suffix = {length: SUFFIX + length - 1 for length in range(1, MAX_SUFFIX + 1)}
    templates: list[list[tuple[int, int]]] = [[], *([(a, 0)] for a in range(EXTRA))]
    templates += [[(SHAPE, 0), (suffix[2], 0)]]
    for side in (-1, 1):
        templates += [[(FOLDED, side * step)] for step in range(1, window + 1)]
        templates += [[(attribute, side)] for attribute in (SHAPE, suffix[2], suffix[3])]
        templates += [
            [(FOLDED, 0), (FOLDED, side)],
            [(SHAPE, 0), (SHAPE, side)],
            [(SHAPE, 0), (FOLDED, side)],
            [(FOLDED, 0), (SHAPE, side)],
            [(suffix[2], 0), (FOLDED, side)],
            [(FOLDED, 0), (suffix[2], side)],
            [(FOLDED, side), (FOLDED, 2 * side)],
        ]
    templates += [[(FOLDED, -1), (FOLDED, 1)], [(SHAPE, -1), (SHAPE, 0), (SHAPE, 1)]]
    for column in range(EXTRA, EXTRA + n_extra_columns):
        for length in (1, 2, 3):
            firsts = range(-window, window + 2 - length)
            templates += [[(column, first + i) for i in range(length)] for first in firsts]
        templates += [[(FOLDED, 0), (column, offset)] for offset in (-1, 0, 1)]
        templates += [[(FOLDED, side), (column, 0)] for side in (-1, 1)]
    reachable = [terms for terms in templates if all(abs(at) <= window for _, at in terms)]
    return np.array([t + [(NO_TERM, 0)] * (MAX_TERMS - len(t)) for t in reachable], np.intp)


def hash_features(
    columns: Sequence[list[str]], offsets: NDArray[np.intp], templates: NDArray[np.intp]
) -> Keys:
    """Return a (template, token) table of keys, for the sentences that ``offsets`` bound."""
    begin, end = offsets[0], offsets[-1]
    attributes = _describe(columns[0][begin:end])
    if len(columns) > 1:
        extras = [_describe(column[begin:end])[WORD] for column in columns[1:]]
        attributes = np.vstack([attributes, *extras])
    keys = np.empty((len(templates), end - begin), np.uint64)
    _combine(attributes, offsets - begin, templates, keys)
    return keys


def number_features(
    columns: Sequence[list[str]], offsets: NDArray[np.intp], templates: NDArray[np.intp]
) -> tuple[Ragged, Keys]:
    """Return each sentence's (token, template) feature numbers, and the keys of 1, 2, 3..."""
    index = FeatureIndex(np.empty(0, np.uint64))
    numbers = np.empty((offsets[-1], len(templates)), np.int32)
    for first, stop in batches(offsets, BATCH_TOKENS):
        keys = hash_features(columns, offsets[first : stop + 1], templates)
        numbers[offsets[first] : offsets[stop]] = index.learn(keys)
    return Ragged(numbers, offsets), index.keys().copy()


class FeatureIndex:
    """Numbers keys from 1, in order of appearance. 0 stands for any other key."""

    _size: int

    def __init__(self, keys: Keys) -> None:
        self._rebuild(keys, len(keys))

    def keys(self) -> Keys:
        """Return the keys in the order of their numbers."""
        return self._keys[1 : self._size + 1]

    def learn(self, keys: Keys) -> NDArray[np.int32]:
        """Number a (template, token) table as (token, template), adding the keys that are new."""
        if self._size + keys.size >= len(self._keys):
            self._rebuild(self.keys(), 2 * (self._size + keys.size))
        numbers = np.empty(keys.shape[::-1], np.int32)
        self._size = _number(keys, self._slots, self._keys, self._size, True, numbers)
        return numbers

    def find(self, keys: Keys) -> NDArray[np.int32]:
        """Like ``learn``, but leave the index as it is."""
        numbers = np.empty(keys.shape[::-1], np.int32)
        _number(keys, self._slots, self._keys, self._size, False, numbers)
        return numbers

    def _rebuild(self, keys: Keys, capacity: int) -> None:
        self._slots = np.zeros(2 << capacity.bit_length(), np.int32)
        self._keys, self._size = np.zeros(len(self._slots) // 2 + 1, np.uint64), 0
        self.learn(np.array(keys, ndmin=2))


def _describe(tokens: list[str]) -> Keys:
    """Return the (attribute, token) table of hashes."""
    joined = " ".join(tokens)
    if not (joined.isascii() or unicodedata.is_normalized("NFC", joined)):
        tokens = [unicodedata.normalize("NFC", token) for token in tokens]
        joined = " ".join(tokens)
    points = code_points(joined)
    entries = _CHARACTERS.take(points)
    if not entries.all():
        new = np.unique(points[entries == 0])
        _CHARACTERS[new] = [_character_entry(chr(point)) for point in new.tolist()]
        entries = _CHARACTERS.take(points)
    attributes = np.empty((EXTRA, len(tokens)), np.uint64)
    _spell(points, entries, np.fromiter(map(len, tokens), np.intp, len(tokens)), attributes)
    return attributes


def _character_entry(character: str) -> int:
    category = unicodedata.category(character)
    folded = "0" if category == "Nd" else _PLAIN_QUOTES.get(character, character.lower()[0])
    classes = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Lm": "o", "Nd": "d", "So": "s"}
    kind = "o" if category[0] == "M" else classes.get(category, folded)
    return (ord(kind) + 1) << 32 | ord(folded)


@register_jitable
def _mix(state: Any, value: Any) -> Any:
    state = (state ^ np.uint64(value)) * _MULTIPLIER
    return state ^ (state >> np.uint64(32))


@kernel
def _spell(points: Any, entries: Keys, lengths: Any, attributes: Keys) -> None:
    begin = 0
    for token in range(len(lengths)):
        length = lengths[token]
        word = folded = shape = long_shape = prefix = suffix = _SEED
        last_kind, run = np.uint64(0), 0
        for i in range(length):
            kind = entries[begin + i] >> np.uint64(32)
            word = _mix(word, points[begin + i])
            folded = _mix(folded, np.uint32(entries[begin + i]))
            run = run + 1 if kind == last_kind else 0
            last_kind = kind
            if run == 0:
                shape = _mix(shape, kind)
            if run < 4:
                long_shape = _mix(long_shape, kind)
        attributes[WORD, token], attributes[FOLDED, token] = word, folded
        attributes[SHAPE, token], attributes[LONG_SHAPE, token] = shape, long_shape
        for i in range(MAX_SUFFIX):
            if i < length:
                prefix = _mix(prefix, np.uint32(entries[begin + i]))
                suffix = _mix(suffix, np.uint32(entries[begin + length - 1 - i]))
            if i < MAX_PREFIX:
                attributes[PREFIX + i, token] = prefix
            attributes[SUFFIX + i, token] = suffix
        begin += length + 1


@kernel
def _combine(attributes: Keys, offsets: Any, templates: Any, keys: Keys) -> None:
    for template in range(len(templates)):
        for term in range(MAX_TERMS):
            attribute, shift = templates[template, term, 0], templates[template, term, 1]
            if term and attribute == NO_TERM:
                break
            first = _mix(_SEED, template)
            for sentence in range(len(offsets) - 1):
                begin, end = offsets[sentence], offsets[sentence + 1]
                for token in range(begin, end):
                    inside = attribute != NO_TERM and begin <= token + shift < end
                    value = attributes[attribute, token + shift] if inside else np.uint64(0)
                    keys[template, token] = _mix(keys[template, token] if term else first, value)


@kernel
def _number(keys: Keys, slots: Any, known: Keys, size: int, learn: bool, numbers: Any) -> int:
    mask = np.uint64(len(slots) - 1)
    for template in range(keys.shape[0]):
        for token in range(keys.shape[1]):
            key = keys[template, token]
            slot = key & mask
            while slots[slot] and known[slots[slot]] != key:
                slot = (slot + np.uint64(1)) & mask
            if learn and not slots[slot]:
                size += 1
                slots[slot], known[size] = size, key
            numbers[token, template] = slots[slot]
    return size
