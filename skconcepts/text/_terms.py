"""Counting n-grams: from documents to tallies, and from tallies to sorted terms."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Array
from skconcepts._core.ragged import Ragged
from skconcepts._core.texts import PADDING
from skconcepts._core.tokens import Lexicon, TokenRule
from skconcepts.text._batches import batches
from skconcepts.text._documents import Documents
from skconcepts.text._term_kernels import COLUMN_SHIFT, ROW_SHIFT, count_terms, sort_by_digit

_BATCH_CHARACTERS = 2**15
_SORTING_ROUNDS = 6
_FEW_ENTRIES, _DIGIT_BITS = 1000, 10


class Tally(TypedDict):
    """All that is counted of some documents, before pruning. Tallies add up exactly."""

    terms: NDArray[np.uint8]  # as ``Lexicon.packed`` gives them, in no particular order
    bounds: NDArray[np.intp]
    counts: NDArray[np.int64]  # of each term's occurrences, whose sum is the documents' length
    documents: NDArray[np.int64]  # that hold each term
    n_documents: int


class Entries(NamedTuple):
    """Some rows' terms with their counts. A row may list a term again: the counts then add up."""

    terms: NDArray[np.int32]
    counts: NDArray[np.uint8]
    offsets: NDArray[np.intp]
    lengths: NDArray[np.intp]


def number_terms(
    documents: Documents, rule: TokenRule, number: Callable[[Sequence[str], TokenRule], Ragged]
) -> Iterator[Ragged]:
    """Yield the ids of the rows' n-grams, a batch at a time. None spans two sentences."""
    pieces, offsets = documents.pieces, documents.offsets
    sizes = np.fromiter(accumulate(map(len, pieces), initial=0), np.intp, len(pieces) + 1)
    # Each row counts too, which bounds the number of rows in a batch.
    for start, stop in batches(sizes[offsets] + np.arange(len(offsets)), _BATCH_CHARACTERS):
        ids = _number_pieces(pieces[offsets[start] : offsets[stop]], rule, number)
        yield Ragged(ids.values, ids.offsets[offsets[start : stop + 1] - offsets[start]])


def _number_pieces(
    pieces: list[Any], rule: TokenRule, number: Callable[[Sequence[str], TokenRule], Ragged]
) -> Ragged:
    if list not in set(map(type, pieces)):
        return number(pieces, rule)
    parts = [
        number(list(map(_join, run)), replace(rule, punctuation="attach"))
        if kind is list
        else number(list(run), rule)
        for kind, run in groupby(pieces, type)
    ]
    values = np.concatenate([part.values for part in parts])
    return Ragged.from_lengths(values, np.concatenate([part.lengths for part in parts]))


def _join(tokens: list[str]) -> str:
    text = " ".join(tokens)
    if text.count(" ") < len(tokens) and text.isprintable():  # no other white space is
        return text
    return " ".join(["_".join(token.split()) for token in tokens])


