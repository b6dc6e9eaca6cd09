"""Words, numbers, addresses, emoji and punctuation, in the manner of the English treebanks."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from skconcepts._core.validation import check_flag
from skconcepts.text import _english
from skconcepts.text._documents import Objects, TextStep, read_documents
from skconcepts.text._shapes import (
    ATTACHED,
    BLANK,
    EMOJI,
    FLAG_HALF,
    INVISIBLE,
    JOINER,
    LETTER,
    MARK,
    UPPER,
    WORD,
    locate,
    read_abbreviations,
    shape_of,
)

EMOTICON = rf"(?:[:;=][-']?(?:\)++|\(++|[DPp/](?![{WORD}/]))|<3(?![{WORD}])|\^_{{0,9}}\^)"
_ENDINGS = """
    com org net edu gov mil int info biz io ai co uk us ca au de fr jp cn eu
    doc docx xls xlsx ppt pptx pdf txt csv json xml htm html php jpg jpeg png gif zip exe py js
"""


class Tokenizer(TextStep):
    """Cut text into tokens, as the Universal Dependencies treebanks of English do.

    Abbreviations ("U.K."), numbers ("3,000.50"), dates, URLs, e-mail addresses, hashtags, emoticons
    and emoji stay whole. A letter of a script without spaces, such as Chinese, is a token. Tokens
    are in Unicode NFC and otherwise as written. Nothing is learned, so ``fit`` is optional.

    Parameters
    ----------
    split_contractions : bool, default=True
        Cut "don't" into "do" and "n't", "Ann's" into "Ann" and "'s", "gonna" into "gon" and "na".
    split_hyphens : bool, default=True
        Cut "well-known" into three tokens. A prefix stays, as in "e-mail" and "non-stop".
    abbreviations : list of str or None, default=None
        Words that keep their full stop, beside the built-in English ones.

    References
    ----------
    Silveira et al. (2014), "A gold standard dependency corpus for English", LREC.

    Examples
    --------
    >>> from skconcepts.text import Tokenizer
    >>> Tokenizer().transform(["I don't pay $3.50 in the U.K. 👍🏽"])[0]
    ['I', 'do', "n't", 'pay', '$', '3.50', 'in', 'the', 'U.K.', '👍🏽']
    >>> Tokenizer().spans(["Don't go."])[0].tolist()
    [[0, 2], [2, 5], [6, 8], [8, 9]]
    """

    _output_name = "tokens"

    def __init__(
        self,
        *,
        split_contractions: bool = True,
        split_hyphens: bool = True,
        abbreviations: Any = None,
    ) -> None:
        self.split_contractions = split_contractions
        self.split_hyphens = split_hyphens
        self.abbreviations = abbreviations

    def transform(self, X: Any) -> Objects:
        """Return a list of tokens for each string, in a 1-D array.

        A row that is a list of sentences gives a list of tokens for each sentence.
        """
        pattern, documents = self._prepare(), read_documents(X, flat_tokens=False)
        return documents.regroup([tokenize(piece, pattern) for piece in documents.pieces])

    def spans(self, X: Any) -> Objects:
        """Like ``transform``, with an array of (start, stop) in place of each list of tokens.

        Positions count the characters of the string as it was given.
        """
        pattern, documents = self._prepare(), read_documents(X, flat_tokens=False)
        found = []
        for piece in documents.pieces:
            if not isinstance(piece, str):
                raise TypeError("X holds tokens, which have no positions. Give spans the text.")
            text, shape = shape_of(piece)
            found.append(locate([match.span(1) for match in pattern.finditer(shape)], text, piece))
        return documents.regroup(found)

    def _prepare(self) -> re.Pattern[str]:
        check_flag("split_contractions", self.split_contractions)
        check_flag("split_hyphens", self.split_hyphens)
        abbreviations = read_abbreviations(self.abbreviations)
        return token_pattern(bool(self.split_contractions), bool(self.split_hyphens), abbreviations)


def tokenize(piece: str | list[str], pattern: re.Pattern[str]) -> list[str]:
    """Return the tokens of a text. Those of a list of tokens are a copy of it."""
    if not isinstance(piece, str):
        return list(piece)
    if piece.isascii():
        return pattern.findall(piece)
    text, shape = shape_of(piece)
    return [text[match.start() : match.end(1)] for match in pattern.finditer(shape)]


def _any_of(words: Iterable[str]) -> str:
    """A pattern for some words in any case, grouped by first letter so that few are tried."""
    tails: dict[str, list[str]] = {}
    for word in sorted(words, key=lambda word: (-len(word), word)):
        tails.setdefault(word[0], []).append(re.escape(word[1:]))
    groups = (
        f"[{re.escape(first + first.upper())}](?i:{'|'.join(rest)})"
        for first, rest in tails.items()
    )
    return f"(?:{'|'.join(groups)})"


@lru_cache(maxsize=32)
def token_pattern(
    split_contractions: bool, split_hyphens: bool, abbreviations: frozenset[str] = frozenset()
) -> re.Pattern[str]:
    """Compile the pattern whose first group is a token, in a text's shape.

    It takes linear time: each alternative keeps what it scans, or looks a bounded way ahead.
    """
    word, letter, end = f"[{WORD}]", f"[{LETTER}]", f"(?![{WORD}])"
    clitic = f"'(?i:s|m|d|re|ve|ll){end}"
    in_url = rf"[{WORD}!#-'*-/:;=?@\\^|~]*[{WORD}/=#]"
    known = _english.TITLES | _english.ABBREVIATIONS | {shape_of(a)[1] for a in abbreviations}

    # Most tokens are settled by these two.
    suspect_endings = sorted({"".join(halves)[-2:] for halves in _english.FUSED})
    plain = [
        rf"{letter}++(?=[ ,\n!?;)])(?<!(?i:{'|'.join(suspect_endings)}))",
        r"[,.](?=[ \n][^.]|\Z)",
    ]
    addresses = [
        rf"(?i:https?://|ftp://|mailto:|www\.){in_url}(?:\({word}{{1,99}}\)(?:{in_url})?)?",
        rf"(?={word})[{WORD}.+-]{{1,64}}+@{word}[{WORD}-]{{0,63}}+(?:\.{word}[{WORD}-]{{0,63}}+){{0,8}}",
        rf"(?:{word}[{WORD}-]{{0,63}}+\.){{1,6}}{_any_of(_ENDINGS.split())}{end}(?:/(?:{in_url})?)?",
        rf"[a-z]{{2,30}}+(?:\.[a-z]{{2,30}}+){{2,9}}{end}",  # as os.path.join
    ]
    stopped = [
        rf"(?:{letter}\.){{2,12}}(?!{letter}{{2}})(?:{letter}{end})?",
        rf"{letter}\.{letter}{end}",
        rf"{_any_of(known)}\.(?!\.[^.]|\.\.)",
        rf"{_any_of(_english.BEFORE_NUMBERS)}\.(?= ?[0-9])",
        rf"[A-HJ-Z{UPPER}]\.(?= [A-Z{UPPER}])",
    ]
    contractions = [
        rf"(?i:n't){end}",
        rf"{letter}{{1,12}}?(?=(?i:n't){end})",
        rf"(?<![{BLANK}]){clitic}",
        f"(?i:{'|'.join(f'{first}(?={second}{end})' for first, second in _english.FUSED)})",
    ]
    numbers = [
        rf"(?:[0-9]{{1,3}}[-/]){{0,2}}[0-9]{{1,3}}-[0-9]{{4}}{end}",  # telephones
        rf"[0-9]{{1,5}}-[0-9]{{2}}-[0-9]{{2,4}}{end}",
        rf"[0-9]{{1,9}}(?:[.,:][0-9]{{1,9}}){{0,4}}(?={_any_of(_english.UNITS)}{end})",
        r"[0-9]++(?:[.,:/][0-9]++){1,20}(?:[eE][-+]?[0-9]++|st|nd|rd|th)?",
        r"[0-9]{1,9}[eE][-+][0-9]++",
        rf"[0-9]{{2,4}}'s{end}",
    ]
    inner = f"(?!{clitic})'" if split_contractions else "'"
    joint = f"(?:{inner}(?={letter})|(?<=[A-Z])&(?=[A-Z]){'' if split_hyphens else '|-'})"
    words = [
        rf"(?i:[bw]/[co]{end}|n/a{end}|w/|c\+\+|[cf]\#{end})",
        rf"(?:{_any_of(_english.PREFIXES)}-(?={letter}))?{word}++(?:{joint}{word}++){{0,20}}",
    ]
    symbols = [
        rf"(?<!{word})[@#]{letter}{word}*+",
        rf"(?<![{WORD}.])\.[0-9]++",
        rf"(?<![^{BLANK}(=])[-−][0-9]++(?:[.,][0-9]++){{0,20}}{end}",
        EMOTICON,
        rf"{FLAG_HALF}{{2}}",
        rf"{EMOJI}(?:[{MARK}{INVISIBLE}]*+{JOINER}{EMOJI}){{0,8}}",
        r"[.!?]++",
        *(f"{re.escape(mark)}++" for mark in "-=*+<>~$#,/`'"),
        rf"[^{BLANK}{INVISIBLE}{JOINER}]",
    ]
    # The look-aheads spare most tokens the groups that cannot match them.
    alternatives = [
        *plain,
        rf"(?=[{WORD}+-]{{1,64}}+[.:@][^ ])(?:{'|'.join(addresses)})",
        rf"(?={letter}{{1,30}}+\.)(?:{'|'.join(stopped)})",
        *(contractions if split_contractions else []),
        rf"(?=[0-9])(?:{'|'.join(numbers)})",
        rf"(?=[{LETTER}0-9_])(?:{'|'.join(words)})",
        rf"(?:{'|'.join(symbols)})[{ATTACHED}]*+",
    ]
    return re.compile(rf"(?![{BLANK}{INVISIBLE}])({'|'.join(alternatives)})[{BLANK}]*+")
