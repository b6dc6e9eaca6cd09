"""Tours beside OR-Tools, Eulerian paths beside networkx, and evolve beside Optuna."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import rosen
from scipy.spatial.distance import cdist
from scipy.stats import uniform

from benchmarks._subjects import NON_ASCII, WIDE, Subject, words
from benchmarks._tuning import tpe
from benchmarks.optimize import guided_local_search
from skconcepts.optimize import BinPacker, TourOptimizer, eulerian_path, evolve


def stops(rng, n_rows, shape):
    """The same for each seed, so that the peer's goal is found untimed."""
    return pd.DataFrame(np.random.default_rng(0).random((n_rows, 2)) * 1e5).add_prefix("x"), None


def or_tools(X, y):
    """Until it is within 1% of our tour, or for a second."""
    goal = 1.01 * TourOptimizer(random_state=0).fit(X).length_
    return {"fit": lambda X, y: guided_local_search(cdist(X, X).round().astype(int), goal, 1)}


def items(rng, n_rows, shape):
    sizes = rng.integers(20, 101, (n_rows, 4 if shape == WIDE else 1))
    return pd.DataFrame(sizes).add_prefix("x"), None


def edges(rng, n_rows, shape):
    walk = (
        words(rng, n_rows + 1, shape) if shape else rng.integers(n_rows // 5 + 2, size=n_rows + 1)
    )
    return (pd.DataFrame({"from": walk[:-1], "to": walk[1:]}).sample(frac=1, random_state=rng),)


def with_networkx(edges):
    pairs = edges if isinstance(edges, list) else np.asarray(edges).tolist()
    return list(nx.eulerian_path(nx.MultiGraph(pairs)))


def valley(rng, n_calls, shape):
    space = {f"x{at}": uniform(-3, 6) for at in range(20 if shape == WIDE else 5)}
    return lambda **point: rosen(list(point.values())), space, {"n_iter": n_calls}


def with_optuna(function, space, n_iter):
    return tpe(lambda **point: -function(**point), space, n_iter, 0)


def subjects():
    yield Subject(
        TourOptimizer(random_state=0), stops, 100, fewest=12, peers={"OR-Tools": or_tools}
    )
    yield Subject(BinPacker(150, random_state=0), items, 2_000, (WIDE,))  # which has no peer
    yield Subject(eulerian_path, edges, 5_000, (NON_ASCII,), peers={"networkx": with_networkx})
    yield Subject(evolve, valley, 100, (WIDE,), (), fewest=20, peers={"Optuna TPE": with_optuna})
