"""Changes that depend on neighbouring tokens. Each keeps their number, so that tags still fit."""

import re
from collections.abc import Mapping
from typing import Any

from skconcepts.text import _english
from skconcepts.text._shapes import lower, shape_of
from skconcepts.text._tokenizer import tokenize

_SECOND_HALVES = frozenset(
    written.replace("'", apostrophe)
    for half in {*_english.CLITICS, *(second for _, second in _english.FUSED)} - {"not"}
    for written in (half, half.upper())
    for apostrophe in "'’"
)
_PERFECT = {"'s": "has", "'d": "had"}
_TO_BE = {"i": "am", "you": "are", "we": "are", "they": "are"}


def expand_contractions(tokens: list[str], classes: list[Any] | None = None) -> None:
    """Write out both halves of each split contraction, in place."""
    if _SECOND_HALVES.isdisjoint(tokens):
        return
    for at in [at for at, token in enumerate(tokens) if token in _SECOND_HALVES and at]:
        first, second = lower(tokens[at - 1]), lower(tokens[at])
        following = lower(tokens[at + 1]) if at + 1 < len(tokens) else ""
        if (first, second) in _english.FUSED:
            full = _english.FUSED[first, second]
        elif second == "n't":
            full = _english.BEFORE_NOT.get(first, first), "not"
        elif (first, second) == ("let", "'s"):
            full = first, "us"
        elif second in _PERFECT and following in ("been", "got"):
            full = first, _PERFECT[second]
        elif second == "'s" and not (
            classes[at] == "verb" if classes else first in _english.BEFORE_IS
        ):
            continue
        elif second in _english.CLITICS:
            full = first, _english.CLITICS[second]
        else:
            continue
        if first == "ai" and at > 1 and full[0] == "is":
            full = _TO_BE.get(lower(tokens[at - 2]), "is"), "not"
        if full[0] != first:
            tokens[at - 1] = full[0].title() if tokens[at - 1][0].isupper() else full[0]
        tokens[at] = full[1]


class Replacements:
    """The user's words and phrases, matched on whole tokens with the longest first."""

    def __init__(self, replacements: Any, pattern: re.Pattern[str], any_case: bool) -> None:
        if not isinstance(replacements, Mapping) or not all(
            isinstance(old, str) and isinstance(new, str) and tokenize(old, pattern)
            for old, new in replacements.items()
        ):
            raise ValueError(
                "replacements must be None or a dict from words or phrases to strings; got "
                f"{replacements!r:.60}."
            )
        self.any_case = any_case
        self.phrases: dict[tuple[str, ...], str] = {}
        for old, new in replacements.items():
            # Tokens that the user made may be cut less finely than ours.
            for tokens in (tokenize(old, pattern), old.split(), [old]):
                self.phrases[tuple(self._keys(tokens))] = new
        self.firsts = {phrase[0] for phrase in self.phrases}
        self.sizes = sorted(set(map(len, self.phrases)), reverse=True)

    def _keys(self, tokens: list[str]) -> list[str]:
        if "".join(tokens).isascii():
            return list(map(str.lower, tokens)) if self.any_case else tokens
        return [lower(shape_of(t)[0]) if self.any_case else shape_of(t)[0] for t in tokens]

    def apply(self, tokens: list[str]) -> None:
        """Put each replacement in its phrase's first token, and empty the others."""
        keys, done = self._keys(tokens), 0
        for at in [at for at, key in enumerate(keys) if key in self.firsts]:
            for size in self.sizes if at >= done else ():
                if (phrase := tuple(keys[at : at + size])) in self.phrases:
                    done = at + len(phrase)
                    tokens[at:done] = [self.phrases[phrase], *[""] * (len(phrase) - 1)]
                    break
