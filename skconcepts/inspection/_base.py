"""What the explainers share: the model, the background, and asking about many rows at once."""

import copy
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import (
    Column,
    Floats,
    as_column,
    object_array,
    split_columns,
    take_rows,
)
from skconcepts._core.levels import Codes
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.sparse import make_csr
from skconcepts._core.tables import (
    check_columns,
    column_position,
    forget_columns,
    input_names,
)
from skconcepts._core.texts import read_texts
from skconcepts._core.threads import count_threads, map_threads
from skconcepts._core.validation import check_number, check_option, make_rng
from skconcepts.inspection import _model
from skconcepts.inspection._explanation import Explanation
from skconcepts.inspection._mixer import Mixer, Request, as_container, is_one_column, plain_array
from skconcepts.inspection._words import vocabulary

OTHER_WORDS = "<other words>"
MAX_FEATURES = 5000
_BATCH_ROWS, _BATCH_CELLS = 2**14, 2**20
_CANDIDATES = 20  # rows looked at for each row of the background
_N_PROBES = 8

Answers = Iterator[tuple[Request, Floats]]


class Attribution(NamedTuple):
    """One row's result."""

    values: Floats
    errors: Floats
    baseline: float
    fidelity: float = np.nan


class Plan:
    """How the rows of one call are explained. Every row makes at least one request."""

    def requests(self, row: int) -> Iterator[Request]:
        raise NotImplementedError

    def combine(self, row: int, answers: Answers) -> Attribution:
        raise NotImplementedError


