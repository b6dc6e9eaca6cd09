"""``--sweep``: every public method, at each size, in each container and on each shape of input."""

import copy
import importlib
import inspect
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from contextlib import nullcontext, suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from benchmarks._subjects import contain
from benchmarks._timing import best_time, duration, peak_memory, time_once

SECONDS_PER_TIMING = 0.03
ONE_ROW, SMALL, USUAL, TENFOLD, THREADS = "one row", "small", "usual", "10x", "n_jobs=2"
# These take y, and work on a copy of the model.
LEARNING = re.compile("fit.*|partial_fit|merge|update|score$")
NEEDS_ROWS = re.compile("fit.*|partial_fit|score$|__call__")


class Condition(NamedTuple):
    label: str
    n_rows: int
    shape: str = ""
    container: str = "pandas"


class Timing(NamedTuple):
    seconds: float
    memory: float
    peer: str = ""
    ratio: float = np.nan

    def __str__(self):
        return duration(self.seconds) + (f" ({self.ratio:.1f}x)" if self.peer else "")


def sweep(suites, options):
    warnings.simplefilter("ignore")
    results, cold = {}, {}
    for suite in suites:
        subjects = list(importlib.import_module(f"benchmarks._subjects.{suite}").subjects())
        if options.first_call:
            return _print_first_calls(next(s for s in subjects if s.name == options.first_call))
        _require_all_names(suite, subjects)
        print(f"\n| {suite} | One row | Small | Usual | 10x: time, memory | Others | Cold adds |")
        print("|---|---|---|---|---|---|---|")
        for subject in (each for each in subjects if re.search(options.match, each.name)):
            subject.usual = int(subject.usual * options.scale)
            cold |= {} if options.no_cold else _cold_starts(suite, subject, options)
            for name, timings in _measure(subject, options).items():
                results[name] = timings
                print(_row(name, timings, cold.get(name)), flush=True)
    _print_worst(results, cold)


def _require_all_names(suite, subjects):
    package = importlib.import_module(f"skconcepts.{suite}")
    public = {name: getattr(package, name) for name in package.__all__}
    # Other classes are results, which their makers' subjects build.
    needed = {name for name, it in public.items() if inspect.isfunction(it) or hasattr(it, "fit")}
    if missing := needed - {subject.public_name for subject in subjects}:
        raise SystemExit(f"benchmarks/_subjects/{suite}.py lacks {sorted(missing)}.")


