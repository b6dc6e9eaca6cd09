"""Texts cut at their words, so that words can be taken out and all else left as it was."""

import re
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.characters import IGNORED, LETTER, MARK, SOLO, character_table, code_points
from skconcepts._core.ragged import Ragged

# The tokeniser's rule for a word, over the roles of characters. The tokeniser itself reports
# places in a cleaned text, and a model must see the text with its own case and punctuation.
_WORD = re.compile(
    b"[%c%c][%c%c%c]*|%c[%c%c]*" % (LETTER, MARK, LETTER, MARK, IGNORED, SOLO, MARK, IGNORED)
)


class Document:
    """One text. Its features are its distinct words, folded, in order of appearance."""

    def __init__(self, text: str) -> None:
        spans = [match.span() for match in _WORD.finditer(_roles(text))]
        cuts = [0, *(cut for span in spans for cut in span), len(text)]
        pieces = np.array([text[a:b] for a, b in pairwise(cuts)], object)
        spellings = dict.fromkeys(pieces[1::2])
        names = dict(zip(spellings, _fold(list(spellings)), strict=True))
        self.words = list(dict.fromkeys(filter(None, names.values())))
        numbers = {word: number for number, word in enumerate(self.words)}
        # Each piece's word; one past the last word for what lies between them.
        owners = np.full(len(pieces), len(self.words))
        owners[1::2] = [numbers.get(names[piece], len(self.words)) for piece in pieces[1::2]]
        self.pieces, self.owners = pieces[pieces != ""].tolist(), owners[pieces != ""]

    def variants(self, keep: NDArray[np.bool_]) -> list[str]:
        """Return the text with only some words, for each row of ``keep`` (n_variants, n_words)."""
        shown = np.column_stack([keep, np.ones(len(keep), np.bool_)]).take(self.owners, axis=1)
        return ["".join(compress(self.pieces, flags.tobytes())) for flags in shown]


def vocabulary(texts: list[str]) -> NDArray[np.object_]:
    """Return the sorted words of some texts, as ``Document`` names them."""
    return np.sort(_tokenize(texts)[0])


def _fold(spellings: list[str]) -> list[str]:
    """Return the tokeniser's token for each spelling, or "" if it sees none."""
    words, found = _tokenize(spellings)
    tokens = np.append(words[found.values], "")
    return tokens[np.where(found.lengths > 0, found.offsets[:-1], -1)].tolist()


def _tokenize(texts: list[str]) -> tuple[NDArray[np.object_], Ragged]:
    from skconcepts._core.tokens import Lexicon, TokenRule  # numba, which tables do without

    found = (lexicon := Lexicon()).learn(texts, TokenRule())
    return lexicon.tokens(), found


def _roles(text: str) -> bytes:
    points, table = code_points(text), character_table(True, True, "drop")
    table.describe(points)
    return (table.entries[points] >> 56).astype(np.uint8).tobytes()
