"""Ways to encode training rows so that none sees its own target."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut

from skconcepts._core.columns import Floats, as_column
from skconcepts._core.levels import Codes, factorize
from skconcepts._core.validation import check_length, check_number
from skconcepts.encoding._means import Moments, Tally, Target, blocks, pair_codes

# Chooses a column's smoothing.
Smoother = Callable[[Moments], float]
# Fits on training rows, with their own smoothing if the flag is set, and encodes the test rows and
# then one row of unseen levels.
Predictor = Callable[[Codes, Codes, bool], Floats]

_MAX_REFITS = 100
# The mean of all rows but a few gives away the targets of those few, so many folds share a prior.
_MAX_FOLDS_WITH_OWN_PRIOR = 20
_EVEN_BY_CHANCE = 10_000  # rows of a class in a fold, whose count then varies by 1%


class OtherFolds:
    """What each fold sees of the rest."""

    def __init__(self, by_fold: Tally) -> None:
        n_folds = len(by_fold.weights)
        if np.count_nonzero(by_fold.weights) < 2:
            raise ValueError(
                "Cross-fitting needs rows of positive weight in at least two folds; got 1 sample, "
                "group or fold. Give more, or call fit and then transform."
            )
        # Counts from the other folds are scaled up to the whole, which is what new rows see.
        self.scales = 1 / (1 - by_fold.weights / by_fold.weights.sum())
        self.priors = np.broadcast_to(by_fold.prior, by_fold.sums.shape)
        if n_folds <= _MAX_FOLDS_WITH_OWN_PRIOR:
            others = 1 - np.eye(n_folds)
            self.priors = (by_fold.sums @ others) / (by_fold.weights @ others)

    def encode_cells(self, cells: Tally, whole: Tally, smooth: float) -> None:
        """Replace the tally of each (fold, level) by the means and the weight in the other folds.

        It works in place, since this table can outgrow the output.
        """
        for fold, scale in enumerate(self.scales):
            rest = Tally(whole.weights - cells.weights[fold], whole.sums - cells.sums[:, fold])
            # A collapsed column is exactly constant, so that a scaler has no noise to magnify.
            prior = whole.prior if smooth == np.inf else self.priors[:, fold, None]
            cells.sums[:, fold] = rest.shrunk_means(smooth, prior)
            np.multiply(rest.weights, scale, out=cells.weights[fold])


class Folds(OtherFolds):
    """Each row is in one fold, and is encoded from all the other folds."""

    def __init__(self, target: Target, fold_of_row: Codes, n_folds: int) -> None:
        super().__init__(target.tally(fold_of_row, n_folds))
        self.target, self.fold_of_row, self.n_folds = target, fold_of_row, n_folds

    def encode(
        self,
        codes: Codes,
        n_levels: int,
        smoother: Smoother,
        out: Floats,
        counts: Floats | None = None,
    ) -> tuple[Moments, float]:
        """Fill ``out`` (n_outputs, n_rows) and ``counts``. Return the moments and smoothing."""
        # A cell is the rows of one level in one fold. Its encoding is the level less the cell.
        if self.n_folds * n_levels <= 2 * len(codes):
            held = self.target.tally_blocks(self._cells(codes, n_levels), self.n_folds * n_levels)
            weights = held.weights.reshape(self.n_folds, n_levels)
            sums = held.sums.reshape(-1, self.n_folds, n_levels)
            tally = Tally(weights.sum(axis=0), sums.sum(axis=1))
            smooth = smoother(moments := self.target.moments(codes, tally))
            self.encode_cells(Tally(weights, sums), tally, smooth)
            means, seen, cell_blocks = held.sums, held.weights, self._cells(codes, n_levels)
        else:  # most cells are empty, so number only the others
            cells, occupied = pd.factorize(pair_codes(self.fold_of_row, codes, n_levels))
            folds, levels = np.divmod(occupied, n_levels)
            held, tally = (
                self.target.tally(cells, len(occupied)),
                self.target.tally(codes, n_levels),
            )
            smooth = smoother(moments := self.target.moments(codes, tally))
            rest = Tally(tally.weights[levels] - held.weights, tally.sums[:, levels] - held.sums)
            means = rest.shrunk_means(
                smooth, tally.prior if smooth == np.inf else self.priors[:, folds]
            )
            seen, cell_blocks = rest.weights * self.scales[folds], iter([(slice(None), cells)])

        tables = list(zip(means, out, strict=True))
        if counts is not None:
            tables.append((self.target.log_counts(seen), counts))
        for rows, cells in cell_blocks:
            for table, encoded in tables:
                table.take(cells, out=encoded[rows], mode="clip")
        return moments, smooth

    def refit(self, predict: Predictor, out: Floats) -> None:
        """Fill ``out`` (..., n_rows) from a model that is fitted anew for each fold."""
        if self.n_folds > _MAX_REFITS:
            raise ValueError(
                f"Joint effects take refits for each fold, and cv has {self.n_folds}. "
                f"Use at most {_MAX_REFITS}."
            )
        for fold in range(self.n_folds):
            test = self.fold_of_row == fold
            out[..., test] = predict((~test).nonzero()[0], test.nonzero()[0], False)[..., :-1]

    def _cells(self, codes: Codes, n_levels: int) -> Iterator[tuple[slice, Codes]]:
        for rows in blocks(len(codes)):
            yield rows, pair_codes(self.fold_of_row[rows], codes[rows], n_levels)


class Splits:
    """Any (train, test) pairs. Nothing outside a training set, not even smoothing, is used."""

    def __init__(self, target: Target, splits: list[tuple[Codes, Codes]]) -> None:
        self.target, self.splits = target, splits
        self.times_tested = np.zeros(len(target.values))
        for train, test in splits:
            self.times_tested[test] += 1
            if not len(train) or (target.weights is not None and not target.weights[train].any()):
                raise ValueError("cv gave a split whose training rows have zero total weight.")
        if (untested := np.mean(self.times_tested == 0)) > 0.5:
            warnings.warn(
                f"cv leaves {untested:.0%} of the rows out of every test set, and they all get the "
                "prior. Use a splitter that tests each row, such as KFold.",
                stacklevel=2,
            )

    def encode(
        self,
        codes: Codes,
        n_levels: int,
        smoother: Smoother,
        out: Floats,
        counts: Floats | None = None,
    ) -> tuple[Moments, float]:
        """Fill ``out`` (n_outputs, n_rows) and ``counts``. Return the moments and smoothing."""
        tally = self.target.tally(codes, n_levels)

        def predict(train: Codes, test: Codes, _: bool) -> Floats:
            target = self.target.take(train)
            own = target.tally(codes[train], n_levels)
            # A last, empty, level serves the rows that no split tests.
            padded = Tally(np.append(own.weights, 0), np.pad(own.sums, [(0, 0), (0, 1)]))
            seen = padded.weights * tally.weights.sum() / own.weights.sum()
            means = padded.shrunk_means(smoother(target.moments(codes[train], own)))
            return np.vstack([means, self.target.log_counts(seen)])[:, np.append(codes[test], -1)]

        both = np.empty((len(out) + 1, len(codes)))
        self.refit(predict, both)
        out[:] = both[:-1]
        if counts is not None:
            counts[:] = both[-1]
        moments = self.target.moments(codes, tally)
        return moments, smoother(moments)

    def refit(self, predict: Predictor, out: Floats) -> None:
        """Fill ``out`` (..., n_rows) from a model that is fitted anew for each split."""
        out[:] = 0
        for number, (train, test) in enumerate(self.splits):
            predicted = predict(train, test, True)
            out[..., test] += predicted[..., :-1]
            if number == 0:  # the earliest training set, if the splits are in time order
                out[..., self.times_tested == 0] = predicted[..., -1:]
        out /= np.maximum(self.times_tested, 1)


def check_cv(cv: Any) -> None:
    """Require a number of folds, a splitter or a list of splits."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        check_number("cv (unless a splitter or a list of splits)", cv, at_least=2, integer=True)


