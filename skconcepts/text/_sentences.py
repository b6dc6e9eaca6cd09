"""Where sentences end."""

import re
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from skconcepts._core.columns import object_array
from skconcepts._core.validation import check_flag
from skconcepts.text import _english
from skconcepts.text._abbreviations import find_abbreviations
from skconcepts.text._documents import Objects, TextStep, as_sentences, read_documents
from skconcepts.text._shapes import (
    BLANK,
    INVISIBLE,
    WORD,
    locate,
    lower,
    read_abbreviations,
    shape_of,
)

_CLOSERS = ")]}”»」』）"
_OPENERS = "\"'([{“‘«„¿¡*_"
_UNSPACED_STOPS = "。！？｡"
_STOPS = f".!?…‼⁇⁈⁉।॥؟۔։።။{_UNSPACED_STOPS}"
_TRIMMED = "".join(map(chr, [*range(0x21), 0x7F])) + INVISIBLE
_REACH = 40  # how far from a stop the words that decide it are looked for

# Starting with one set of characters lets the search skip all the others quickly.
_CANDIDATE = re.compile(
    rf"[{_STOPS}\n\r\f](?:(?<=[\n\r\f])[{BLANK}]*+"  # a line break, or a stop with:
    rf"|([{_STOPS}]*+(?: \.(?= )){{0,9}})"  # more stops,
    rf"([{re.escape(_CLOSERS)}\"'“*_]*+(?:\[[0-9]{{1,3}}\]){{0,9}})"  # closers and citations,
    rf"(?: ?[:;]-?[()DP](?![{WORD}]))?([{BLANK}]*+))"  # an emoticon, and the gap
)
_NEXT_WORD = re.compile(rf"[{re.escape(_OPENERS)}]{{0,4}}([{WORD}]{{0,{_REACH}}})(\.?)")
_LAST_WORD = re.compile(rf"[{WORD}.]*+")  # on reversed text
_ITEM = re.compile(r"(?:[-*•‣▪]|\(?[0-9]{1,2}[.)]) ")
_NUMBERING = re.compile(r"[0-9]{1,2}(?:\.[0-9]{1,2}){0,3}|[a-z]|[ivx]{1,4}")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")


class SentenceSplitter(TextStep):
    """Cut documents into sentences.

    A sentence ends at a blank line, before a line that starts a list item, and at a full stop,
    question mark or exclamation mark with the quotes and brackets that close it. It does not end
    inside a number or a URL, or after a title or an initial. After another abbreviation, it ends
    only if a word such as "The" or "She" follows. ``fit`` is optional.

    Parameters
    ----------
    abbreviations : list of str or None, default=None
        Your own, beside the built-in English ones. Case and the last full stop do not matter.
    learn_abbreviations : bool, default=True
        At ``fit``, find the short words that nearly always come with a full stop, and often in
        the middle of a sentence.
    split_lines : bool, default=False
        End a sentence at every line break. By default lines may be wrapped.

    Attributes
    ----------
    abbreviations_ : list of str
        Those learned at ``fit``, in lower case.

    References
    ----------
    Kiss and Strunk (2006), "Unsupervised multilingual sentence boundary detection", Computational
    Linguistics 32(4).

    Examples
    --------
    >>> from skconcepts.text import SentenceSplitter
    >>> text = "Ms. Lee left the U.K. today. She is well."
    >>> SentenceSplitter().transform([text])[0]
    ['Ms. Lee left the U.K. today.', 'She is well.']
    >>> SentenceSplitter().spans([text])[0].tolist()
    [[0, 28], [29, 41]]
    """

    _output_name = "sentences"

    def __init__(
        self,
        *,
        abbreviations: Any = None,
        learn_abbreviations: bool = True,
        split_lines: bool = False,
    ) -> None:
        self.abbreviations = abbreviations
        self.learn_abbreviations = learn_abbreviations
        self.split_lines = split_lines

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn abbreviations from the text in X. y is ignored."""
        self._prepare()
        texts = [piece for piece in read_documents(X).pieces if isinstance(piece, str)]
        self.abbreviations_ = find_abbreviations(texts) if self.learn_abbreviations else []
        return self

    def transform(self, X: Any) -> Objects:
        """Return each row's list of sentences, in a 1-D array.

        A row may also be a list of paragraphs, or of tokens, which gives lists of tokens.
        """
        rules, documents = self._prepare(), read_documents(X)
        groups = documents.groups(list(map(rules.split, documents.pieces)))
        return object_array([as_sentences(list(chain.from_iterable(group))) for group in groups])

    def spans(self, X: Any) -> Objects:
        """Return an array of each sentence's (start, stop), for each string of X."""
        rules, documents = self._prepare(), read_documents(X)
        if not all(isinstance(piece, str) for piece in documents.pieces):
            raise TypeError("X holds tokens, which have no positions. Give spans the text.")
        return documents.regroup(
            [np.array(rules.spans(text), np.intp).reshape(-1, 2) for text in documents.pieces]
        )

    def _obstacle(self) -> str | None:
        if self.learn_abbreviations:
            return "it learns from all rows at once. Freeze it, or pass learn_abbreviations=False."
        return None

    def _prepare(self) -> "Boundaries":
        check_flag("learn_abbreviations", self.learn_abbreviations)
        check_flag("split_lines", self.split_lines)
        extra = read_abbreviations(self.abbreviations).union(getattr(self, "abbreviations_", ()))
        return Boundaries(extra, bool(self.split_lines))