class Explainer(TransformerMixin, MetaEstimatorMixin, Estimator):
    """A transformer whose output is the attributions of a model's predictions."""

    estimator: Any
    response_method: str
    target: Any
    text_column: Any
    n_background: int | None
    random_state: Any
    n_jobs: int | None
    verbose: bool | int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the background: the rows whose values stand in for a feature that is left out.

        A model that is already fitted is used as it is, and y is ignored. One that is not is
        cloned, and fitted on X and y.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or n_samples texts
            Typical rows, such as the training rows, as the model takes them.
        y : array-like of shape (n_samples,), optional
        """
        self._check_parameters()
        rng = make_rng(self.random_state)
        self.__dict__.pop("seed_", None)
        self._forget_derived()
        X = as_container(X)
        columns = self._read_training(X)
        self.estimator_ = self._fitted_model(X, y)
        self.response_method_ = _model.choose_method(self.estimator_, self.response_method)
        rows, self.background_outputs_ = self._choose_background(X, len(columns[0]), rng)
        self.background_ = [plain_array(take_rows(column, rows)) for column in columns]
        _model.choose_outputs(self.estimator_, self.target, self.background_outputs_)
        self.words_ = None
        if self.text_position_ is not None:
            self.words_ = vocabulary(read_texts(columns[self.text_position_]))
        self.seed_ = int(rng.integers(2**63))
        return self

    def explain(self, X: Any) -> Explanation:
        """Return the attributions of each row, with their errors, baselines and names."""
        self._check_fitted()
        self._check_parameters()
        mixer = self._read(X)
        predictions = self._predict(mixer)
        chosen, targets = _model.choose_outputs(self.estimator_, self.target, predictions)
        predictions = predictions[np.arange(mixer.n_rows), chosen]
        plan = self._plan(mixer, predictions, chosen)
        requests = (self._requests(plan, mixer, row) for row in range(mixer.n_rows))
        answers = self._ask(mixer, chain.from_iterable(requests), chosen)
        by_row = groupby(answers, lambda answer: answer[0].row)
        results, words = [], []
        for row, own in track(by_row, self.verbose, "Rows", mixer.n_rows):
            results.append(plan.combine(row, own))
            words.append(mixer.words(row))
            mixer.documents.pop(row, None)
        names = self._column_names(None)
        values, errors, baselines, fidelity = zip(*results, strict=True)
        if self.text_position_ is None:
            tables = [np.array(values), np.array(errors)]
        else:
            found, tables = _sparse_tables(len(names), words, values, errors)
            names = np.append(names, self._word_names(found, None))
        cells = {at: mixer.columns[position] for at, position in enumerate(mixer.plain)}
        data = pd.DataFrame(cells, index=pd.RangeIndex(mixer.n_rows))
        data.columns = names[: len(cells)]
        scores = None if np.isnan(fidelity[0]) else np.array(fidelity)
        return Explanation(
            tables[0], tables[1], names, data, predictions, np.array(baselines), targets, scores
        )

    def transform(self, X: Any) -> Any:
        """Return the attributions, one column a feature.

        With text they are sparse, and words that ``fit`` did not see share the last column.
        """
        explanation = self.explain(X)
        if self.words_ is None:
            return explanation.values
        index = self._derive("names", lambda: pd.Index(self.get_feature_names_out(), object))
        n_plain, values = len(self.background_) - 1, explanation.values
        words = index[n_plain:].get_indexer(explanation.feature_names[n_plain:])
        places = np.append(np.arange(n_plain), np.where(words < 0, len(index) - 1, n_plain + words))
        shape = (len(explanation), len(index))
        table = make_csr(values.data, places[values.indices], values.indptr, shape)
        table.sum_duplicates()
        return table

    def summary(self, X: Any) -> pd.DataFrame:
        """Return each feature's mean absolute attribution over some rows, largest first."""
        return self.explain(X).summary()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns, then of any words."""
        self._check_fitted()
        names = self._column_names(input_features)
        if self.words_ is None:
            return names
        words = np.append(self.words_, OTHER_WORDS)
        return np.append(names, self._word_names(words, input_features))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. Those of a fitted model are not this explainer's to tune."""
        return super().get_params(deep and not _model.is_known_fitted(self.estimator))

    def set_params(self, **params: Any) -> Self:
        """Set parameters, but not those of a fitted model, which would not take effect."""
        nested = [name for name in params if name.startswith("estimator__")]
        if nested and _model.is_known_fitted(params.get("estimator", self.estimator)):
            raise ValueError(
                f"{nested[0]} cannot be set: estimator is already fitted, and an explainer never "
                "refits such a model. To tune it, pass clone(estimator)."
            )
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        # A plain clone would forget the model's fit, and ``fit`` would then explain another.
        blank = copy.copy(self)
        blank.estimator = None
        twin = super(Explainer, blank).__sklearn_clone__()
        is_fitted = _model.is_known_fitted(self.estimator)
        twin.estimator = self.estimator if is_fitted else copy.deepcopy(self.estimator)
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "seed_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if hasattr(self.estimator, "__sklearn_tags__") and not isinstance(self.estimator, type):
            own = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.string = own.allow_nan, own.string
        return tags

    def _plan(self, mixer: Mixer, predictions: Floats, chosen: Codes) -> Plan:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_option("response_method", self.response_method, ["auto", *_model.METHODS, "log_odds"])
        check_number("n_background", self.n_background, at_least=1, integer=True, also=[None])
        check_verbose(self.verbose)
        count_threads(self.n_jobs)

    def _read_training(self, X: Any) -> list[Column]:
        forget_columns(self)
        if is_one_column(X):
            column = as_column(X, "X")
            if any(isinstance(cell, str) for cell in column):
                if self.text_column is not None:
                    raise ValueError("text_column names a column of a table, and X is 1-D text.")
                self.text_position_: int | None = 0
                return [column]
        columns = split_columns(X)
        check_columns(self, X, reset=True)
        self.text_position_ = None
        if self.text_column is not None:
            self.text_position_ = column_position(self, self.text_column, "text_column")
        return columns

    def _read(self, X: Any) -> Mixer:
        X = as_container(X)
        if hasattr(self, "n_features_in_"):
            if len(getattr(X, "shape", ())) != 2 or 0 in X.shape:
                split_columns(X)  # which says what is wrong
            check_columns(self, X, reset=False)
        elif not (is_one_column(X) and len(X)):
            raise ValueError("X must be a list or Series of one or more texts, as it was at fit.")
        return Mixer(X, self.background_, self.text_position_)

    def _fitted_model(self, X: Any, y: Any) -> Any:
        method = _model.choose_method(self.estimator, self.response_method)
        if _model.can_answer(self.estimator, method, take_rows(X, np.arange(1))):
            return self.estimator
        if y is None:
            raise NotFittedError(
                "estimator is not fitted. Fit it first, or pass y to have a clone of it fitted."
            )
        model = clone(self.estimator)
        model.fit(X, y)
        return model

    def _choose_background(
        self, X: Any, n_rows: int, rng: np.random.Generator
    ) -> tuple[Codes, Floats]:
        """Take rows evenly through the model's outputs, so that their mean is close to all's."""
        size = n_rows if self.n_background is None else min(self.n_background, n_rows)
        if self.text_position_ is not None and getattr(self, "n_features_in_", 1) == 1:
            size = min(size, _N_PROBES)  # words are deleted, not replaced
        rows = np.sort(rng.choice(n_rows, min(n_rows, _CANDIDATES * size), replace=False))
        outputs = self._outputs(take_rows(X, rows))
        ranks = ((np.arange(size) + 0.5) * (len(rows) / size)).astype(np.intp)
        # Ties are broken at random, for the order of X may mean something.
        chosen = np.sort(np.lexsort((rng.random(len(rows)), outputs[:, -1]))[ranks])
        return rows[chosen], outputs[chosen]

    def _outputs(self, X: Any) -> Floats:
        return _model.outputs(self.estimator_, self.response_method_, X)

    def _predict(self, mixer: Mixer) -> Floats:
        """Return the outputs for X, and check on some of the background that the model stands."""
        probes = np.linspace(0, mixer.n_background - 1, _N_PROBES).astype(np.intp)
        found = self._outputs(
            mixer.take(np.append(probes, mixer.n_background + np.arange(mixer.n_rows)))
        )
        known, scale = self.background_outputs_[probes], abs(self.background_outputs_).max()
        slack = 1e-4 * np.ptp(self.background_outputs_, axis=0).max() + 1e-6 * scale
        if found.shape[1] != known.shape[1] or abs(found[:_N_PROBES] - known).max() > slack:
            raise ValueError(
                "The model no longer predicts as it did when this explainer was fitted. If it was "
                "refitted, fit the explainer again. Otherwise its predictions are random, or X "
                "has other types than it had at fit."
            )
        return found[_N_PROBES:]

    def _requests(self, plan: Plan, mixer: Mixer, row: int) -> Iterator[Request]:
        if (n_features := len(mixer.plain) + len(mixer.words(row))) > MAX_FEATURES:
            raise ValueError(
                f"Row {row} has {n_features:,} columns and distinct words, and the limit is "
                f"{MAX_FEATURES:,}. Explain a shorter text, or fewer columns."
            )
        return plan.requests(row)

    def _ask(self, mixer: Mixer, requests: Iterable[Request], chosen: Codes) -> Answers:
        """Yield each request with the model's output for each of its variants."""

        def work(batch: list[tuple[Request, Request, bool]]) -> Any:
            parts = [part for _, part, _ in batch]
            sizes = [len(part.donors) for part in parts]
            if not any(sizes):
                return batch, [np.empty(0)] * len(batch)
            outputs = self._outputs(mixer.build(parts))
            columns = np.repeat(chosen[[part.row for part in parts]], sizes)
            return batch, np.split(outputs[np.arange(len(outputs)), columns], np.cumsum(sizes)[:-1])

        pending = []
        for batch, answers in map_threads(work, _batches(requests), self.n_jobs):
            for (request, _, is_last), answer in zip(batch, answers, strict=True):
                pending.append(answer)
                if is_last:
                    yield request, np.concatenate(pending)
                    pending = []

    def _column_names(self, input_features: Any) -> NDArray[np.object_]:
        if not hasattr(self, "n_features_in_"):
            return np.empty(0, object)
        names = input_names(self, input_features)
        return names if self.text_position_ is None else np.delete(names, self.text_position_)

    def _word_names(self, words: NDArray[np.object_], input_features: Any) -> NDArray[np.object_]:
        if len(self.background_) == 1:
            return words
        return f"{input_names(self, input_features)[self.text_position_]}: " + words