def plan_cross_fitting(
    cv: Any, X: Any, target: Target, groups: Any, rng: np.random.Generator
) -> Folds | Splits:
    """Decide which rows each row is encoded from."""
    n_rows = len(target.values)
    group_codes = None
    if groups is not None:
        group_codes, group_levels = factorize(as_column(groups, "groups"), "groups")
        check_length("groups", len(group_codes), n_rows)
    if isinstance(cv, LeaveOneOut):
        units = np.arange(n_rows) if group_codes is None else group_codes
        return Folds(target, units, units.max() + 1)
    if not isinstance(cv, Integral):
        if hasattr(cv, "split"):
            # Splitters that sort their groups give the same folds for ranks, and ranks always sort.
            ranks = None if group_codes is None else _ranks(group_levels).take(group_codes)
            cv = cv.split(X, target.values, ranks)
        return _from_splits(cv, target)
    n_folds = min(int(cv), n_rows)
    if group_codes is not None:
        return Folds(target, _deal_groups(group_codes, target, n_folds, rng), n_folds)
    if target.weights is None or target.weights.all():
        return Folds(target, _deal_rows(target, n_folds, rng), n_folds)
    # Rows of no weight must not move the others to different folds.
    counted, fold_of_row = target.weights.nonzero()[0], np.zeros(n_rows, np.intp)
    fold_of_row[counted] = _deal_rows(target.take(counted), n_folds, rng)
    return Folds(target, fold_of_row, n_folds)


