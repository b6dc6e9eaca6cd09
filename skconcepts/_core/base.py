"""The base of every estimator: how it is saved, and what it rebuilds after loading."""

import importlib
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

FORMAT_VERSION = 1

T = TypeVar("T")


def restore(package: str, name: str, format_version: int) -> Any:
    """Make the blank estimator that a pickle fills. Pickles name this function: never move it."""
    if format_version > FORMAT_VERSION:
        raise ValueError(
            f"This {name} was saved in format {format_version}, and this release of skconcepts "
            f"reads formats up to {FORMAT_VERSION}. Upgrade skconcepts to load it."
        )
    return object.__new__(getattr(importlib.import_module(package), name))


class Estimator(BaseEstimator):
    """An estimator whose pickle holds its public name, a format number and no derived data."""

    # The modules of an extra without which it cannot be fitted.
    _needs: ClassVar[tuple[str, ...]] = ()
    _derived: dict[Hashable, Any]

    def _check_fitted(self) -> None:
        """For a class with ``__sklearn_is_fitted__``: scikit-learn's check outlasts one row."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _obstacle(self) -> str | None:
        """Say why a counting or stateless estimator cannot take its rows in parts, if it cannot."""
        return None

    def _forget_derived(self) -> None:
        """Start an empty cache. Each ``fit`` of a class that uses ``_derive`` calls this."""
        self._derived = {}

    def _derive(self, key: Hashable, build: Callable[[], T]) -> T:
        """Build a structure from the fitted attributes on first use, and keep it."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_derived" in state:
            state["_derived"] = {}
        return state

    def __reduce_ex__(self, protocol: Any) -> Any:
        cls = type(self)
        package = cls.__module__.partition("._")[0]
        if not package.startswith("skconcepts."):
            return super().__reduce_ex__(protocol)  # a user's subclass
        return restore, (package, cls.__name__, FORMAT_VERSION), self.__getstate__()
