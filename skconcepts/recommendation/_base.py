"""What both factorisations share: ids, histories, predictions and recommendations."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, Floats, as_column, object_array
from skconcepts._core.levels import Codes, Vocabulary, narrow
from skconcepts._core.progress import check_verbose
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import check_columns, column_position
from skconcepts._core.threads import count_threads
from skconcepts._core.validation import check_flag, check_number
from skconcepts.recommendation._pairs import add_up, group_ids, sort_ids, split_pairs
from skconcepts.recommendation._ranking import pair_products, top_products

_USER, _ITEM = "The user column", "The item column"
_OF_ITEMS = {"items_", "solver"}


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
        user_ids, item_ids = self._columns(X, reset=False)
        users, items = self._find("users_", user_ids), self._find("items_", item_ids)
        no_user, no_item = users.max() < 0, items.max() < 0
        if no_user:
            warn_if_strangers(user_ids, "user", always=no_item)
        elif no_item:
            warn_if_strangers(item_ids, "item")
        user_vectors, item_vectors = self._derive("vectors", self._vectors)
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
        if codes.max() < 0:
            warn_if_strangers(names, "user")
        among = None
        if items is not None:
            among = np.setdiff1d(self._read_ids("items_", items)[1], [-1])
            if not len(among):
                raise ValueError("None of items was seen at fit, so there is nothing to choose.")
        best, scores = self._best_items(codes, n_items, exclude_seen, among)
        return self._table(("user", "item", "score"), names, best, scores)

    def similar_items(self, items: Any = None, n_items: int = 10) -> pd.DataFrame:
        """Return the nearest other items to each of some, by the cosine of their factors.

        The columns are ``item``, ``similar_item``, ``similarity`` and ``rank``.
        """
        self._check_fitted()
        check_number("n_items", n_items, at_least=1, integer=True)
        names, codes = self._read_ids("items_", items)
        if codes.min() < 0:
            unknown = names.tolist()[codes.argmin()]
            raise ValueError(f"The item {unknown!r} was not seen at fit, so it has no factors.")
        directions = self._derive("directions", lambda: _unit_rows(self._item_space()))
        itself = Ragged(codes, np.arange(len(codes) + 1))
        best, cosines = top_products(directions[codes], directions, itself, n_items, self.n_jobs)
        return self._table(("item", "similar_item", "similarity"), names, best, cosines.clip(-1, 1))

    def fold_in(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn new users, or update known ones, from rows like those of ``fit``.

        Items keep their factors, and rows with a new item are left out. A known user keeps their
        history, but for the items that X gives again.
        """
        self._check_fitted()
        user_ids, item_ids = self._columns(X, reset=False)
        amounts = self._amounts(y, sample_weight, len(user_ids))
        (groups, levels), items = group_ids(user_ids, _USER), self._find("items_", item_ids)
        if not (kept := (amounts != 0) & (items >= 0)).any():
            raise ValueError("No row of X has both an item seen at fit and a weight above 0.")
        groups, ids = sort_ids(groups[kept], levels)
        rows = self._find("users_", ids)
        shape = len(ids), len(self.items_)
        given, history = add_up(groups, items[kept], amounts[kept], shape), self._history()
        earlier = self._seen(rows, self.history_sums_)
        earlier = _as_matrix(earlier.values, self._seen(rows).values, earlier.offsets, shape)
        cells = (earlier - earlier.multiply(given != 0) + given).sorted_indices()

        # Each user's row, among those of the fitted users followed by those of X.
        n_known, is_new = len(self.users_), rows < 0
        sources = np.append(np.arange(n_known), n_known + is_new.nonzero()[0])
        sources[rows[~is_new]] = n_known + (~is_new).nonzero()[0]
        fitted = {
            name: np.concatenate([getattr(self, name), values])[sources]
            for name, values in self._solve_users(cells).items()
        }
        history = sparse.vstack([history, cells], "csr")
        users = narrow(np.append(self.users_.astype(object), ids[is_new].astype(object)))
        self._keep_history(history if is_new.all() else history[sources])
        self.__dict__.update(fitted, users_=users)
        # What was derived from the items alone still holds.
        self._derived = {key: self._derived[key] for key in self._derived.keys() & _OF_ITEMS}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "item_factors_")

    def _amounts(self, y: Any, sample_weight: Any, n_rows: int) -> NDArray[Any]:
        """Return what each row adds to its cell. A row that adds 0 is as good as deleted."""
        raise NotImplementedError

    def _vectors(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the users' and the items' vectors, each with a last row for a new id."""
        raise NotImplementedError

    def _item_space(self) -> NDArray[Any]:
        """Return the items' factors, in the basis in which to compare them."""
        raise NotImplementedError

    def _solve_users(self, cells: Any) -> dict[str, NDArray[Any]]:
        """Return the fitted attributes that have a row for each user, for these users."""
        raise NotImplementedError

    def _columns(self, X: Any, *, reset: bool) -> tuple[Column, Column]:
        columns = split_pairs(X)
        check_columns(self, X, reset=reset)
        if len(columns) < 2:
            raise ValueError("X has 1 feature(s), and needs a column of users and one of items.")
        user, item = (
            None if (given := getattr(self, name)) is None else column_position(self, given, name)
            for name in ("user_column", "item_column")
        )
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

    def _keep_history(self, cells: Any) -> None:
        self.history_offsets_, self.history_items_ = cells.indptr.astype(np.intp), cells.indices
        self.history_sums_ = cells.data.view(np.float64).reshape(len(cells.data), -1)

    def _history(self) -> Any:
        shape = len(self.users_), len(self.items_)
        return _as_matrix(self.history_sums_, self.history_items_, self.history_offsets_, shape)

    def _seen(self, users: Codes, values: Any = None) -> Ragged:
        """Return each user's items, or other ``values`` of the history. A new user has none."""
        values = self.history_items_ if values is None else values
        known = Ragged(values, self.history_offsets_).take(users[users >= 0])
        lengths = np.zeros(len(users), np.intp)
        lengths[users >= 0] = known.lengths
        return Ragged.from_lengths(known.values, lengths)

    def _find(self, ids: str, column: Column) -> Codes:
        """Return positions among ``users_`` or ``items_``, or -1 for a new id."""
        name = _USER if ids == "users_" else _ITEM
        codes = self._derive(ids, lambda: Vocabulary.of_fitted(getattr(self, ids), name)).encode(
            column
        )
        if codes.min() < 0:
            group_ids(column, name)  # refuses a missing id
        return codes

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
        user_vectors, item_vectors = self._derive("vectors", self._vectors)
        seen = self._seen(users if exclude_seen else np.full(len(users), -1))
        if among is None:
            return top_products(user_vectors[users], item_vectors[:-1], seen, n_items, self.n_jobs)
        places = np.full(len(self.items_), -1)
        places[among] = np.arange(len(among))
        seen = Ragged(places.take(seen.values), seen.offsets)
        best, scores = top_products(
            user_vectors[users], item_vectors[among], seen, n_items, self.n_jobs
        )
        return np.append(among, -1).take(best), scores

    def _table(self, labels: tuple[str, ...], ids: Column, best: Codes, scores: Floats) -> Any:
        rows, places = (found := best >= 0).nonzero()
        columns = ids.take(rows), self.items_.take(best[found]), scores[found], places + 1
        return pd.DataFrame(dict(zip([*labels, "rank"], columns, strict=True)), copy=False)


def _as_matrix(sums: Floats, items: Any, offsets: Codes, shape: tuple[int, int]) -> Any:
    """Two sums travel through SciPy as one complex number."""
    data = np.ascontiguousarray(sums).view(np.complex128 if sums.shape[1] == 2 else np.float64)
    return sparse.csr_array((data.ravel(), items, offsets), shape)


def _unit_rows(vectors: NDArray[Any]) -> NDArray[Any]:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def warn_if_strangers(ids: Column, kind: str, always: bool = False) -> None:
    """One new user is usual; several, with no known one, are likelier a slip."""
    if always or len(group_ids(ids, kind)[1]) > 1:
        warnings.warn(
            f"No {kind} here, such as {ids[:1].tolist()[0]!r}, was seen at fit, so nothing is "
            "personal to them. Check the ids and the order of the columns; fold_in adds users.",
            stacklevel=3,
        )
