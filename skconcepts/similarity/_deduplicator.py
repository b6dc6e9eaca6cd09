"""Clusters of duplicate records within one table."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats, as_column
from skconcepts._core.levels import Codes, factorize
from skconcepts._core.validation import check_length, check_weights
from skconcepts.similarity._calibration import read_pairs
from skconcepts.similarity._fields import read_fields
from skconcepts.similarity._matcher import Matcher
from skconcepts.similarity._record_base import RecordEstimator


class Deduplicator(RecordEstimator):
    """Give one label to the rows of a table that describe the same thing.

    Two records' score, from 0 to 1, is a weighted mean of the similarities of their fields and of
    their whole text. A field that either lacks is left out. Text, whole numbers and dates are
    compared by the TF-IDF cosine of their character trigrams, without case, punctuation or Latin
    accents. Columns of fractional numbers are compared by closeness.

    Two clusters join only if the mean score between them reaches the threshold, so that one weak
    link does not chain unrelated records. A record with no duplicate has a label of its own, and
    ``labels_`` can be the ``groups`` of ``GroupKFold``.

    Parameters
    ----------
    threshold : "auto" or float in [0, 1], default="auto"
        The least score of a match. "auto" is halfway between 1 and the median score of near
        neighbours that do not match, or is learned from labelled pairs.
    field_weights : mapping or array-like, optional
        Weights by column name or in column order; 0 ignores a column. The default is 1 minus the
        log of the chance that two rows agree there, and 0 for a column that numbers the rows.
    n_candidates : int, default=10
        The number of likely partners kept for each record. Clusters may be larger than this.
    n_jobs : int, optional
        The number of threads.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered in order of appearance.
    n_clusters_ : int
        The number of clusters.
    match_scores_ : ndarray of shape (n_samples,)
        Each row's best score with another row.
    threshold_ : float
        The threshold used.
    field_weights_ : ndarray of shape (n_features_in_,)
        The weight of each column.
    record_weight_ : float
        The weight of the whole text, which also finds a value typed in the wrong column.
    field_kinds_ : list of str
        "text" or "measurement", for each column.
    n_features_in_, feature_names_in_
        The number and names of the columns.

    Examples
    --------
    >>> from skconcepts.similarity import Deduplicator
    >>> people = [
    ...     ["José O'Neil", "12 Harbour Road", 4011],
    ...     ["Mary Chen", "7 Elm Street", 2776],
    ...     ["jose oneil", "12 Harbour Rd", None],
    ... ]
    >>> Deduplicator().fit_predict(people)
    array([0, 1, 0])
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        *,
        threshold: float | str = "auto",
        field_weights: Any = None,
        n_candidates: int = 10,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.threshold = threshold
        self.field_weights = field_weights
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, pairs: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or one column of text
            Values may be missing.
        y : ignored
        pairs : array-like of shape (n_pairs, 3) or (n_pairs, 2), optional
            Rows of (position, position, is_match), or of two positions that match, from which
            to learn the weights and the threshold. They are examples, not constraints.
        """
        fields = self._read_reference(X)
        self._weigh(fields)
        fields, codes = self._collapse(fields)
        matcher = self._match_against(fields)
        self._choose_threshold(matcher)
        if pairs is not None:
            left, right, is_match = read_pairs(pairs, len(codes), len(codes))
            self._learn_from(matcher, None, (codes[left], codes[right], is_match))
        self.labels_, self.match_scores_ = self._cluster(matcher, codes)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def fit_predict(self, X: Any, y: Any = None, *, pairs: Any = None) -> Codes:
        """Cluster the rows of X, and return their labels."""
        return self.fit(X, pairs=pairs).labels_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Cluster X with the fitted weights and threshold, and return the F1 score of its pairs.

        y holds each row's true entity. A weight of k counts as k copies of the row.
        """
        check_is_fitted(self)
        fields = read_fields(self, X, reset=False)
        entities, levels = factorize(as_column(y, "y"), "y")
        check_length("y", len(entities), len(fields[0].codes))
        if levels[-1] is None:
            raise ValueError("y has missing values. Give every row an entity, or drop those rows.")
        weights = check_weights(sample_weight, len(entities))
        if weights is not None:
            rows = weights.nonzero()[0]
            fields, entities, weights = (
                [f.take(rows) for f in fields],
                entities[rows],
                weights[rows],
            )
        fields, codes = self._collapse(fields)
        labels, _ = self._cluster(self._match_against(fields), codes)
        both = pd.factorize(labels * len(levels) + entities)[0]
        found, true, right = (_count_pairs(groups, weights) for groups in (labels, entities, both))
        if found + true == 0:
            message = "F1 is undefined: no two rows match, either in y or as clustered."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return np.nan
        return 2 * right / (found + true)

    def __sklearn_tags__(self) -> Tags:
        # Not a ClusterMixin, which promises to group points that are merely near one another.
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags

    def _cluster(self, matcher: Matcher, codes: Codes) -> tuple[Codes, Floats]:
        """Return the label and best score of each row, given the distinct record that it is."""
        candidates, records = self._candidates(matcher, None), matcher.reference
        links = candidates.take(candidates.similarity >= self.threshold_)
        links = links.take(np.argsort(-links.similarity, kind="stable"))
        leaders = matcher.cluster(links, self._weights(), self.threshold_)
        best = np.where(np.bincount(codes) > 1, records.completeness, 0)
        np.maximum.at(best, candidates.left, candidates.similarity)
        np.maximum.at(best, candidates.right, candidates.similarity)
        # Even identical rows are no duplicates if they say too little.
        is_matched = ((best >= self.threshold_) & (best > 0))[codes]
        labels = np.where(is_matched, leaders[codes], len(leaders) + np.arange(len(codes)))
        return pd.factorize(labels)[0], best[codes]


def _count_pairs(groups: Codes, weights: Floats | None) -> float:
    # A row of weight k >= 1 makes k(k - 1)/2 pairs with its copies, and a lighter row makes none.
    own = len(groups) if weights is None else np.minimum(weights, weights**2).sum()
    return float((np.bincount(groups, weights) ** 2).sum() - own) / 2