def tally_terms(documents: Documents, rule: TokenRule, kept: list[Entries] | None = None) -> Tally:
    """Count the documents' n-grams. Add each batch's entries to ``kept``, if that is given."""
    lexicon = Lexicon()
    # For each term: its count, its documents, and its latest entry. One row is one cache line.
    totals, n_entries = np.zeros((0, 3), np.int64), 0
    for ids, offsets in number_terms(documents, rule, lexicon.learn):
        if len(lexicon) > len(totals):
            totals.resize((len(lexicon) + len(totals) // 4, 3), refcheck=False)
        lengths, counts = np.diff(offsets), np.empty(len(ids), np.uint8)
        count_terms(ids, offsets, counts, totals, n_entries)
        size = offsets[-1]
        n_entries += size
        if kept is not None:
            kept.append(Entries(ids[:size].copy(), counts[:size].copy(), offsets, lengths))
    terms, bounds = lexicon.packed()
    del lexicon
    uses, in_documents = (totals[: len(bounds) - 1, column].copy() for column in (0, 1))
    n_documents = len(documents.nested)
    return Tally(
        terms=terms, bounds=bounds, counts=uses, documents=in_documents, n_documents=n_documents
    )


def add_tallies(tallies: Iterable[Tally]) -> Tally:
    """Return the tally of all the documents of some tallies."""
    tallies = list(tallies)
    if len(tallies) == 1:
        return tallies[0]
    lexicon = Lexicon()
    positions = [lexicon.learn_packed(packed_terms(tally)) for tally in tallies]
    counts, documents = np.zeros(len(lexicon), np.int64), np.zeros(len(lexicon), np.int64)
    for tally, ids in zip(tallies, positions, strict=True):
        counts[ids] += tally["counts"]
        documents[ids] += tally["documents"]
    terms, bounds = lexicon.packed()
    n_documents = sum(tally["n_documents"] for tally in tallies)
    return Tally(
        terms=terms, bounds=bounds, counts=counts, documents=documents, n_documents=n_documents
    )


def sort_entries(batch: Entries, n_columns: int) -> NDArray[np.int64]:
    """Pack each entry in an integer, and sort by row and column. Terms numbered -1 are dropped."""
    entries = np.left_shift(batch.terms, COLUMN_SHIFT, dtype=np.int64)
    entries |= batch.counts
    rows = np.arange(len(batch.lengths), dtype=np.int64) << ROW_SHIFT
    entries |= rows.repeat(batch.offsets[1:] - batch.offsets[:-1])
    if len(entries) < _FEW_ENTRIES:
        entries.sort()
        return entries[entries.searchsorted(0) :]
    column_bits = n_columns.bit_length()
    width = math.ceil(column_bits / math.ceil(column_bits / _DIGIT_BITS))
    digits = [(COLUMN_SHIFT + low, width) for low in range(0, column_bits, width)]
    spare = np.empty_like(entries)
    # A dropped entry is negative, so its row is all ones, which is past every real row.
    for shift, n_bits in [*digits, (ROW_SHIFT, len(rows).bit_length())]:
        ends = np.zeros(1 << n_bits, np.intp)
        sort_by_digit(entries, shift, ends, spare)
        entries, spare = spare, entries
    return entries[: ends[-2]]


def packed_terms(tally: Tally) -> Ragged:
    """Return a tally's terms in the form that a lexicon takes."""
    return Ragged(tally["terms"], tally["bounds"])


def take_terms(terms: Ragged, chosen: Array) -> Ragged:
    """Select packed terms, a slice at a time because ``take`` needs 16 bytes for each byte."""
    lengths = terms.offsets[chosen + 1] - terms.offsets[chosen]
    taken = Ragged.from_lengths(np.zeros(lengths.sum() + PADDING, np.uint8), lengths)
    step = max(2**14, len(chosen) // 16)
    for start in range(0, len(chosen), step):
        values = terms.take(chosen[start : start + step]).values
        taken.values[taken.offsets[start] :][: len(values)] = values
    return taken


def sort_terms(terms: Ragged, chosen: Array) -> Array:
    """Put the chosen terms in the order of their strings, which is that of their UTF-8.

    Each round sorts the terms that are still tied by their next few bytes. A term's newline sorts
    before any byte of a term, so what is read beyond it never decides.
    """
    text, bounds = terms
    windows = np.ndarray(len(text) - 7, ">u8", text.data, strides=(1,))
    order, tied = chosen.copy(), np.arange(len(chosen))
    groups, depth = np.zeros(len(chosen), np.uint64), 0
    for _ in range(_SORTING_ROUNDS):
        if len(tied) < 64:
            break
        n_bytes = (64 - int(groups[-1]).bit_length()) // 8
        keys = windows[bounds[order[tied]] + depth].astype(np.uint64)
        if n_bytes < 8:
            keys >>= np.uint64(64 - 8 * n_bytes)
            keys |= groups << np.uint64(8 * n_bytes)
        ranks = keys.argsort()
        order[tied], keys = order[tied[ranks]], keys[ranks]
        repeats = np.append(False, keys[1:] == keys[:-1])
        in_tie = repeats | np.append(repeats[1:], False)
        tied, groups, depth = (
            tied[in_tie],
            (~repeats[in_tie]).cumsum(dtype=np.uint64),
            depth + n_bytes,
        )
    rest = order[tied]
    spans = zip(bounds[rest].tolist(), bounds[rest + 1].tolist(), strict=True)
    strings = [text.data[start:stop].tobytes() for start, stop in spans]
    order[tied] = rest[sorted(range(len(rest)), key=strings.__getitem__)]
    return order
