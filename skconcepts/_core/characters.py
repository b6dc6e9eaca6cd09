"""What each Unicode character does in a word, as a table for the tokeniser's kernel."""

import unicodedata
from bisect import bisect
from functools import cache

import numpy as np
from numpy.typing import NDArray

# SPACE ends a word, LETTER starts or continues one, and SOLO is a word by itself. MARK stays with
# what precedes it, an APOSTROPHE is a LETTER between letters and else SOLO, and IGNORED vanishes.
SPACE, LETTER, SOLO, MARK, APOSTROPHE, IGNORED = range(1, 7)

# Set in the entry of a character that NFC may change, alone or with the one before it.
UNSETTLED = 1 << 55

_PAGE_SIZE = 128

# Scripts written without spaces, as (first, past the last) code points.
_UNSPACED = (
    *(0x0E00, 0x0F00),  # Thai, Lao
    *(0x1000, 0x10A0),  # Myanmar
    *(0x1780, 0x1800),  # Khmer
    *(0x1950, 0x1AB0),  # Tai scripts
    *(0x2E80, 0x3130),  # radicals, kana, Bopomofo
    *(0x31A0, 0xA4D0),  # Han, Yi
    *(0xF900, 0xFB00),  # compatibility Han
    *(0xFF66, 0xFFA0),  # half-width kana
    *(0x20000, 0x40000),  # rare Han
)
_FIRST_PICTOGRAPH = 0x2600


def fold_case(text: str) -> str:
    """Return text as the tokeniser writes it under ``lowercase``."""
    # Unicode folds İ to i and a dot, which nobody types.
    return unicodedata.normalize("NFC", text.replace("İ", "i").casefold())


def code_points(text: str) -> NDArray[np.uint32]:
    """Return a text's characters as a read-only array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _may_change(character: str) -> bool:
    category, point = unicodedata.category(character), ord(character)
    # Beside marks, only Hangul's jamo and letters of some rare scripts join the character before.
    joins = category == "Lo" and (0x1100 <= point < 0x1200 or 0x10000 <= point < 0x20000)
    return joins or category[0] == "M" or not unicodedata.is_normalized("NFC", character)


class CharacterTable:
    """An entry for each code point: its role, and the bytes that it is written as.

    From the top, an entry holds the role (8 bits), ``UNSETTLED`` (1), the number of bytes (7) and
    the bytes (48). Describing all of Unicode takes seconds, so an entry is 0 until its page is met.
    """

    def __init__(self, by_word: bool, lowercase: bool, punctuation: str) -> None:
        self.by_word, self.lowercase, self.punctuation = by_word, lowercase, punctuation
        self.entries = np.zeros(0x110000, np.int64)
        self.describe(np.zeros(1, np.uint32))

    def describe(self, points: NDArray[np.uint32]) -> None:
        """Fill in the pages of these code points, where that is still to do."""
        for page in np.unique(points[self.entries[points] == 0] // _PAGE_SIZE).tolist():
            span = slice(page * _PAGE_SIZE, (page + 1) * _PAGE_SIZE)
            characters = map(chr, range(span.start, span.stop))
            self.entries[span] = [self._entry(c) | UNSETTLED * _may_change(c) for c in characters]

    def _entry(self, character: str) -> int:
        role = self.role(character)
        if role in (SPACE, IGNORED):
            return role << 56
        if role == SOLO and not self.by_word:
            role = LETTER
        if self.lowercase:
            character = fold_case(character)
        written = character.encode()
        return role << 56 | len(written) << 48 | int.from_bytes(written, "little")

    def role(self, character: str) -> int:
        """Return what a character does in a word."""
        category, point = unicodedata.category(character), ord(character)
        if category[0] == "Z" or category in ("Cc", "Cs") or character == "\N{ZERO WIDTH SPACE}":
            return SPACE
        if 0xFE00 <= point <= 0xFE0F:  # variation selectors only choose a glyph
            return IGNORED
        if category[0] == "M" or point in (0x200C, 0x200D) or 0x1F3FB <= point <= 0x1F3FF:
            return MARK  # with the joiners and the skin tones
        if category == "Cf":
            return IGNORED
        if self.punctuation == "attach":
            return LETTER
        if category[0] in "LN" or character == "_":
            return SOLO if category[0] == "L" and bisect(_UNSPACED, point) % 2 else LETTER
        # Emoji carry meaning, and so may characters that are newer than this Python.
        if category in ("So", "Cn", "Co") and point >= _FIRST_PICTOGRAPH:
            return SOLO
        if self.punctuation == "drop":
            return SPACE
        if self.punctuation == "delete":
            return IGNORED
        return APOSTROPHE if self.by_word and character in "'’" else SOLO


character_table = cache(CharacterTable)
