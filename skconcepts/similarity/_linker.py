"""Links between the records of two tables."""

from typing import Any, Self

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_flag
from skconcepts.similarity import _record_kernels
from skconcepts.similarity._calibration import overlap_threshold, read_pairs
from skconcepts.similarity._fields import Field, read_fields
from skconcepts.similarity._index import Pairs
from skconcepts.similarity._matcher import Matcher
from skconcepts.similarity._record_base import RecordEstimator
from skconcepts.similarity._sets import Indices


class RecordLinker(RecordEstimator):
    """Find each record's partner in a reference table with the same columns.

    Records are scored as in :class:`Deduplicator`. ``link`` joins a whole table, and uses what
    its rows reveal about one another. ``predict`` looks up each row by itself.

    Parameters
    ----------
    one_to_one : bool, default=False
        In ``link``, give a reference record at most one partner: the best pair is taken first.
    threshold : "auto" or float in [0, 1], default="auto"
        The least score of a match; 0 takes the best candidate however poor. "auto" is as in
        :class:`Deduplicator`. Without labelled pairs, ``link`` lowers it where two tables clearly
        pair off but word their records differently. A weaker pair that it so admits must take a
        reference record that is still free.
    field_weights, n_candidates, n_jobs, verbose
        As in :class:`Deduplicator`.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of reference records.
    threshold_, field_weights_, record_weight_, field_kinds_, n_features_in_, feature_names_in_
        As in :class:`Deduplicator`.

    Examples
    --------
    >>> from skconcepts.similarity import RecordLinker
    >>> shops = [["Acme Hardware", "Leeds"], ["Globex Books", "York"]]
    >>> invoices = [["globex books ltd", "York"], ["Initech", "Hull"], ["ACME Hardware", None]]
    >>> linker = RecordLinker().fit(shops)
    >>> linker.link(invoices)
    Pairs(left=array([0, 2]), right=array([1, 0]), similarity=array([0.8..., 0.8...]))
    >>> linker.predict(invoices)
    array([ 1, -1,  0])
    """

    def __init__(
        self,
        *,
        one_to_one: bool = False,
        threshold: float | str = "auto",
        field_weights: Any = None,
        n_candidates: int = 10,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.one_to_one = one_to_one
        self.threshold = threshold
        self.field_weights = field_weights
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, other: Any = None, pairs: Any = None) -> Self:
        """Keep X as the reference table.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or one column of text
            Values may be missing.
        y : ignored
        other : table with the columns of X, optional
            The table that ``pairs`` links to X.
        pairs : array-like of shape (n_pairs, 3) or (n_pairs, 2), optional
            Rows of (position in ``other``, position in X, is_match), or of two positions that
            match, from which to learn the weights and the threshold.
        """
        check_flag("one_to_one", self.one_to_one)
        if (other is None) != (pairs is None) or len(getattr(y, "shape", ())) > 1:
            raise ValueError(
                "fit takes one table; other and pairs go together, as labelled examples. To link "
                "two tables without labels, call fit(reference).link(other)."
            )
        fields = self._read_reference(X)
        self._weigh(fields)
        self._fields = [(field.codes, field.levels) for field in fields]
        self.n_samples_fit_ = len(fields[0].codes)
        self._adapts = self.threshold == "auto" and pairs is None
        self._forget_derived()
        self._choose_threshold(self._matcher())
        if pairs is not None:
            records = self._matcher().encode(read_fields(self, other, reset=False))
            labelled = read_pairs(pairs, records.n_rows, self.n_samples_fit_)
            self._learn_from(self._matcher(), records, labelled)
        return self

    def link(self, X: Any) -> Pairs:
        """Link the rows of X to the reference.

        Returns
        -------
        left, right, similarity : named tuple of ndarrays
            For each row of X that has a partner, in order: its position, the partner's position
            in the reference, and their score.
        """
        candidates, codes, threshold = self._survey(X)
        links = candidates.take(candidates.similarity >= threshold)
        links = links.take(np.argsort(-links.similarity, kind="stable"))
        may_share = (links.similarity >= self.threshold_) & (not self.one_to_one)
        linked, taken, kept = (
            np.zeros(size, np.bool_) for size in (len(codes), self.n_samples_fit_, len(may_share))
        )
        _record_kernels.pair_off(links.left, links.right, may_share, linked, taken, kept)
        partners, scores = _by_row(links.take(kept), codes)
        return Pairs(np.arange(len(codes)), partners, scores).take(partners >= 0)

    def link_threshold(self, X: Any) -> float:
        """Return the threshold that ``link`` uses for this table."""
        return self._survey(X)[2]

    def predict(self, X: Any) -> Indices:
        """Return the position of each row's best partner, or -1 if none reaches ``threshold_``."""
        partners, scores = self._best(X)
        return np.where(scores >= self.threshold_, partners, -1)

    def score_samples(self, X: Any) -> Floats:
        """Return the score of each row's best partner."""
        return self._best(X)[1]

    def candidates(self, X: Any) -> Pairs:
        """Return up to ``n_candidates`` partners of each row, best first, to review or label."""
        matcher = self._matcher()
        return self._candidates(matcher, matcher.encode(read_fields(self, X, reset=False)))

    def score_pairs(self, X: Any, pairs: Any) -> Floats:
        """Return the score of each given (position in X, position in the reference)."""
        matcher = self._matcher()
        records = matcher.encode(read_fields(self, X, reset=False))
        left, right, _ = read_pairs(pairs, records.n_rows, self.n_samples_fit_)
        return matcher.score(records, left, right, self._weights())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_samples_fit_")

    def _matcher(self) -> Matcher:
        self._check_fitted()
        return self._derive(
            "matcher", lambda: self._match_against([Field(*field) for field in self._fields])
        )

    def _look_up(self, X: Any, *, collapse: bool) -> tuple[Pairs, Codes]:
        """Return the candidates of the (distinct) records, and the record that each row is."""
        matcher, fields = self._matcher(), read_fields(self, X, reset=False)
        codes = np.arange(len(fields[0].codes))
        if collapse:
            fields, codes = self._collapse(fields)
        return self._candidates(matcher, matcher.encode(fields)), codes

    def _best(self, X: Any) -> tuple[Indices, Floats]:
        candidates, codes = self._look_up(X, collapse=True)
        return _by_row(candidates.take(candidates.ranks() == 0), codes)

    def _survey(self, X: Any) -> tuple[Pairs, Codes, float]:
        candidates, codes = self._look_up(X, collapse=not self.one_to_one)
        threshold = self.threshold_
        if self._adapts:
            n_rows = int(codes.max()) + 1
            threshold = overlap_threshold(candidates, n_rows, self.n_samples_fit_, threshold)
        return candidates, codes, threshold


def _by_row(links: Pairs, codes: Codes) -> tuple[Indices, Floats]:
    """Each row's partner (or -1) and score, given at most one link for each record."""
    partners, scores = np.full(len(codes), -1), np.zeros(len(codes))
    partners[links.left], scores[links.left] = links.right, links.similarity
    return partners[codes], scores[codes]
