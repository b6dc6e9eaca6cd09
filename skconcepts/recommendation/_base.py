"""What both factorisations share: ids, histories, predictions and recommendations."""

import warnings
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, Floats, as_column, object_array
from skconcepts._core.levels import Codes, Vocabulary, narrow
from skconcepts._core.progress import check_verbose
from skconcepts._core.tables import check_columns, column_position
from skconcepts._core.threads import count_threads
from skconcepts._core.validation import check_flag, check_number
from skconcepts.recommendation._history import History
from skconcepts.recommendation._pairs import add_up, group_ids, sort_ids, split_pairs
from skconcepts.recommendation._ranking import pair_products, top_products

_USER, _ITEM = "The user column", "The item column"


class Factorization(Estimator):
    """Users and items as vectors, whose inner products are the predictions."""

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    user_column: Any
    item_column: Any
    n_jobs: Any
    verbose: Any
    users_: NDArray[Any]
    items_: NDArray[Any]

    def predict(self, X: Any) -> Floats:
        """Return the prediction for each (user, item) row. Either may be new."""
        self._check_fitted()
        users, items = self._find_pairs(*self._columns(X, reset=False))
        user_vectors, item_vectors = self._vectors()
        return pair_products(user_vectors, users, item_vectors, items)

    def recommend(
        self, users: Any = None, n_items: int = 10, *, exclude_seen: bool = True, items: Any = None
    ) -> pd.DataFrame:
        """Return each user's best items.

        Parameters
        ----------
        users : id or array-like of ids, optional
            By default, every known user. A new one gets what suits users in general.
        n_items : int, default=10
            How many for each user. There are fewer if the items run out.
        exclude_seen : bool, default=True
            Leave out the items in the user's rows at ``fit`` or ``fold_in``.
        items : array-like of ids, optional
            Choose only among these, such as those in stock. New ones are left out.

        Returns
        -------
        DataFrame
            ``user``, ``item``, ``score`` (as from ``predict``) and ``rank`` (from 1), best first.
        """
        self._check_fitted()
        check_flag("exclude_seen", exclude_seen)
        names, codes = self._read_ids("users_", users)
        if _are_new(codes):
            _warn_of_strangers(names, "user", stacklevel=3)
        among = None
        if items is not None:
            among = np.setdiff1d(self._read_ids("items_", items)[1], [-1])
            if not len(among):
                raise ValueError("None of items was seen at fit, so there is nothing to choose.")
        best, scores = self._best_items(codes, n_items, exclude_seen, among)
        return self._table(("user", "item", "score"), names, best, scores)

    def similar_items(self, items: Any = None, n_items: int = 10) -> pd.DataFrame:
        """Return the nearest other items to each of some, by the cosine of their factors.

        The columns are ``item``, ``similar_item``, ``similarity`` and ``rank``. Where the model
        knows that an item's factors are uncertain, its cosines shrink towards 0.
        """
        self._check_fitted()
        check_number("n_items", n_items, at_least=1, integer=True)
        names, codes = self._read_ids("items_", items)
        if codes[first := codes.argmin()] < 0:
            unknown = names.tolist()[first]
            raise ValueError(f"The item {unknown!r} was not seen at fit, so it has no factors.")
        directions, bounds = self._derive("directions", self._directions), np.arange(len(codes) + 1)
        itself = codes.astype(np.int32), bounds[:-1], bounds[1:]
        best, cosines = top_products(directions[codes], directions, itself, n_items, self.n_jobs)
        cosines = np.maximum(np.minimum(cosines, 1), -1)
        return self._table(("item", "similar_item", "similarity"), names, best, cosines)

    def fold_in(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn new users, or update known ones, from rows like those of ``fit``.

        Items keep their factors, and rows with a new item are left out. A known user keeps their
        history, but for the items that X gives again.
        """
        self._check_fitted()
        user_ids, item_ids = self._columns(X, reset=False)
        amounts = self._amounts(y, sample_weight, len(user_ids))
        (groups, levels), items = group_ids(user_ids, _USER), self._find("items_", item_ids)
        if not len(kept := ((amounts != 0) & (items >= 0)).nonzero()[0]):
            raise ValueError("No row of X has both an item seen at fit and a weight above 0.")
        groups, ids = sort_ids(groups[kept], levels)
        users, history = self._find("users_", ids), self._history()
        cells = history.revised(users, groups, items[kept], amounts[kept])
        new, known = (users < 0).nonzero()[0], (users >= 0).nonzero()[0]
        fitted = {}
        for name, values in self._solve_users(cells).items():
            fitted[name] = np.concatenate([getattr(self, name), values[new]])
            fitted[name][users[known]] = values[known]
        outdated = {"user vectors", "directions"}
        if len(new):
            fitted["users_"] = narrow(np.concatenate([self.users_, ids[new]], dtype=object))
            outdated.add("users_")
        self._keep_history(history.with_rows(users, cells))
        self.__dict__.update(fitted)
        self._derived = {key: self._derived[key] for key in self._derived.keys() - outdated}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "item_factors_")

    def _amounts(self, y: Any, sample_weight: Any, n_rows: int) -> NDArray[Any]:
        """Return what each row adds to its cell. A row that adds 0 is as good as deleted."""
        raise NotImplementedError

    def _user_vectors(self) -> NDArray[Any]:
        """Return the users' vectors, with a last row for a new id."""
        raise NotImplementedError

    def _item_vectors(self) -> NDArray[Any]:
        """Return the items' vectors, with a last row for a new id."""
        raise NotImplementedError

    def _item_space(self) -> tuple[NDArray[Any], Any]:
        """Return the items' factors in a basis that suits cosines, and each item's variance."""
        raise NotImplementedError

    def _solve_users(self, cells: History) -> dict[str, NDArray[Any]]:
        """Return the fitted attributes that have a row for each user, for these users."""
        raise NotImplementedError

    def _vectors(self) -> tuple[NDArray[Any], NDArray[Any]]:
        users = self._derive("user vectors", self._user_vectors)
        return users, self._derive("item vectors", self._item_vectors)

    def _directions(self) -> NDArray[Any]:
        """Divide by the expected length, so that a product is about the expected cosine."""
        factors, variances = self._item_space()
        lengths = np.sqrt(np.einsum("ij,ij->i", factors, factors) + variances)
        return factors / np.where(lengths > 0, lengths, 1)[:, None]

    def _columns(self, X: Any, *, reset: bool) -> tuple[Column, Column]:
        columns = split_pairs(X)
        check_columns(self, X, reset=reset)
        if len(columns) < 2:
            raise ValueError("X has 1 feature(s), and needs a column of users and one of items.")
        user, item = self.user_column, self.item_column
        user = None if user is None else column_position(self, user, "user_column")
        item = None if item is None else column_position(self, item, "item_column")
        if reset and len(columns) > 2 and None in (user, item):
            warnings.warn(
                f"X has {len(columns)} columns, and only a user and an item are used: by default "
                "the first two. Name them with user_column and item_column.",
                stacklevel=4,
            )
        user = int(item == 0) if user is None else user
        item = int(user == 0) if item is None else item
        if user == item:
            raise ValueError(f"user_column and item_column are both column {user}.")
        return columns[user], columns[item]

    def _read_cells(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """Return the users, the items, and the matrix of their summed amounts."""
        count_threads(self.n_jobs)
        check_verbose(self.verbose)
        columns = self._columns(X, reset=True)
        amounts = self._amounts(y, sample_weight, len(columns[0]))
        kept = slice(None) if amounts.all() else amounts != 0
        (users, user_ids), (items, item_ids) = (
            sort_ids(codes[kept], levels)
            for codes, levels in map(group_ids, columns, (_USER, _ITEM))
        )
        shape = len(user_ids), len(item_ids)
        return user_ids, item_ids, add_up(users, items, amounts[kept], shape)

    def _keep_history(self, history: History) -> None:
        self.history_offsets_, self.history_items_, self.history_sums_ = history

    def _history(self) -> History:
        return History(self.history_offsets_, self.history_items_, self.history_sums_)

    def _find(self, ids: str, column: Column) -> Codes:
        """Return positions among ``users_`` or ``items_``, or -1 for a new id."""
        name = _USER if ids == "users_" else _ITEM
        known = self._derive(ids, lambda: Vocabulary.of_fitted(getattr(self, ids), name))
        codes = known.encode(column)
        if codes[codes.argmin()] < 0:
            group_ids(column, name, (codes < 0).nonzero()[0])  # refuses a missing id
        return codes

    def _find_pairs(self, user_ids: Column, item_ids: Column) -> tuple[Codes, Codes]:
        users, items = self._find("users_", user_ids), self._find("items_", item_ids)
        if _are_new(users):
            _warn_of_strangers(user_ids, "user", always=_are_new(items), stacklevel=4)
        elif _are_new(items):
            _warn_of_strangers(item_ids, "item", stacklevel=4)
        return users, items

    def _read_ids(self, ids: str, given: Any) -> tuple[Column, Codes]:
        if given is None:
            return getattr(self, ids), np.arange(len(getattr(self, ids)))
        if isinstance(given, set | frozenset) or pd.api.types.is_scalar(given):
            given = [given] if pd.api.types.is_scalar(given) else object_array(given)
        if not len(column := as_column(given, ids[:-1])):
            raise ValueError(f"{ids[:-1]} is empty. Give at least one id, or None for all.")
        return column, self._find(ids, column)

    def _best_items(
        self, users: Codes, n_items: int, exclude_seen: bool = True, among: Codes | None = None
    ) -> tuple[Codes, Floats]:
        check_number("n_items", n_items, at_least=1, integer=True)
        (user_vectors, item_vectors), history = self._vectors(), self._history()
        queries, owners = user_vectors[users], users if exclude_seen else np.full(len(users), -1)
        if among is None:
            seen = history.others, *history.bounds(owners)
            return top_products(queries, item_vectors[:-1], seen, n_items, self.n_jobs)
        places = np.full(len(self.items_), -1, np.int32)
        places[among] = np.arange(len(among))
        cells, offsets = history.cells_of(owners)
        seen = places[history.others[cells]], offsets[:-1], offsets[1:]
        best, scores = top_products(queries, item_vectors[among], seen, n_items, self.n_jobs)
        return np.append(among, -1).take(best), scores

    def _table(self, labels: tuple[str, ...], ids: Column, best: Codes, scores: Floats) -> Any:
        rows, places = (found := best >= 0).nonzero()
        columns = ids.take(rows), self.items_.take(best[found]), scores[found], places + 1
        table = pd.DataFrame(dict(enumerate(columns)), copy=False)
        table.columns = _header(*labels, "rank").view()
        return table


@cache
def _header(*labels: str) -> pd.Index:
    """Inferring the labels' type takes pandas half as long as ranking a catalogue takes."""
    return pd.Index(labels)


def _are_new(codes: Codes) -> bool:
    # On a few rows, ``max`` takes several times as long as ``argmax``.
    return codes[codes.argmax()] < 0


def _warn_of_strangers(ids: Column, kind: str, *, always: bool = False, stacklevel: int) -> None:
    """One new user is usual; several, with no known one, are likelier a slip."""
    if always or len(group_ids(ids, kind)[1]) > 1:
        warnings.warn(
            f"No {kind} here, such as {ids[:1].tolist()[0]!r}, was seen at fit, so nothing is "
            "personal to them. Check the ids and the order of the columns; fold_in adds users.",
            stacklevel=stacklevel,
        )
