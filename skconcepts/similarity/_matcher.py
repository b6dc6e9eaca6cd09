"""Finds and scores the likely partners of records among a reference table."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skconcepts._core.columns import Floats
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import TokenRule
from skconcepts.similarity import _record_kernels
from skconcepts.similarity._fields import MEASUREMENT, TEXT_FIELD, Field, Scale
from skconcepts.similarity._index import Pairs, Run, SetIndex
from skconcepts.similarity._input import TEXT, Rows
from skconcepts.similarity._sets import Indices, Sets, Universe

# Without punctuation, "PS-LX350" equals "PSLX350" and "O'Neil" equals "ONeil".
_TRIGRAMS = TokenRule("char_wb", (3, 3), punctuation="delete")
_WORDS = TokenRule("word", (1, 2), punctuation="delete")
# A record is looked up by its rarest tokens, until they occur this often. That bounds its work.
_POSTINGS_PER_RECORD = 2048


class Records(NamedTuple):
    """A table, ready to compare. ``parts`` is what the kernels take."""

    parts: tuple[NDArray[Any], ...]
    whole_texts: Rows
    whole_trigrams: Sets

    @property
    def places(self) -> Floats:
        return self.parts[3]

    @property
    def completeness(self) -> Floats:
        """Below 1 where a record's fields together weigh less than the best single field."""
        return self.parts[4]