def _batches(requests: Iterable[Request]) -> Iterator[list[tuple[Request, Request, bool]]]:
    """Cut and gather requests into batches of (request, part of it, whether that is its last)."""
    batch, load = [], 0.0
    for request in requests:
        n_variants, width = request.keep.shape
        step = max(1, min(_BATCH_ROWS, _BATCH_CELLS // max(width, 1)))
        for start in range(0, max(n_variants, 1), step):
            cut = slice(start, start + step)
            part = Request(request.row, request.keep[cut], request.donors[cut])
            batch.append((request, part, start + step >= n_variants))
            load += len(part.donors) / step
            if load >= 1:
                yield batch
                batch, load = [], 0.0
    if batch:
        yield batch


def _sparse_tables(
    n_plain: int, words: list[list[str]], *figures: Iterable[Floats]
) -> tuple[NDArray[np.object_], list[Any]]:
    """Return all the rows' words, and each kind of figure as a table over columns and words."""
    numbers: dict[str, int] = {}
    places = [
        [*range(n_plain), *(n_plain + numbers.setdefault(word, len(numbers)) for word in own)]
        for own in words
    ]
    offsets = np.append(0, np.cumsum(list(map(len, places))))
    indices = np.fromiter(chain.from_iterable(places), np.intp, offsets[-1])
    order = np.lexsort((indices, np.repeat(np.arange(len(words)), np.diff(offsets))))
    shape = (len(words), n_plain + len(numbers))
    tables = [
        make_csr(np.concatenate(list(own))[order], indices[order], offsets, shape)
        for own in figures
    ]
    return object_array(numbers), tables