class Boundaries(NamedTuple):
    """The rules, with the abbreviations that are not built in."""

    abbreviations: frozenset[str] = frozenset()
    split_lines: bool = False

    def split(self, piece: str | list[str]) -> list[Any]:
        """Return the sentences of a text, or of a list of tokens."""
        if isinstance(piece, str):
            return [piece[start:stop] for start, stop in self.spans(piece)]
        written, in_quote = [], False
        for token in piece:
            in_quote ^= token == '"'
            closes = token in _CLOSERS or token[:1] in _STOPS or (token == '"' and not in_quote)
            written.append(token if closes else f" {token}")
        ends = list(accumulate(map(len, written)))
        starts = [start for start, _ in self.spans("".join(written))[1:]]
        cuts = sorted({0, *np.searchsorted(ends, starts, "right").tolist(), len(piece)})
        return [piece[start:stop] for start, stop in pairwise(cuts)]

    def spans(self, original: str) -> list[Any]:
        """Return each sentence's (start, stop), without the white space around it."""
        text, shape = shape_of(original)
        size = len(shape.rstrip(_TRIMMED))
        start, found = len(shape) - len(shape.lstrip(_TRIMMED)), []
        for match in _CANDIDATE.finditer(shape, start, size):
            if match.end() < size and self._ends(match, text, start):
                stop = start + len(shape[start : match.end()].rstrip(_TRIMMED))
                found += [(start, stop)] if stop > start else []
                start = match.end()
        found += [(start, size)] if size > start else []
        return found if text is original else locate(found, text, original).tolist()

    def _ends(self, match: re.Match[str], text: str, start: int) -> bool:
        shape, position, after = match.string, match.start(), match.end()
        more_stops, closers, gap = match.groups()
        if gap is None:
            return self._ends_at_break(match[0], shape, after)
        stop = shape[position]
        if gap not in ("", " ") and self._ends_at_break(gap, shape, after):
            return True
        if stop in _UNSPACED_STOPS:
            return not closers or bool(gap) or shape[after] in "「『“"
        if not gap or shape[after] in ",;:)":
            return False
        ahead = _NEXT_WORD.match(shape, after)
        assert ahead is not None
        following = text[ahead.start(1) : ahead.end(1)]
        goes_on = following[:1].islower()
        if stop == "…" or (stop == "." and more_stops.endswith(".")):
            return following[:1].isupper() and following != "I"
        if stop != "." or more_stops:
            return not (goes_on and closers)

        behind = _LAST_WORD.match(shape[max(start, position - _REACH) : position][::-1])
        assert behind is not None
        first = position - behind.end()
        word = lower(written := text[first:position].lstrip("."))
        if word in _english.TITLES and not closers and written not in _english.NOT_TITLES:
            return False
        if word in _english.BEFORE_NUMBERS and following[:1].isdigit():
            return False
        if first == start and _NUMBERING.fullmatch(word):
            return False
        is_initial = (
            len(word) == 1 and word.isalpha() and shape[first - 1 : first] not in ("'", "/")
        )
        if (
            word in _english.ABBREVIATIONS
            or word in self.abbreviations
            or word in _english.TITLES
            or (is_initial and word != word.upper())
            or ("." in word and _INITIALS.fullmatch(word))
        ):
            next_is_initial = len(following) == 1 and bool(ahead[2])
            return (
                following.istitle()
                and lower(following) in _english.STARTERS
                and not next_is_initial
            )
        return not (goes_on and closers)

    def _ends_at_break(self, gap: str, shape: str, after: int) -> bool:
        n_breaks = gap.count("\n") + gap.count("\r") - gap.count("\r\n") + 2 * gap.count("\f")
        return n_breaks > 1 or (
            n_breaks == 1 and (self.split_lines or bool(_ITEM.match(shape, after)))
        )
