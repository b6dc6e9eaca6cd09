"""The Wasserstein, or earth mover's, distance between two samples, and its scorer."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import is_regressor

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.extras import import_extra
from skconcepts._core.validation import (
    check_number,
    check_option,
    check_seed,
    check_weights,
    make_rng,
)
from skconcepts.metrics._ranked import Weights, sort_with_order
from skconcepts.metrics._scorer import Scorer, unwrap
from skconcepts.metrics._table_points import embed_tables, needs_embedding

# The solver holds about 40 bytes for each pair of points.
MAX_EXACT_PAIRS = 10**8


class Sample(NamedTuple):
    points: Floats
    weights: Weights


def wasserstein_distance(
    u_values: Any,
    v_values: Any,
    u_weights: Any = None,
    v_weights: Any = None,
    *,
    p: float = 1,
    method: str = "exact",
    n_projections: int = 100,
    random_state: Any = 0,
) -> float:
    """Return the least mean distance that one sample's mass must move to become the other.

    Parameters
    ----------
    u_values, v_values : array-like of shape (n_points,) or (n_points, n_dimensions)
        The two samples, of any sizes. Distances are Euclidean, so scale the columns first.
    u_weights, v_weights : array-like of shape (n_points,), optional
        Non-negative weights. Each sample's are scaled to sum to 1.
    p : float, default=1
        The order: the p-th root of the mean of the distances to the power p.
    method : {"exact", "sliced"}, default="exact"
        For several dimensions; one is always exact. "exact" takes up to 10**8 pairs of points, and
        needs the ``transport`` extra if sizes differ or there are weights. "sliced" averages over
        random projections to a line, at any size. It is a smaller distance, not an estimate of
        the exact one.
    n_projections : int, default=100
        The number of lines, for "sliced".
    random_state : int, RandomState, Generator or None, default=0
        Seeds those lines.

    References
    ----------
    Peyré and Cuturi (2019), "Computational optimal transport", sections 2.6 and 10.4.

    Examples
    --------
    >>> from skconcepts.metrics import wasserstein_distance
    >>> wasserstein_distance([0, 1, 3], [5, 6, 8])
    5.0
    >>> wasserstein_distance([[0, 0], [1, 0]], [[4, 4], [3, 4]])
    5.0
    """
    _check_options(p, method, n_projections, random_state)
    u, v = _read(u_values, u_weights, "u"), _read(v_values, v_weights, "v")
    if u.points.shape[1] != v.points.shape[1]:
        raise ValueError(
            f"The samples have {u.points.shape[1]} and {v.points.shape[1]} columns. They need the "
            "same columns, with a point in each row."
        )
    v = v._replace(points=_in_column_order(v.points, v_values, u_values))
    if u.points.shape[1] == 1:
        cost = _cost_on_line(u.points[:, 0], v.points[:, 0], u.weights, v.weights, p)
    elif method == "exact":
        cost = _exact_cost(u, v, p)
    else:
        lines = make_rng(random_state).normal(size=(n_projections, u.points.shape[1]))
        lines /= np.linalg.norm(lines, axis=1, keepdims=True)
        costs = (_cost_on_line(u.points @ a, v.points @ a, u.weights, v.weights, p) for a in lines)
        cost = sum(costs) / n_projections
    return float(cost ** (1 / p))


class WassersteinScorer(Scorer):
    """Score a model by minus the :func:`wasserstein_distance` between its output and the data.

    A generator, which has ``sample(n_samples)``, is compared with X; in a Pipeline its samples are
    first mapped back by ``inverse_transform``. Any other model's predictions are compared with y,
    as two distributions: which row got which prediction does not matter.

    Where a synthesiser's table has categories, times or missing values, its columns are put on one
    scale: a standard deviation of X, another level and a missing value are each a distance of 1.

    Parameters
    ----------
    p : float, default=1
        The order of the distance.
    method : {"sliced", "exact"}, default="sliced"
        For several dimensions.
    n_projections : int, default=100
        The number of lines, for "sliced".
    n_samples : int, default=2000
        How many samples a generator draws.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the lines, and a ``sample`` method that takes a seed.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from skconcepts.metrics import WassersteinScorer
    >>> X, y = [[0], [0]], [10.0, 14.0]
    >>> WassersteinScorer()(DummyRegressor().fit(X, y), X, y)
    -2.0
    """

    def __init__(
        self,
        *,
        p: float = 1,
        method: str = "sliced",
        n_projections: int = 100,
        n_samples: int = 2000,
        random_state: Any = 0,
    ) -> None:
        self.p = p
        self.method = method
        self.n_projections = n_projections
        self.n_samples = n_samples
        self.random_state = random_state

    def _check_parameters(self) -> None:
        _check_options(self.p, self.method, self.n_projections, self.random_state)
        check_number("n_samples", self.n_samples, at_least=1, integer=True)

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        transformers, model = unwrap(estimator)
        if hasattr(model, "sample") and not is_regressor(model):
            drawn = self._draw(model, transformers)
            if not transformers and needs_embedding(model, X):
                X, drawn = embed_tables(model, X, drawn, sample_weight)
            samples = (X, drawn, sample_weight, None)
        elif y is None:
            raise ValueError(f"{model!r} has no sample method, so y is needed to score it.")
        else:
            samples = (y, estimator.predict(X), sample_weight, sample_weight)
        return 0.0 - wasserstein_distance(
            *samples,
            p=self.p,
            method=self.method,
            n_projections=self.n_projections,
            random_state=self.random_state,
        )

    def _draw(self, model: Any, transformers: list[Any]) -> Any:
        seeded = "random_state" in inspect.signature(model.sample).parameters
        seed = {"random_state": int(make_rng(self.random_state).integers(2**32))} if seeded else {}
        drawn = model.sample(self.n_samples, **seed)
        drawn = drawn[0] if isinstance(drawn, tuple) else drawn  # a mixture adds its labels
        for step in reversed(transformers):
            if not hasattr(step, "inverse_transform"):
                raise ValueError(
                    f"{step!r} has no inverse_transform, so the samples cannot be compared with X. "
                    "Transform X first, and score the generator alone."
                )
            drawn = step.inverse_transform(drawn)
        return drawn


def _check_options(p: Any, method: Any, n_projections: Any, random_state: Any) -> None:
    check_number("p", p, at_least=1)
    check_option("method", method, ["exact", "sliced"])
    check_number("n_projections", n_projections, at_least=1, integer=True)
    check_seed(random_state)


def _read(values: Any, weights: Any, name: str) -> Sample:
    points = as_numbers(values, f"{name}_values").astype(np.float64, copy=False)
    if points.ndim not in (1, 2) or not points.size:
        raise ValueError(
            f"{name}_values must hold a number or a row of numbers for each of at least one "
            f"point; got shape {points.shape}."
        )
    weights = check_weights(weights, len(points), f"{name}_weights")
    return Sample(points.reshape(len(points), -1), weights)


def _in_column_order(points: Floats, table: Any, model: Any) -> Floats:
    """Match the columns of two frames by name, if they have the same names in another order."""
    names, wanted = (list(getattr(each, "columns", ())) for each in (table, model))
    if names != wanted and set(names) == set(wanted):
        return points[:, [names.index(name) for name in wanted]]
    return points


def _cost_on_line(u: Floats, v: Floats, u_weights: Weights, v_weights: Weights, p: float) -> float:
    """On a line it is best to move each quantile to the same quantile."""
    if u_weights is None and v_weights is None and len(u) == len(v):
        moves = np.sort(u)
        moves -= np.sort(v)
        return _powers(moves, p).sum() / len(u)
    if p == 1:  # the area between the two distribution functions, for which one sort will do
        values, order = sort_with_order(np.concatenate([u, v]))
        surplus = np.concatenate([_masses(u, u_weights), -_masses(v, v_weights)]).take(order)
        return _powers(surplus.cumsum(out=surplus)[:-1], 1) @ (values[1:] - values[:-1])
    (u, u_shares), (v, v_shares) = _quantiles(u, u_weights), _quantiles(v, v_weights)
    shares = np.concatenate([u_shares, v_shares])
    order = shares.argsort(kind="stable")  # finds the two sorted runs, and merges them
    shares = shares.take(order)
    # Each step comes from one sample, and meets the first point of the other not yet used up.
    from_u = order < len(u)
    other = np.arange(len(u), len(u) + len(order)) - order
    moves = u.take(np.where(from_u, order, other), mode="clip")
    moves -= v.take(np.where(from_u, other, order) - len(u), mode="clip")
    moves = _powers(moves, p)
    return moves[0] * shares[0] + moves[1:] @ (shares[1:] - shares[:-1])


def _quantiles(values: Floats, weights: Weights) -> tuple[Floats, Floats]:
    """Return the sorted values, and the share of the mass up to and including each."""
    if weights is None:
        return np.sort(values), np.arange(1, len(values) + 1) / len(values)
    values, order = sort_with_order(values)
    shares = weights.take(order).cumsum()
    shares /= shares[-1]
    return values, shares


def _masses(points: Floats, weights: Weights) -> Floats:
    return np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()


def _powers(moves: Floats, p: float) -> Floats:
    np.abs(moves, out=moves)
    return moves if p == 1 else moves**p


def _exact_cost(u: Sample, v: Sample, p: float) -> float:
    if len(u.points) * len(v.points) > MAX_EXACT_PAIRS:
        raise ValueError(
            f"Samples of {len(u.points):,} and {len(v.points):,} points pass the exact method's "
            f"limit of {MAX_EXACT_PAIRS:,} pairs. Use method='sliced', or smaller samples."
        )
    costs = _powers(cdist(u.points, v.points), p)
    if u.weights is None and v.weights is None and len(u.points) == len(v.points):
        # Centring the costs leaves the best assignment as it is, and finds it much sooner.
        centred = costs - costs.mean(axis=0)
        return costs[linear_sum_assignment(centred)].mean()
    # POT's tolerances are absolute, and by default it gives up early with a wrong value.
    scale = costs.max() or 1.0
    costs /= scale
    solve = import_extra("ot", "transport").emd2
    return scale * solve(_masses(*u), _masses(*v), costs, numItermax=2**62)
