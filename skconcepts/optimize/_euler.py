"""A walk over every edge of a graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import as_column, count_rows, split_columns
from skconcepts._core.levels import Codes, Levels, as_level, factorize, narrow
from skconcepts._core.validation import check_flag
from skconcepts.optimize._budget import kernels


@dataclass(frozen=True, eq=False)
class EulerianPath:
    """The result of :func:`eulerian_path`. It is true if there is a path.

    Attributes
    ----------
    vertices : ndarray of shape (n_edges + 1,) or None
        The vertices, in the order of the walk.
    edges : ndarray of shape (n_edges,) or None
        The position in the input of each edge taken, which tells parallel edges apart.
    reason : str or None
        Why there is no path.
    """

    vertices: NDArray[Any] | None = None
    edges: Codes | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.reason is None

    @property
    def is_circuit(self) -> bool:
        """Whether there is a path that ends where it starts."""
        return (
            self.vertices is not None and self.vertices[:1].tolist() == self.vertices[-1:].tolist()
        )


def eulerian_path(edges: Any, *, directed: bool = False, start: Any = None) -> EulerianPath:
    """Find a walk that takes every edge exactly once, or say why there is none.

    Parameters
    ----------
    edges : table of shape (n_edges, 2), or an iterable of pairs
        The two vertices of each edge: numbers, text or other hashable values. Edges may repeat or
        be loops. For a networkx graph, pass ``graph.edges()``.
    directed : bool, default=False
        Whether an edge leads only from its first vertex to its second.
    start : vertex, default=None
        Where to start. By default, the first vertex from which the walk is possible.

    Returns
    -------
    EulerianPath
        With ``vertices`` and ``edges``, or else a ``reason``.

    References
    ----------
    Hierholzer and Wiener (1873), "Über die Möglichkeit, einen Linienzug ohne Wiederholung und ohne
    Unterbrechung zu umfahren".

    Examples
    --------
    >>> from skconcepts.optimize import eulerian_path
    >>> eulerian_path([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]).vertices.tolist()
    ['c', 'b', 'a', 'c', 'd']
    >>> eulerian_path([(1, 2), (3, 3)]).reason
    'The graph is not connected: no walk leads from 1 to 3.'
    """
    check_flag("directed", directed)
    ends, names = _read_ends(edges)
    if start is not None and (start := as_level(start)) not in (known := names.tolist()):
        raise ValueError(f"start must be a vertex of some edge; got {start!r}.")
    if not len(ends):
        return EulerianPath(names, ends)
    outs, ins = (np.bincount(ends[side::2], minlength=len(names)) for side in (0, 1))
    surplus = outs - ins if directed else (outs + ins) % 2
    if np.abs(surplus).sum() > 2:
        return EulerianPath(reason=_explain(names, surplus.nonzero()[0], ins, outs, directed))
    first = int(surplus.argmax()) if start is None else known.index(start)
    if surplus[first] < surplus.max():
        allowed = " or ".join(map(repr, names[surplus > 0]))
        return EulerianPath(reason=f"A walk over every edge can start only at {allowed}.")
    steps, is_used = np.empty(len(ends) // 2, np.intp), np.zeros(len(ends) // 2, np.bool_)
    work = np.full(len(names), -1), np.empty_like(ends), is_used
    if kernels("euler").walk(ends, bool(directed), first, work, steps):
        apart = names[ends[2 * is_used.argmin()]]
        reason = f"The graph is not connected: no walk leads from {names[first]!r} to {apart!r}."
        return EulerianPath(reason=reason)
    return EulerianPath(narrow(names)[np.append(first, ends[steps ^ 1])], steps >> 1)


def _read_ends(edges: Any) -> tuple[Codes, Levels]:
    """Return each edge's vertices in turn, numbered in order of appearance, and their names."""
    if hasattr(edges, "edges") and not hasattr(edges, "columns"):
        raise TypeError("edges must be pairs of vertices. For a graph, pass graph.edges().")
    if not hasattr(edges, "shape"):
        edges = list(edges)
    if count_rows(edges) == 0:
        return np.empty(0, np.intp), np.empty(0, object)
    columns = split_columns(edges, "edges")
    if len(columns) != 2:
        raise ValueError(
            f"edges must have two columns, the vertices of each edge; got {len(columns)}. Leave "
            "out weights and keys."
        )
    if all(
        isinstance(column, np.ndarray) and column.dtype == columns[0].dtype for column in columns
    ):
        ends, names = factorize(np.column_stack(columns).ravel(), "edges")
    else:
        (firsts, known), (seconds, others) = (factorize(column, "edges") for column in columns)
        merged, names = factorize(as_column(np.append(known, others), "edges"), "edges")
        ends, order = pd.factorize(merged[np.column_stack([firsts, seconds + len(known)]).ravel()])
        names = names[order]
    if (missing := pd.isna(names)).any():
        raise ValueError(f"edges has a missing vertex in row {missing[ends].argmax() // 2}.")
    return ends, names


def _explain(names: Levels, faulty: Codes, ins: Any, outs: Any, directed: bool) -> str:
    def degree(at: int) -> str:
        return f"{ins[at]} in, {outs[at]} out" if directed else str(ins[at] + outs[at])

    listed = ", ".join(f"{names[at]!r} ({degree(at)})" for at in faulty[:6])
    listed += f" and {len(faulty) - 6:,} more" if len(faulty) > 6 else ""
    if directed:
        return (
            f"Edges in and out differ in number at {len(faulty):,} vertices: {listed}. They may "
            "differ only by one, at the start and at the end."
        )
    return f"{len(faulty):,} vertices have odd degree: {listed}. A path allows at most two."
