"""The tokeniser's kernels: code points become spans of a cleaned text, and spans hashes or ids.

The cleaned text is the words in UTF-8, each with one space on either side. So every kind of
n-gram is a contiguous span of it. These kernels call one another, and so share a file.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from skconcepts._core.characters import APOSTROPHE, LETTER, MARK, SOLO, SPACE
from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel, unsigned

WORD, CHAR, CHAR_WB = range(3)

_LONG = np.uint64(0xFF << 56)
_BLANK, _NEWLINE = ord(" "), ord("\n")
# Callers do not pass the typing context, which a type checker cannot know.
intrinsic: Any = extending.intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def _load(typing_context: Any, data: Any, position: Any) -> Any:
    """Read eight bytes at any position. Every platform that numba supports is little-endian."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return types.uint64(data, types.intp), generate


@intrinsic
def _store(typing_context: Any, data: Any, position: Any, value: Any) -> Any:
    """Write eight bytes at any position."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.void(data, types.intp, types.int64), generate


@kernel
def clean(
    points: Array, offsets: Array, table: Array, text: Array, words: Array, rows: Array
) -> int:
    """Write the cleaned ``text``, where its ``words`` start, and each row's first word.

    Return the bits of all the entries met, or -1 as soon as the table lacks one.
    """
    end, n_words, met = 0, 0, 0
    for row in range(len(offsets) - 1):
        rows[row] = n_words
        stop, before = offsets[row + 1], SPACE
        for position in range(offsets[row], stop):
            entry = table[points[unsigned(position)]]
            role, met = entry >> 56, met | entry
            # Without branches on the common path: word ends are not predictable.
            opens = (role == SOLO) | ((role == LETTER) & (before != LETTER))
            if not SPACE <= role <= SOLO:
                if role == MARK:
                    opens = before == SPACE
                    role = LETTER if opens else before
                elif role == APOSTROPHE:
                    after = table[points[position + 1]] >> 56 if position + 1 < stop else SPACE
                    opens = before != LETTER or after != LETTER
                    role = SOLO if opens else LETTER
                elif entry == 0:
                    return -1
                else:
                    role = before
            text[unsigned(end)] = _BLANK
            end += opens
            words[unsigned(n_words)] = end
            n_words += opens
            _store(text, end, entry)
            end += entry >> 48 & 0x7F
            before = role
    text[end], words[n_words], rows[-1] = _BLANK, end + 1, n_words
    return met


@kernel
def cut(
    text: Array,
    words: Array,
    rows: Array,
    analyzer: int,
    shortest: int,
    longest: int,
    keep_short: bool,
    units: Array,
    starts: Array,
    stops: Array,
    offsets: Array,
) -> None:
    """Write each n-gram's span. If ``keep_short``, a run too short for one is itself a token."""
    n_tokens, offsets[0] = 0, 0
    gap = 1 if analyzer == WORD else 0
    for row in range(len(rows) - 1):
        first = rows[row]
        while first < rows[row + 1]:
            last = first + 1 if analyzer == CHAR_WB else rows[row + 1]
            if analyzer == WORD:
                bounds, base, n_units = words, first, last - first
            else:
                margin = 1 if analyzer == CHAR_WB else 0
                bounds, base, n_units = units, 0, 0
                stop = words[last] - 1 + margin
                for position in range(words[first] - margin, stop):
                    units[unsigned(n_units)] = position
                    n_units += text[unsigned(position)] & 0xC0 != 0x80
                units[n_units] = stop
            n = n_units if keep_short and n_units < shortest else shortest
            while n <= longest and n <= n_units:
                for unit in range(n_units - n + 1):
                    starts[unsigned(n_tokens + unit)] = bounds[unsigned(base + unit)]
                    stops[unsigned(n_tokens + unit)] = bounds[unsigned(base + unit + n)] - gap
                n_tokens, n = n_tokens + n_units - n + 1, n + 1
            first = last
        offsets[row + 1] = n_tokens


@extending.register_jitable
def _mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's finaliser, which is one-to-one."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel
def hash_spans(text: Array, starts: Array, stops: Array, hashes: Array) -> None:
    """Hash each span to 64 bits. One of under 8 bytes shares its hash with no other span."""
    for token in range(len(starts)):
        start, size = starts[token], stops[token] - starts[token]
        if size < 8:
            kept = (np.uint64(1) << np.uint64(8 * size)) - np.uint64(1)
            key = _load(text, start) & kept | np.uint64(size + 1) << np.uint64(56)
        else:
            key = _mix(np.uint64(size)) ^ _load(text, start)
            for position in range(start + 8, start + size - 8, 8):
                key = _mix(key) ^ _load(text, position)
            key = _mix(_mix(key) ^ _load(text, start + size - 8)) | _LONG
        hashes[token] = _mix(key)


@kernel
def intern(
    text: Array,
    starts: Array,
    stops: Array,
    hashes: Array,
    ids: Array,
    done: int,
    slots: Array,
    store: Array,
    bounds: Array,
    n_known: int,
    learn: bool,
) -> tuple[int, int]:
    """Write each span's id: a new one if ``learn``, else -1, where the span is not in the store.

    ``slots`` is an open-addressed table of (hash, id + 1), and ``store`` holds token ``i`` and a
    newline from ``bounds[i]``. Stop when either is full, and return ``done`` and ``n_known``.
    """
    mask = np.uint64(len(slots) // 2 - 1)
    one, two = np.uint64(1), np.uint64(2)
    for token in range(done, len(starts)):
        code, start = hashes[unsigned(token)], starts[unsigned(token)]
        size, slot = stops[unsigned(token)] - start, code & mask
        while True:
            found = np.int64(slots[two * slot + one]) - 1
            if found < 0:
                break
            if slots[two * slot] == code:
                if size < 8:
                    break
                kept, same = bounds[found], bounds[found + 1] - bounds[found] - 1 == size
                for step in range(0, size if same else 0, 8):
                    shift = step if step < size - 8 else size - 8
                    same &= _load(text, start + shift) == _load(store, kept + shift)
                if same:
                    break
            slot = (slot + one) & mask
        if found < 0 and learn:
            end = bounds[n_known]
            if n_known + 1 == len(bounds) or end + size >= len(store):
                return token, n_known
            for step in range(size):
                store[unsigned(end + step)] = text[unsigned(start + step)]
            store[end + size], bounds[n_known + 1] = _NEWLINE, end + size + 1
            slots[two * slot], slots[two * slot + one] = code, n_known + 1
            found, n_known = np.int64(n_known), n_known + 1
        ids[unsigned(token)] = found
    return len(starts), n_known
