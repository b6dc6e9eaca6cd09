"""Tours and bins beside OR-Tools, Eulerian paths beside networkx, and evolve beside Optuna."""

import time
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
from scipy.optimize import differential_evolution, rosen
from scipy.spatial.distance import cdist
from scipy.stats import uniform

from benchmarks._data import reference_table, size_name
from benchmarks._runner import Case, figure
from benchmarks._tuning import tpe
from skconcepts.optimize import BinPacker, TourOptimizer, eulerian_path, evolve

CONTAINERS = {"NumPy": np.asarray, "pandas": pd.DataFrame, "polars": pl.DataFrame}
PEER_SECONDS = 20


def cases(options):
    if options.data:
        for name in ("berlin52", "kroA100", "a280", "pcb442", "pr1002"):
            yield f"target: tour, {name}", partial(tsplib, options, name)
        yield "target: bins, Falkenauer", partial(falkenauer, options)
    large = int(50_000 * options.scale)
    yield f"target: tour, {size_name(large)} points", partial(tour, large, "NumPy")
    for container in CONTAINERS:
        for n in (1_000, 12, 1):
            yield f"tour, {size_name(n)} points, {container}", partial(tour, n, container)
        for n in (20 * large, 1_000, 1):
            yield f"bins, {size_name(n)} items, {container}", partial(bins, n, container)
        for n in (4 * large, 1_000, 1):
            yield f"Eulerian path, {size_name(n)} edges, {container}", partial(euler, n, container)
    for n_iter in (50, 500):
        yield f"evolve, Rosenbrock in 5 dimensions, {n_iter} calls", partial(valley, n_iter)


def guided_local_search(matrix, goal, seconds=PEER_SECONDS):
    """OR-Tools' tour, as soon as it is as short as the goal."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    manager = pywrapcp.RoutingIndexManager(len(matrix), 1, 0)
    model = pywrapcp.RoutingModel(manager)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix.tolist()))
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    settings.local_search_metaheuristic = (
        routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    )
    settings.time_limit.seconds = seconds
    model.AddAtSolutionCallback(
        lambda: model.solver().FinishCurrentSearch() if model.CostVar().Max() <= goal else None
    )
    return model.SolveWithParameters(settings).ObjectiveValue()


def tsplib(options, name):
    points = reference_table(options, f"tsplib/{name}")[["x", "y"]]
    optimum = reference_table(options, "tsplib/optima").set_index("instance")["optimum"][name]
    matrix = (cdist(points, points) + 0.5).astype(int)

    def ours(seed=0):
        order = TourOptimizer(random_state=seed).fit(points).tour_
        return matrix[order, np.roll(order, -1)].sum()

    def quality(length, peers):
        worst = max(map(ours, range(5))) / optimum - 1
        gaps = figure("over the optimum", lambda x: x / optimum - 1, ".2%")(length, peers)
        return f"{gaps}; our worst of five seeds {worst:.2%}"

    return Case(ours, {"OR-Tools": partial(guided_local_search, matrix, 1.01 * optimum)}, quality)


def tour(n, container):
    X = CONTAINERS[container](np.random.default_rng(0).random((n, 2)))
    measure = figure("length / sqrt(n)", lambda fitted: fitted.length_ / n**0.5)
    return Case(lambda: TourOptimizer(random_state=0).fit(X), {}, measure)


def falkenauer(options):
    table = reference_table(options, "binpacking/falkenauer")
    instances = [np.array(sizes.split(), int) for sizes in table["sizes"]]

    def pack(**settings):
        counts, seconds = [], []
        for sizes, capacity in zip(instances, table["capacity"], strict=True):
            start = time.perf_counter()
            labels = BinPacker(capacity, random_state=0, **settings).fit_predict(sizes)
            seconds.append(time.perf_counter() - start)
            assert np.bincount(labels, sizes).max() <= capacity
            counts.append(labels.max() + 1)
        return np.array(counts) - table["best_known"], max(seconds)

    def describe(excess):
        best = (excess[table["instance"].str.startswith("u")] <= 0).sum()
        return f"best known on {best} of 80 u, within one on {(excess <= 1).sum()} of 100"

    def quality(result, _):
        first_fit = f"first-fit decreasing: {describe(pack(n_iter=0)[0])}"
        return f"{describe(result[0])}, slowest {result[1]:.2f} s; {first_fit}"

    return Case(pack, {}, quality)


def bins(n, container):
    X = CONTAINERS[container](np.random.default_rng(0).integers(20, 101, (n, 1)))
    measure = figure("over the bound", lambda p: p.n_bins_ / p.lower_bound_ - 1, ".2%")
    return Case(lambda: BinPacker(150, random_state=0).fit(X), {}, measure)


def euler(n, container):
    rng = np.random.default_rng(0)
    stops = rng.integers(n // 5 + 2, size=n + 1)
    edges = rng.permutation(np.column_stack([stops[:-1], stops[1:]]))
    X = CONTAINERS[container](edges)
    return Case(
        lambda: eulerian_path(X).edges,
        {"networkx": lambda: list(nx.eulerian_path(nx.MultiGraph(edges.tolist())))},
        figure("edges walked", len, ",d"),
    )


def valley(n_iter):
    space = {f"x{at}": uniform(-3, 6) for at in range(5)}

    def height(**point):
        return rosen(list(point.values()))

    generations = {"popsize": 5, "maxiter": n_iter // 25 - 1, "polish": False, "seed": 0}
    return Case(
        lambda: evolve(height, space, n_iter=n_iter, random_state=0).fun,
        {"Optuna TPE": lambda: -max(tpe(lambda **point: -height(**point), space, n_iter, 0))},
        lambda ours, peers: figure("least value", float, ".3g")(
            ours,
            peers | {"SciPy DE": differential_evolution(rosen, [(-3, 3)] * 5, **generations).fun},
        ),
    )
