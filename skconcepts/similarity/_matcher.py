"""Finds and scores the likely partners of records among a reference table."""

from collections.abc import Callable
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
_PAIRS_PER_CALL = 2**16


class Records(NamedTuple):
    """A table, ready to compare. ``parts`` is what the kernels take."""

    parts: tuple[NDArray[Any], ...]
    # The whole text's trigrams, and its words, by which partners are looked up.
    keys: tuple[Sets, ...]

    @property
    def n_rows(self) -> int:
        return len(self.places)

    @property
    def places(self) -> Floats:
        return self.parts[3]

    @property
    def completeness(self) -> Floats:
        """Below 1 where a record's fields together weigh less than the best single field."""
        return self.parts[4]

    def take(self, rows: Indices) -> "Records":
        n_sets = len(self.parts[2]) // self.n_rows
        sets = Sets(*self.parts[:3]).take((n_sets * rows[:, None] + np.arange(n_sets)).ravel())
        parts = *sets, self.places[rows], self.completeness[rows]
        return Records(parts, tuple(key.take(rows) for key in self.keys))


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
        self.measurements = [
            at for at in used if kinds[at] == MEASUREMENT and not fields[at].is_blank()
        ]
        self.part_order = np.array([-1, *self.text_fields, *self.measurements]) + 1
        scale = partial(
            Scale, beside_text=bool(self.text_fields), n_measurements=len(self.measurements)
        )
        self.scales = [scale(fields[at].numbers(labels[at])) for at in self.measurements]
        texts = self._texts(fields)
        learned = [Universe.learn(rows, _TRIGRAMS, "cosine", "idf") for rows in texts]
        # In a large table no trigram is rare, but words and pairs of words still are.
        learned.append(Universe.learn(texts[0], _WORDS, "cosine", "idf"))
        self.universes = [universe for universe, _ in learned]
        self._indexes = [SetIndex(s, u.weights, "cosine") for u, s in (learned[0], learned[-1])]
        token_weights = [universe.weights for universe in self.universes[:-1]]
        self._token_weights = np.concatenate(token_weights)
        self._bases = np.cumsum([0, *map(len, token_weights)]).tolist()
        self.reference = self._assemble(fields, [sets for _, sets in learned])

    def encode(self, fields: list[Field]) -> Records:
        """Prepare another table."""
        texts = self._texts(fields)
        pairs = zip(self.universes, [*texts, texts[0]], strict=True)
        return self._assemble(fields, [universe.encode(rows) for universe, rows in pairs])

    def score(self, records: Records, left: Indices, right: Indices, weights: Floats) -> Floats:
        """Return the score of each pair of a record and a reference record."""
        cuts = range(_PAIRS_PER_CALL, len(left), _PAIRS_PER_CALL)
        runs = zip(np.split(left, cuts), np.split(right, cuts), strict=True)
        return np.concatenate([self._compare(records, *run, weights)[1] for run in runs])

    def scorer(self, records: Records, left: Indices, right: Indices) -> Callable[[Floats], Floats]:
        """Return ``score`` as a quick function of the weights."""
        parts, _ = self._compare(records, left, right, np.ones(len(self.labels) + 1))
        present, parts = (parts >= 0).astype(np.float64), np.nan_to_num(parts)
        completeness = np.minimum(records.completeness[left], self.reference.completeness[right])

        def score(weights: Floats) -> Floats:
            own = weights[self.part_order]
            return completeness * (parts @ own) / np.maximum(present @ own, 1e-300)

        return score

    def candidates(self, records: Records | None, k: int, weights: Floats, run: Run) -> Pairs:
        """Return up to k likely partners of each record, best first; without records, of each
        reference record among the others."""
        table = self.reference if records is None else records
        found = self._search(table, min(k + (records is None), self.reference.n_rows), run)

        def rank(task: range) -> Pairs:
            left, right = np.arange(task.start, task.stop), np.sort(found[task.start : task.stop])
            is_new = right >= 0
            is_new[:, 1:] &= right[:, 1:] != right[:, :-1]
            if records is None:
                is_new &= right != left[:, None]
            scores = np.zeros(right.shape)
            pairs = left.repeat(is_new.sum(axis=1)), right[is_new]
            scores[is_new] = self._compare(table, *pairs, weights)[1]
            best = (-scores).argsort(kind="stable")[:, :k]
            cells = (best + right.shape[1] * np.arange(len(left))[:, None]).ravel()
            ranked = Pairs(left.repeat(best.shape[1]), right.take(cells), scores.take(cells))
            return ranked.take(ranked.similarity > 0)

        run = run._replace(longest=max(_PAIRS_PER_CALL // found.shape[1], 1))
        return Pairs.join(run.over(len(found), rank, "Scoring"))

    def cluster(self, links: Pairs, weights: Floats, threshold: float) -> Indices:
        """Return the leader of each reference record's cluster, given the links, best first."""
        own, size = np.arange(self.reference.n_rows), _record_kernels.REPRESENTATIVES**2
        clusters = np.array([own, np.full_like(own, -1), own, np.ones_like(own)])
        scratch = *np.empty((2, size), np.intp), np.empty((size, len(self.part_order)))
        rest = self._weights(weights), threshold, clusters, (*scratch, np.empty(size))
        step = _PAIRS_PER_CALL // 16
        for start in range(0, len(links.left), step):
            some = links.take(slice(start, start + step))[:2]
            _record_kernels.merge_clusters(self.reference.parts, some, *rest)
        return clusters[_record_kernels.LEADER]

    def _weights(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        return self._token_weights, np.zeros(len(self._token_weights)), weights[self.part_order]

    def _compare(
        self, records: Records, left: Indices, right: Indices, weights: Floats
    ) -> tuple[Floats, Floats]:
        parts, scores = np.empty((len(left), len(self.part_order))), np.empty(len(left))
        _record_kernels.score_records(
            records.parts, left, self.reference.parts, right, self._weights(weights), parts, scores
        )
        return parts, scores

    def _search(self, table: Records, k: int, run: Run) -> Indices:
        """Return a row of reference records for each record, with repeats, and -1 for none."""
        keys = zip(self._indexes, table.keys, strict=True)
        found = [index.best(_rarest(sets, index), k, 0, run)[1] for index, sets in keys]
        if self.measurements:
            tree, centre = self._tree
            is_missing = np.isnan(table.places)
            points = np.where(is_missing, centre, table.places)

            def look_up(task: range) -> Indices:
                # Approximate, since an exact search of many dimensions visits every point.
                return tree.query(points[task.start : task.stop], k, eps=len(centre) / 4)[1]

            nearest = np.concatenate(run.over(len(points), look_up)).reshape(-1, k)
            found.append(np.where(is_missing.all(axis=1, keepdims=True), -1, nearest))
        return np.hstack(found)

    @cached_property
    def _tree(self) -> tuple[KDTree, Floats]:
        places = self.reference.places
        centre = np.nanmedian(places, axis=0)
        return KDTree(np.where(np.isnan(places), centre, places)), centre

    def _texts(self, fields: list[Field]) -> list[Rows]:
        texts = [fields[at].texts() for at in self.text_fields]
        whole = list(map(" ".join, zip(*texts, strict=True))) or [""] * len(fields[0].codes)
        return [Rows(TEXT, column) for column in (whole, *texts)]

    def _assemble(self, fields: list[Field], all_sets: list[Sets]) -> Records:
        *sets, words = all_sets
        members, offsets = _interleave(sets, self._bases)
        sizes = np.column_stack([part.sizes for part in sets])
        places = np.empty((words.n_rows, len(self.measurements)))
        for column, (at, scale) in enumerate(zip(self.measurements, self.scales, strict=True)):
            places[:, column] = scale.place(fields[at].numbers(self.labels[at]))
        present = np.hstack([sizes[:, 1:] > 0, ~np.isnan(places)])
        weights = self.default_weights[self.part_order[1:] - 1]
        # Squared, so that a town alone falls below any automatic threshold, but not a name.
        completeness = np.minimum(present @ weights / (weights.max(initial=0) or 1), 1) ** 2
        parts = members, offsets, sizes.ravel(), places, completeness
        return Records(parts, (sets[0], words))


def _interleave(sets: list[Sets], bases: list[int]) -> Ragged:
    """Put each record's sets side by side, so that reading one takes few trips to memory.

    Each set's ids move up to its base, and all its unseen tokens share the last id before the next.
    """
    lengths = np.column_stack([part.offsets[1:] - part.offsets[:-1] for part in sets])
    joined = Ragged.from_lengths(np.empty(lengths.sum(), np.int32), lengths.ravel())
    for at, part in enumerate(sets):
        places = (joined.offsets[at : -1 : len(sets)] - part.offsets[:-1]).repeat(lengths[:, at])
        places += np.arange(len(places))
        joined.values[places] = np.minimum(part.members + bases[at], bases[at + 1] - 1)
    return joined


def _rarest(sets: Sets, index: SetIndex) -> Sets:
    """Keep each row's rarest tokens, within the budget of postings, and at least one."""
    running = Ragged.from_lengths(sets.members, index.frequencies.take(sets.members, mode="clip"))[
        1
    ]
    starts, stops = sets.offsets[:-1], sets.offsets[1:]
    # The token that passes the budget is kept too.
    starts = np.maximum(starts, running.searchsorted(running[stops] - _POSTINGS_PER_RECORD) - 1)
    kept = Ragged.from_lengths(sets.members, stops - starts).offsets
    entries = (starts - kept[:-1]).repeat(stops - starts) + np.arange(kept[-1])
    return Sets(sets.members.take(entries), kept, sets.sizes)