class Matcher:
    """Compares records with those of a reference table.

    The parts of a record are all its text together, each text field, and each measurement.
    ``weights`` has one entry for that whole text, and then one for each field.
    """

    def __init__(
        self, fields: list[Field], kinds: list[str], weights: Floats, labels: list[str]
    ) -> None:
        self.labels, self.default_weights = labels, weights[1:]
        used = weights[1:].nonzero()[0].tolist()
        self.text_fields = [at for at in used if kinds[at] == TEXT_FIELD]
        self.measurements = [at for at in used if kinds[at] == MEASUREMENT]
        self.part_order = np.array([-1, *self.text_fields, *self.measurements]) + 1
        scale = partial(
            Scale, beside_text=bool(self.text_fields), n_measurements=len(self.measurements)
        )
        self.scales = [scale(fields[at].numbers(labels[at])) for at in self.measurements]
        texts = self._texts(fields)
        learned = [Universe.learn(rows, _TRIGRAMS, "cosine", "idf") for rows in texts]
        self.universes = [universe for universe, _ in learned]
        token_weights = [universe.weights for universe in self.universes]
        bases = np.cumsum([0, *map(len, token_weights)], dtype=np.intp)
        self._tokens = np.concatenate(token_weights), bases
        self.reference = self._assemble(fields, texts[0], [sets for _, sets in learned])

    def encode(self, fields: list[Field]) -> Records:
        """Prepare another table."""
        texts = self._texts(fields)
        sets = [universe.encode(rows) for universe, rows in zip(self.universes, texts, strict=True)]
        return self._assemble(fields, texts[0], sets)

    def tokens(self) -> tuple[NDArray[Any], ...]:
        """Return the kernels' token weights, each part's first among them, and fresh marks."""
        return *self._tokens, np.full(len(self._tokens[0]) + 1, -1, np.int32)

    def compare(self, records: Records, left: Indices, right: Indices) -> tuple[Floats, Floats]:
        """Return the similarity of each pair's parts, and the factor for missing fields."""
        parts, reference = np.empty((len(left), len(self.part_order))), self.reference
        _record_kernels.compare_records(
            records.parts, left, reference.parts, right, self.tokens(), parts
        )
        return parts, np.minimum(records.completeness[left], reference.completeness[right])

    def combine(self, parts: Floats, completeness: Floats, weights: Floats) -> Floats:
        """Turn the result of ``compare`` into scores."""
        means = np.empty(len(parts))
        _record_kernels.combine_parts(parts, weights[self.part_order], means)
        return np.minimum(means, 1) * completeness

    def candidates(self, records: Records | None, k: int, weights: Floats, run: Run) -> Pairs:
        """Return up to k likely partners of each record, best first; without records, of each
        reference record among the others."""
        table = self.reference if records is None else records
        n_reference = len(self.reference.places)
        k = min(k, n_reference)
        found = self._search(table, min(k + (records is None), n_reference), run)
        keys = np.sort(np.concatenate([left * n_reference + right for left, right in found]))
        left, right = np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_reference)
        if records is None:
            left, right = left[left != right], right[left != right]
        scores = np.empty(len(left))

        def score(task: range) -> None:
            some = slice(task.start, task.stop)
            scores[some] = self.combine(*self.compare(table, left[some], right[some]), weights)

        run.over(len(left), score, "Scoring")
        pairs = Pairs(left, right, scores).best_first()
        return pairs.take((pairs.ranks() < k) & (pairs.similarity > 0))

    def _search(self, table: Records, k: int, run: Run) -> list[tuple[Indices, Indices]]:
        words, word_index = self._words
        found = [
            index.nearest(_rarest(sets, index), k, 0, run)[:2]
            for index, sets in [
                (self._trigram_index, table.whole_trigrams),
                (word_index, words.encode(table.whole_texts)),
            ]
        ]
        if self.measurements:
            tree, centre = self._tree
            rows = np.flatnonzero(~np.isnan(table.places).all(axis=1))
            points = np.where(np.isnan(table.places), centre, table.places)[rows]
            # Approximate, since an exact search of many dimensions visits every point.
            nearest = tree.query(points, k, eps=len(centre) / 4)[1]
            found.append((rows.repeat(k), nearest.ravel()))
        return found

    @cached_property
    def _trigram_index(self) -> SetIndex:
        return SetIndex(self.reference.whole_trigrams, self.universes[0].weights, "cosine")

    @cached_property
    def _words(self) -> tuple[Universe, SetIndex]:
        """In a large table no trigram is rare, but words and pairs of words still are."""
        universe, sets = Universe.learn(self.reference.whole_texts, _WORDS, "cosine", "idf")
        return universe, SetIndex(sets, universe.weights, "cosine")

    @cached_property
    def _tree(self) -> tuple[KDTree, Floats]:
        places = self.reference.places
        centre = np.nanmedian(places, axis=0)
        return KDTree(np.where(np.isnan(places), centre, places)), centre

    def _texts(self, fields: list[Field]) -> list[Rows]:
        texts = [fields[at].texts() for at in self.text_fields]
        whole = list(map(" ".join, zip(*texts, strict=True))) or [""] * len(fields[0].codes)
        return [Rows(TEXT, column) for column in (whole, *texts)]

    def _assemble(self, fields: list[Field], whole_texts: Rows, sets: list[Sets]) -> Records:
        n_rows = whole_texts.n_rows
        members, offsets = Ragged.from_lengths(
            np.concatenate([part.members for part in sets]),
            np.concatenate([np.diff(part.offsets) for part in sets]),
        )
        sizes = np.concatenate([part.sizes for part in sets])
        places = np.empty((n_rows, len(self.measurements)))
        for column, (at, scale) in enumerate(zip(self.measurements, self.scales, strict=True)):
            places[:, column] = scale.place(fields[at].numbers(self.labels[at]))
        present = np.vstack([sizes[n_rows:].reshape(-1, n_rows) > 0, ~np.isnan(places.T)])
        weights = self.default_weights[self.part_order[1:] - 1]
        # Squared, so that a town alone falls below any automatic threshold, but not a name.
        completeness = np.minimum(weights @ present / (weights.max(initial=0) or 1), 1) ** 2
        return Records((members, offsets, sizes, places, completeness), whole_texts, sets[0])


def _rarest(sets: Sets, index: SetIndex) -> Sets:
    """Keep each row's rarest tokens, within the budget of postings, and at least one."""
    running = np.append(0, index.frequencies.take(sets.members, mode="clip").cumsum())
    starts, stops = sets.offsets[:-1], sets.offsets[1:]
    # The token that passes the budget is kept too.
    starts = np.maximum(starts, running.searchsorted(running[stops] - _POSTINGS_PER_RECORD) - 1)
    bounds = np.column_stack([starts, stops]).ravel()
    return Sets(*Ragged(sets.members, bounds).take(np.arange(0, len(bounds), 2)), sets.sizes)
