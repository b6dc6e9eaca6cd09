"""Text as the patterns see it: in NFC, with a stand-in for each class of character beyond ASCII.

The classes are those of the core tokeniser, so all steps agree on what a word is. A shape is as
long as its text, and so a match in the one is a span of the other.
"""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core import characters
from skconcepts.text._documents import read_words

UPPER, LOWER, UNCASED = "À", "à", "ª"
MARK, INVISIBLE, JOINER = "\u0300", "\u0301", "\N{ZERO WIDTH JOINER}"
UNSPACED, EMOJI, FLAG_HALF = "■", "☺", "⚑"

# For use inside a pattern's square brackets.
LETTER = f"A-Za-z{UPPER}{LOWER}{UNCASED}"
ATTACHED = f"{MARK}{INVISIBLE}{JOINER}"
WORD = f"{LETTER}0-9_{ATTACHED}"
BLANK = r"\x00-\x20\x7f"


def _stand_in(character: str) -> str:
    if character.isascii() or character == JOINER:
        return character.replace("\0", "\x01")
    role = characters.character_table(True, False, "split").role(character)
    if role == characters.SPACE:
        return {"\x85": "\n", "\u2028": "\n", "\u2029": "\f"}.get(character, " ")
    if role == characters.LETTER:
        if character.isdecimal():
            return "0"
        return UPPER if character.istitle() else LOWER if character.islower() else UNCASED
    if role != characters.SOLO:
        return {characters.MARK: MARK, characters.IGNORED: INVISIBLE}.get(role, "'")
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return FLAG_HALF
    if character.isalpha():
        return UNSPACED
    return EMOJI if unicodedata.category(character) in ("So", "Cn") else character


# By code point, and 0 until one is first met.
_STAND_INS = np.zeros(0x110000, np.uint32)


def shape_of(text: str) -> tuple[str, str]:
    """Return a text in NFC, and its shape."""
    if text.isascii():
        return text, text
    text = unicodedata.normalize("NFC", text)
    points = characters.code_points(text)
    while "\0" in (shape := str(_STAND_INS.take(points).data, "utf-32-le")):
        new = np.unique(points[_STAND_INS.take(points) == 0]).tolist()
        _STAND_INS[new] = [ord(_stand_in(chr(point))) for point in new]
    return text, shape


def locate(spans: list[Any], text: str, original: str) -> NDArray[np.intp]:
    """Turn spans of a text in NFC into an array of spans of the original."""
    found = np.array(spans, np.intp).reshape(-1, 2)
    if text == original:
        return found
    # Both decompose to the same string, so positions in that are common ground.
    ours, theirs = (
        np.cumsum([0, *(len(unicodedata.normalize("NFD", character)) for character in form)])
        for form in (text, original)
    )
    return theirs.searchsorted(ours[found])


def lower(word: str) -> str:
    """Return a word in lower case, with a plain apostrophe."""
    # Unicode lowers İ to i and a dot, which nobody types.
    return word.lower() if word.isascii() else word.replace("İ", "i").replace("’", "'").lower()


def read_abbreviations(abbreviations: Any) -> frozenset[str]:
    """Read the parameter: any case, with or without the last full stop."""
    words = [
        lower(unicodedata.normalize("NFC", word)).strip().rstrip(".")
        for word in read_words(abbreviations, "abbreviations")
    ]
    for word in words:
        if not word.replace(".", "")[:1].isalpha() or len(word.split()) > 1 or len(word) > 30:
            raise ValueError(
                "Each of abbreviations must be one word of up to 30 characters that starts with "
                f"a letter, such as 'approx.'; got {word!r:.60}."
            )
    return frozenset(words)
