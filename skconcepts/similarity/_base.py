"""What the estimators on sets share: reading X, and keeping fitted sets as plain arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import object_array
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import check_columns, forget_columns, input_names
from skconcepts._core.tokens import TokenRule
from skconcepts.similarity._index import Run, SetIndex
from skconcepts.similarity._input import MATRIX, Rows, read_rows
from skconcepts.similarity._sets import Sets, Universe, check_measure, token_rule


class SetTransformer(TransformerMixin, Estimator):
    """A transformer of text, collections of tokens or a matrix."""

    analyzer: str
    ngram_range: tuple[int, int]
    lowercase: bool
    n_jobs: int | None
    verbose: bool | int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _rule(self) -> TokenRule:
        return token_rule(self.analyzer, self.ngram_range, self.lowercase)

    def _run(self) -> Run:
        return Run.plan(self.n_jobs, self.verbose)

    def _name_columns(self, names: list[str], input_features: Any) -> NDArray[np.object_]:
        if getattr(self, "input_kind_", None) == MATRIX:
            input_names(self, input_features)  # which checks them
        return object_array(names)

    def _read(self, X: Any, *, reset: bool) -> Rows:
        """Read X. Only a matrix has a width and column names, to record or to check."""
        if reset:
            rows = read_rows(X)
            self.input_kind_ = rows.kind
            forget_columns(self)
            if rows.kind == MATRIX:
                check_columns(self, X, reset=True)
            return rows
        kind = getattr(self, "input_kind_", None)
        if kind == MATRIX and hasattr(X, "columns"):  # wrong names explain any other fault
            check_columns(self, X, reset=False)
            return read_rows(X, kind)
        rows = read_rows(X, kind)
        if kind == MATRIX:
            check_columns(self, rows.data, reset=False)
        return rows


class IndexedTransformer(SetTransformer):
    """A transformer that compares rows with sets kept at fit."""

    metric: str
    weighting: str | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "vocabulary_")

    def _learn(self, rows: Rows) -> tuple[Universe, Sets]:
        check_measure(self.metric, self.weighting)
        self._run()
        return Universe.learn(rows, self._rule(), self.metric, self.weighting)

    def _keep(self, universe: Universe, sets: Sets) -> None:
        self.vocabulary_, self.token_weights_ = universe.tokens, universe.weights
        self._members, self._offsets = sets.members, sets.offsets
        self._forget_derived()

    def _encode(self, X: Any) -> Sets:
        self._check_fitted()
        universe = self._derive(
            "universe",
            lambda: Universe(self.input_kind_, self._rule(), self.vocabulary_, self.token_weights_),
        )
        return universe.encode(self._read(X, reset=False))

    def _index(self) -> SetIndex:
        self._check_fitted()

        def build() -> SetIndex:
            sets = Sets.weigh(Ragged(self._members, self._offsets), self.token_weights_)
            return SetIndex(sets, self.token_weights_, self.metric)

        return self._derive("index", build)
