"""What the estimators on records share: the fitted table, its weights and its threshold."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.tables import column_label
from skconcepts._core.validation import check_number
from skconcepts.similarity._calibration import halfway_threshold, learn_weights
from skconcepts.similarity._fields import (
    TEXT_FIELD,
    Field,
    choose_weights,
    distinct_rows,
    read_fields,
)
from skconcepts.similarity._index import Pairs, Run
from skconcepts.similarity._matcher import Matcher, Records

_BACKGROUND_ROWS, _BACKGROUND_NEIGHBORS = 200, 10


class RecordEstimator(Estimator):
    """An estimator that scores pairs of records."""

    threshold: float | str
    field_weights: Any
    n_candidates: int
    n_jobs: int | None
    verbose: bool | int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _read_reference(self, X: Any) -> list[Field]:
        check_number("threshold", self.threshold, at_least=0, at_most=1, also=["auto"])
        check_number("n_candidates", self.n_candidates, at_least=1, integer=True)
        Run.plan(self.n_jobs, self.verbose)
        return read_fields(self, X, reset=True)

    def _collapse(self, fields: list[Field]) -> tuple[list[Field], Codes]:
        """Return the distinct rows, and the number of each row among them."""
        codes, firsts = distinct_rows(fields, self._prior_weights[1:])
        return [field.take(firsts) for field in fields], codes

    def _weigh(self, fields: list[Field]) -> None:
        weights = choose_weights(self, fields, self.field_weights)
        self.field_kinds_ = [field.kind() for field in fields]
        whole = weights[np.array(self.field_kinds_) == TEXT_FIELD].sum()
        self.record_weight_, self.field_weights_ = float(whole), weights
        self._prior_weights = self._weights()

    def _weights(self) -> Floats:
        return np.append(self.record_weight_, self.field_weights_)

    def _match_against(self, fields: list[Field]) -> Matcher:
        labels = [column_label(self, at) for at in range(len(fields))]
        return Matcher(fields, self.field_kinds_, self._prior_weights, labels)

    def _candidates(self, matcher: Matcher, records: Records | None) -> Pairs:
        run = Run.plan(self.n_jobs, self.verbose)
        return matcher.candidates(records, self.n_candidates, self._weights(), run)

    def _choose_threshold(self, matcher: Matcher) -> None:
        """Set the threshold from a sample of rows, whose own score of 1 is not a near miss."""
        if self.threshold != "auto":
            self.threshold_ = float(self.threshold)
            return
        n_rows = matcher.reference.n_rows
        rows = np.linspace(0, n_rows - 1, min(n_rows, _BACKGROUND_ROWS)).astype(np.intp)
        sample, run = matcher.reference.take(rows), Run(self.n_jobs)
        near = matcher.candidates(sample, _BACKGROUND_NEIGHBORS + 1, self._weights(), run)
        self.threshold_ = halfway_threshold(near.similarity)
        if matcher.measurements and not matcher.text_fields:
            # Rounded measurements often tie by chance, so no column may plainly disagree.
            self.threshold_ = max(self.threshold_, 1 - 0.4 / len(matcher.measurements))

    def _learn_from(self, matcher: Matcher, records: Records | None, labelled: Any) -> None:
        """Learn from labelled pairs: of records and the reference, or within the reference."""
        left, right, is_match = labelled
        if not is_match.any():
            raise ValueError("pairs holds no match. Label some pairs of records that do match.")
        if is_match.all():  # then the labelled records' other candidates stand for non-matches
            rivals = self._candidates(matcher, records)
            shift = 0 if records is None else matcher.reference.n_rows
            n_nodes = shift + (records or matcher.reference).n_rows
            graph = coo_array((is_match, (left + shift, right)), (n_nodes, n_nodes))
            entities = connected_components(graph, directed=False)[1]
            differ = entities[rivals.left + shift] != entities[rivals.right]
            rivals = rivals.take(differ & np.isin(rivals.left, left))
            left, right = np.append(left, rivals.left), np.append(right, rivals.right)
            is_match = np.arange(len(left)) < len(is_match)
        score = matcher.scorer(records or matcher.reference, left, right)
        weights, threshold = learn_weights(score, is_match, self._weights(), self.threshold_)
        self.record_weight_, self.field_weights_ = float(weights[0]), weights[1:]
        if self.threshold == "auto":
            self.threshold_ = threshold
