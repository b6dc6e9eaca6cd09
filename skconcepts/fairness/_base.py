"""What the fair classifiers share: reading groups and labels, and turning margins into answers."""

import warnings
from typing import Any, ClassVar, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.classifier import Classifier
from skconcepts._core.columns import Floats, count_rows, take_rows
from skconcepts._core.groups import group_keys, read_groups, select_groups
from skconcepts._core.levels import Codes, Levels, level_order
from skconcepts._core.tables import check_columns, column_names, forget_columns
from skconcepts._core.targets import find_classes, read_classes
from skconcepts._core.validation import (
    check_flag,
    check_length,
    check_number,
    check_option,
    weights_or_ones,
)
from skconcepts.fairness._problem import CONSTRAINTS, Problem

MAX_GROUPS = 1000
# The least margin of a yes: any nearer to 0, and its probability would round to a half.
LEAST_MARGIN = 1e-9


class Training(NamedTuple):
    """The rows of positive weight: X as the model sees it, and their positions among all rows."""

    X: Any
    rows: Codes
    problem: Problem


class FairClassifier(Classifier, Estimator):
    """A classifier of two classes, whose answers all follow from ``decision_function``."""

    __metadata_request__fit: ClassVar = {"sample_weight": True, "sensitive_features": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    constraint: str
    max_gap: float
    group_column: Any
    drop_group: bool
    objective: str
    pos_label: Any

    def decision_function(self, X: Any) -> Floats:
        """Return each row's margin, in log-odds: above 0 is the second class."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class of each row."""
        return self._classify(self.decision_function(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities that pass a half where ``predict`` changes."""
        return as_probabilities(self.decision_function(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gap_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _classify(self, margins: Floats) -> NDArray[Any]:
        return self.classes_.take((margins > 0).astype(np.intp))

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, sensitive_features: Any
    ) -> Training:
        """Check the shared parameters and the data, and record the columns, classes and groups."""
        check_option("constraint", self.constraint, CONSTRAINTS)
        check_number("max_gap", self.max_gap, at_least=0, at_most=1)
        check_flag("drop_group", self.drop_group)
        check_option("objective", self.objective, ["accuracy", "balanced_accuracy"])
        self.__dict__.pop("gap_", None)  # a fit that fails leaves no half of a model in use
        forget_columns(self)
        X = _as_container(X)
        check_columns(self, X, reset=True)
        n_rows = count_rows(X)
        classes, labels = _read_labels(y, n_rows)
        weights = weights_or_ones(sample_weight, n_rows)
        rows = weights.nonzero()[0]
        is_yes = labels[rows] == 1
        if is_yes.all() or not is_yes.any():
            raise ValueError("y has only one class in its rows of positive weight. Two are needed.")
        self.classes_ = classes
        groups, self.groups_ = self._read_training_groups(X, sensitive_features, rows)
        slices, slice_classes = self._slice(is_yes)
        balanced = self.objective == "balanced_accuracy"
        problem = Problem(is_yes, groups, weights[rows], slices, len(slice_classes), balanced)
        if not problem.masses.all():
            part, group = np.argwhere(problem.masses == 0)[0]
            raise ValueError(
                f"constraint={self.constraint!r} is undefined: the group {self.groups_[group]!r} "
                f"has no row of the class {slice_classes[part]!r}. Merge it with another group, "
                "or use constraint='demographic_parity'."
            )
        self.dropped_columns_ = self._group_positions(X) if self.drop_group else []
        X = _drop_columns(X, self.dropped_columns_)
        return Training(X if len(rows) == n_rows else take_rows(X, rows), rows, problem)

    def _read_features(self, X: Any) -> Any:
        """Check new rows, and return them as the model sees them."""
        self._check_fitted()
        X = _as_container(X)
        if self.dropped_columns_ and hasattr(self, "feature_names_in_"):
            seen = np.delete(self.feature_names_in_, self.dropped_columns_).tolist()
            if column_names(X) == seen:
                return X
        if self.dropped_columns_ or len(getattr(X, "shape", ())) == 2:
            check_columns(self, X, reset=False)
        return _drop_columns(X, self.dropped_columns_)

    def _find_groups(self, X: Any, sensitive_features: Any) -> tuple[Codes, Levels] | None:
        if self.group_column is None:
            if sensitive_features is None:
                return None
            return read_groups(sensitive_features, "sensitive_features", count_rows(X))
        if sensitive_features is not None:
            raise ValueError(
                f"Both group_column={self.group_column!r} and sensitive_features were given. "
                "Give the groups in one place."
            )
        return read_groups(select_groups(X, self.group_column), "group_column", count_rows(X))

    def _read_training_groups(
        self, X: Any, sensitive_features: Any, rows: Codes
    ) -> tuple[Codes, Levels]:
        if (found := self._find_groups(X, sensitive_features)) is None:
            warnings.warn(
                f"{type(self).__name__} was given no groups, so it is NOT constrained. Name a "
                "column of X as group_column, or pass sensitive_features to fit.",
                stacklevel=4,
            )
            return np.zeros(len(rows), np.intp), np.empty(0, object)
        present, codes = np.unique(found[0][rows], return_inverse=True)
        levels = found[1][present]
        if len(levels) == 1:
            raise ValueError(
                f"A gap between groups is undefined: every row is in the group {levels[0]!r}."
            )
        if len(levels) > MAX_GROUPS or len(levels) == len(rows) > 2:
            raise ValueError(
                f"The {len(rows):,} rows fall into {len(levels):,} groups. Bin a measurement such "
                f"as age first: groups must be shared by rows, and at most {MAX_GROUPS:,}."
            )
        order = level_order(levels)
        return np.argsort(order).take(codes), levels[order]

    def _slice(self, is_yes: NDArray[np.bool_]) -> tuple[Codes, list[Any]]:
        """Return each row's slice, and the class that each slice holds."""
        classes = self.classes_.tolist()
        positive = find_classes(self.classes_, [1 if self.pos_label is None else self.pos_label])[0]
        if positive < 0 and (self.pos_label is not None or self.constraint == "equal_opportunity"):
            raise ValueError(
                f"pos_label={self.pos_label!r} is not one of the labels {classes}. Pass the "
                "favourable class as pos_label."
            )
        if self.constraint == "equal_opportunity":
            return (is_yes != positive).astype(np.intp), [classes[positive]]
        if self.constraint == "equalized_odds":
            return is_yes.astype(np.intp), classes
        return np.zeros(len(is_yes), np.intp), [None]

    def _group_positions(self, X: Any) -> list[int]:
        names = column_names(X) or []
        keys = group_keys(self.group_column)
        return sorted(
            {names.index(k) if isinstance(k, str) else int(k) % self.n_features_in_ for k in keys}
        )


def as_probabilities(margins: Floats) -> Floats:
    return expit(np.column_stack([-margins, margins]))


def _as_container(X: Any) -> Any:
    return X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)


def _read_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Codes]:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    classes, labels = read_classes(y, "y")
    check_length("y", len(labels), n_rows)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, and y has {len(classes)} classes. "
            "Pass y == the favourable class."
        )
    return classes, labels


def _drop_columns(X: Any, positions: list[int]) -> Any:
    if not positions:
        return X
    if isinstance(X, list | tuple):
        rows = list(map(list, X))
        for position in reversed(positions):
            for row in rows:
                del row[position : position + 1]
        return rows
    kept = np.delete(np.arange(X.shape[1]), positions)
    if isinstance(X, pd.DataFrame):
        # A slice copies nothing, and the group is often the first column or the last.
        is_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1
        return X.iloc[:, kept[0] : kept[-1] + 1] if is_run else X.take(kept, axis=1)
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True)[:, kept.tolist()].to_native()
    return (X.tocsr() if sparse.issparse(X) else X)[:, kept]