def _ranks(levels: NDArray[np.object_]) -> Codes:
    return pd.factorize(levels, sort=True)[0]


def _deal_rows(target: Target, n_folds: int, rng: np.random.Generator) -> NDArray[Any]:
    """Put rows in random folds, with each class spread evenly over them."""
    strata = target.values if target.n_classes else np.zeros(len(target.values), np.uint8)
    sizes = np.bincount(strata)
    # Chance alone spreads a large class evenly enough, and costs a tenth of a shuffle.
    fold_of_row = rng.integers(n_folds, size=len(strata), dtype=np.min_scalar_type(n_folds))
    if (small := sizes < _EVEN_BY_CHANCE * n_folds).any():
        rows = rng.permutation(small.take(strata).nonzero()[0])
        rows = rows[strata[rows].argsort(kind="stable")]
        fold_of_row[rows] = np.arange(len(rows)) % n_folds
    return fold_of_row


def _deal_groups(groups: Codes, target: Target, n_folds: int, rng: np.random.Generator) -> Codes:
    """Deal whole groups to the folds in turn, heaviest first."""
    sizes = np.bincount(groups, target.weights)
    shuffled = rng.permutation(sizes.nonzero()[0])
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of_group = np.zeros(len(sizes), np.intp)
    fold_of_group[order] = np.arange(len(order)) % n_folds
    return fold_of_group.take(groups)


def _from_splits(pairs: Iterable[Any], target: Target) -> Folds | Splits:
    rows = np.arange(len(target.values))
    tests: list[Codes] = []
    # None stands for "all other rows", so that many small folds take linear memory.
    trains: list[Codes | None] = []
    for train, test in pairs:
        train, test = rows[train], rows[test]
        in_train = np.zeros(len(rows), bool)
        in_train[train] = True
        if in_train[test].any():
            raise ValueError("cv gave a split with a row in both train and test: it would leak y.")
        is_rest = len(train) == in_train.sum() == len(rows) - len(test)
        tests.append(test)
        trains.append(None if is_rest else train)
    if not tests:
        raise ValueError("cv gave no splits. If it is a generator, pass list(cv) instead.")
    tested = np.concatenate(tests)
    if all(train is None for train in trains) and np.array_equal(np.sort(tested), rows):
        fold_of_row = np.empty_like(rows)
        fold_of_row[tested] = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        return Folds(target, fold_of_row, len(tests))
    splits = [
        (np.delete(rows, test) if train is None else train, test)
        for train, test in zip(trains, tests, strict=True)
    ]
    return Splits(target, splits)