def _conditions(subject):
    usual = subject.usual
    yield Condition(SMALL, max(usual // 100, subject.fewest))
    yield Condition(USUAL, usual)
    if subject.is_estimator or subject.fewest == 1:
        yield Condition(ONE_ROW, 1)
        for container in subject.containers:
            yield Condition(f"{ONE_ROW}, {container}", 1, container=container)
    yield from (Condition(each, usual, container=each) for each in subject.containers)
    yield from (Condition(each, usual, shape=each) for each in subject.shapes)
    if subject.with_threads(2) is not None:
        yield Condition(THREADS, usual)
    yield Condition(TENFOLD, 10 * usual)


def _measure(subject, options):
    timings = defaultdict(dict)
    for condition in _conditions(subject):
        with_peers = not options.no_peers and condition.label not in (TENFOLD, THREADS)
        for name, ours, peers in _calls(subject, condition, with_peers):
            # The first run also warms up.
            memory = peak_memory(ours) if condition.label in (USUAL, TENFOLD) else np.nan
            if condition.label == SMALL:
                ours()
            timing = Timing(_least_time(ours), memory)
            if theirs := _time_peers(peers, condition):
                peer = min(theirs, key=theirs.get)
                timing = timing._replace(peer=peer, ratio=theirs[peer] / timing.seconds)
            timings[name][condition.label] = timing
    return timings


def _least_time(work):
    return best_time(work, SECONDS_PER_TIMING, once_over=0.5)[0]


def _time_peers(peers, condition):
    times = {}
    for name, peer in peers.items():
        with _peer_may_refuse(condition):
            if condition.label == SMALL:  # it may compile, as we may
                peer()
            times[name] = _least_time(peer)
    return times


def _peer_may_refuse(condition):
    """A peer need not take every container."""
    return nullcontext() if condition.container == "pandas" else suppress(Exception)


def _data(subject, condition, seed, n_rows):
    values = subject.data(np.random.default_rng(seed), n_rows, condition.shape)
    return tuple(contain(value, condition.container) for value in values)


def _bind(function, arguments):
    if arguments and isinstance(arguments[-1], dict):
        return partial(function, *arguments[:-1], **arguments[-1])
    return partial(function, *arguments)


def _calls(subject, condition, with_peers, *, fit_first=False):
    """Yield the name of each method, our call, and the peers' calls."""
    ours = subject.with_threads(2) if condition.label == THREADS else subject.ours
    peers = subject.peers if with_peers else {}
    new = _data(subject, condition, 2, condition.n_rows)
    if not subject.is_estimator:
        yield subject.name, _bind(ours, new), {n: _bind(peer, new) for n, peer in peers.items()}
        return

    # One row goes to a model of the usual size.
    is_one_row = condition.label.startswith(ONE_ROW)
    training = _data(subject, condition, 1, subject.usual if is_one_row else condition.n_rows)
    model, peers_methods = clone(ours), {}
    if fit_first:
        yield f"{subject.name}.fit", _bind(model.fit, training), {}
    else:
        _bind(model.fit, training)()
    for name, peer in peers.items():
        with _peer_may_refuse(condition):
            peers_methods[name] = peer(*training[:2])
    for method in _methods(model):
        if (is_one_row and subject.fewest > 1 and NEEDS_ROWS.match(method)) or (
            fit_first and method == "fit"
        ):
            continue
        owner = copy.deepcopy(model) if LEARNING.match(method) else model
        arguments = _arguments(subject, model, method, new)
        theirs = {n: _bind(m[method], arguments) for n, m in peers_methods.items() if method in m}
        yield f"{subject.name}.{method}", _bind(getattr(owner, method), arguments), theirs


def _methods(model):
    plumbing = re.compile("_(?!_call__)|set_|get_params|get_metadata_routing")
    names = (name for name in dir(type(model)) if not plumbing.match(name))
    return [name for name in names if inspect.isroutine(getattr(model, name, None))]


def _arguments(subject, model, method, data):
    X, y = data[:2]
    if method in subject.arguments:
        return subject.arguments[method](model, X, y)
    if method == "merge":
        return (model,)
    if method == "inverse_transform":
        return (model.transform(X),)
    parameters = inspect.signature(getattr(model, method)).parameters
    if "X" not in parameters:
        return ()
    return data if LEARNING.match(method) else (X,)


def _cold_starts(suite, subject, options):
    """What an empty cache adds to each method's first call in a new process."""
    command = [sys.executable, "-m", "benchmarks", suite, "--sweep", "--first-call", subject.name]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        runs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    cold, warm = (dict(line.split("\t") for line in run.splitlines()) for run in runs)
    return {name: max(float(cold[name]) - float(warm[name]), 0) for name in cold}


def _print_first_calls(subject):
    for name, ours, _ in _calls(subject, Condition(USUAL, subject.usual), False, fit_first=True):
        print(name, time_once(ours)[0], sep="\t")


def _row(name, timings, cold):
    main = [str(timings.get(label, "")) for label in (ONE_ROW, SMALL, USUAL)]
    others = (f"{k} {t}" for k, t in timings.items() if k not in (ONE_ROW, SMALL, USUAL, TENFOLD))
    growth = "{:.1f}x, {:.1f}x".format(*_growth(timings))
    cells = name, *main, growth, "; ".join(others), "" if cold is None else f"{cold:.1f} s"
    return f"| {' | '.join(cells)} |"


def _growth(timings):
    usual, tenfold = timings[USUAL], timings[TENFOLD]
    # Under a megabyte, the peak says nothing of growth.
    return tenfold.seconds / usual.seconds, tenfold.memory / max(usual.memory, 1e6)


def _print_worst(results, cold):
    compared = [(t.ratio, name, k, t) for name in results for k, t in results[name].items()]
    compared = sorted(each for each in compared if each[-1].peer)
    n_timings, n_slower = sum(map(len, results.values())), sum(c[0] < 1 for c in compared)
    print(f"\n{len(results)} methods and {n_timings} timings, of which {len(compared)} have a peer")
    print(f"and {n_slower} are slower than it. The worst ratio of each method under 2x:\n")
    seen = set()
    for ratio, name, label, timing in compared:
        if ratio < 2 and name not in seen:
            seen.add(name)
            print(f"- {name}, {label}: {duration(timing.seconds)}, {ratio:.2f}x {timing.peer}")
    print("\nOver 15 times the time or memory on ten times the rows, or over 3 s when cold:\n")
    for name, timings in results.items():
        if max(growth := _growth(timings)) > 15:
            print("- {}: time {:.0f}x, memory {:.0f}x".format(name, *growth))
        if cold.get(name, 0) > 3:
            print(f"- {name}: cold {cold[name]:.1f} s")
