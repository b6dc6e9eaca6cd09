"""Estimators that learn by counting, so that parts of the data can be counted apart and added."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.levels import Codes, Levels, as_levels, check_kinds, factorize, kinds_of
from skconcepts._core.targets import as_target, encode_classes

_WITHOUT_EFFECT_ON_COUNTS = {"cv", "n_jobs", "random_state", "verbose"}


def can_count_in_parts(estimator: "CountingEstimator") -> bool:
    """For ``available_if``: the reason for a refusal becomes the cause of its error."""
    if reason := estimator._obstacle():
        raise AttributeError(reason)
    return True


class CountingEstimator(Estimator):
    """``partial_fit`` and ``merge``, from three steps: tally some rows, add tallies, and learn.

    A tally is whatever a subclass needs of its rows. Whether the data suffices is for ``_learn``
    to say, since a part may be too small where the whole is not.
    """

    __metadata_request__partial_fit: ClassVar = {"sample_weight": True}
    # A column of y whose rows must be tallied together.
    _unit_column: ClassVar[str | None] = None

    @available_if(can_count_in_parts)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. The result is that of one ``fit`` on all the rows so far."""
        held = [self._held_tally()] if self.__sklearn_is_fitted__() else []
        new = self._tally(X, y, sample_weight, reset=not held)
        return self._learn(self._add_tallies([*held, new]) if held else new)

    def merge(self, *others: Self) -> Self:
        """Add what other estimators have learned, as if this one had also seen their rows.

        They must be fitted, of this class, and have the same parameters and columns. They are left
        as they are.
        """
        if reason := self._obstacle():
            raise ValueError(reason)
        check_is_fitted(self)
        for other in others:
            _check_alike(self, other)
        return self._learn(self._add_tallies([each._held_tally() for each in (self, *others)]))

    def __sklearn_is_fitted__(self) -> bool:
        raise NotImplementedError

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Any:
        """Check the parameters, record (``reset``) or check the columns, and count."""
        raise NotImplementedError

    def _add_tallies(self, tallies: Sequence[Any]) -> Any:
        """Return the tally of all their rows, in this order, and change none of them."""
        raise NotImplementedError

    def _learn(self, tally: Any) -> Self:
        """Set the fitted attributes, or raise before changing any."""
        raise NotImplementedError

    def _held_tally(self) -> Any:
        """Return the tally behind the fitted attributes: by default, the one kept as ``_kept``."""
        if "_kept" not in vars(self):
            raise ValueError(
                f"This {type(self).__name__} was saved by skconcepts 0.1, which did not keep the "
                "sums that more rows are added to. Fit it again."
            )
        return vars(self)["_kept"]


class CrossFittingEstimator(CountingEstimator):
    """A transformer that encodes each training row from the tallies of the other folds."""

    def _count_folds(self) -> int:
        raise NotImplementedError

    def _tally_folds(self, X: Any, y: Any, sample_weight: Any, folds: Codes) -> Any:
        """Like ``_tally``, with each fold's rows kept apart."""
        raise NotImplementedError

    def _fold_tables(self, tally: Any) -> Any:
        """After ``_learn`` from this tally, return what ``_transform_folds`` looks rows up in."""
        raise NotImplementedError

    def _transform_folds(self, X: Any, folds: Codes, tables: Any) -> NDArray[np.float64]:
        raise NotImplementedError


def _check_alike(first: Any, second: Any) -> None:
    """Require two estimators to have counted the same columns in the same way."""
    if type(first) is not type(second):
        raise TypeError(f"Cannot merge a {type(second).__name__} into a {type(first).__name__}.")
    check_is_fitted(second)
    names = sorted(first.get_params(deep=False).keys() - _WITHOUT_EFFECT_ON_COUNTS)
    for name in [*names, "n_features_in_", "feature_names_in_"]:
        ours, theirs = (getattr(each, name, None) for each in (first, second))
        if isinstance(ours, np.ndarray) or isinstance(theirs, np.ndarray):
            ours, theirs = (np.asarray(each, object).tolist() for each in (ours, theirs))
        if ours != theirs and joblib.hash(ours) != joblib.hash(theirs):
            raise ValueError(
                f"Cannot merge estimators that differ in {name}: {ours!r:.100} and {theirs!r:.100}."
            )


def unite_levels(parts: Sequence[NDArray[Any]], name: str) -> tuple[Levels, list[Codes]]:
    """Return the levels of all parts, in order of appearance, and the place of each part's."""
    levels = [as_levels(part.astype(object, copy=False), name) for part in parts]
    for part in levels[1:]:
        check_kinds(kinds_of(levels[0]), part, name)
    if not sum(map(len, levels)):
        return levels[0], [np.empty(0, np.intp)] * len(parts)
    codes, united = factorize(np.concatenate(levels), name)
    return united, split_like(codes, parts)


def unite_classes(parts: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[Codes]]:
    """Return the sorted classes of all parts, and the place of each part's."""
    classes, codes = encode_classes(as_target(join_parts(parts)))
    return classes, split_like(codes, parts)


def join_parts(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate, as objects unless all have one type: a common type could change values."""
    alike = len({part.dtype for part in parts}) == 1
    return np.concatenate(parts, dtype=None if alike else object)


def split_like(codes: Codes, parts: Sequence[NDArray[Any]]) -> list[Codes]:
    """Undo the concatenation of the parts."""
    return np.split(codes, np.cumsum([len(part) for part in parts[:-1]], dtype=np.intp))
