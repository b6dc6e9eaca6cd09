"""Measures cases and prints a Markdown table.

A suite is a module named for its subpackage, whose ``cases(options)`` yields ``(name, build)``.
``build()`` prepares the input, untimed, and returns a ``Case``.
"""

import importlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks._timing import best_time, duration, peak_memory, time_once


@dataclass
class Case:
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    # Shows from our result and the peers' results, by name, that all did the same work.
    quality: Callable[[Any, dict[str, Any]], str]


def equal(tolerance=1e-12):
    """A quality check: every peer's result must equal ours."""

    def check(ours, peers):
        for name, theirs in peers.items():
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=name)
        return f"equal to {tolerance:g}"

    return check


def figure(label, measure, style=".4f"):
    """A quality figure, for us and for each peer."""

    def report(ours, peers):
        figures = (f"{name} {measure(r):{style}}" for name, r in {"ours": ours, **peers}.items())
        return f"{label}: {', '.join(figures)}"

    return report


def run(suite, options):
    cases = importlib.import_module(f"benchmarks.{suite}").cases(options)
    if options.first_call:
        print(time_once(dict(cases)[options.first_call]().ours)[0])
        return
    print(f"\n| {suite} | Ours | Fastest peer | Ratio | Peak memory | Cold start | Quality |")
    print("|---|---|---|---|---|---|---|")
    for name, build in cases:
        if re.search(options.match, name):
            cold = "" if options.no_cold else duration(_cold_start(suite, name, options))
            *cells, quality = _measure(build(), options)
            print("|", " | ".join([name, *cells, cold, quality]), "|", flush=True)


def _measure(case, options):
    case.ours()
    seconds, result = best_time(case.ours)
    memory = f"{peak_memory(case.ours) / 1e6:.1f} MB"
    if options.no_peers or not case.peers:
        return duration(seconds), "", "", memory, "" if case.peers else case.quality(result, {})
    timed = {name: best_time(peer) for name, peer in case.peers.items()}
    fastest = min(timed, key=lambda name: timed[name][0])
    quality = case.quality(result, {name: outcome for name, (_, outcome) in timed.items()})
    peer, ratio = f"{duration(timed[fastest][0])} {fastest}", f"{timed[fastest][0] / seconds:.1f}x"
    return duration(seconds), peer, ratio, memory, quality


def _cold_start(suite, name, options):
    """The first call in a new process, with nothing compiled."""
    command = [sys.executable, "-m", "benchmarks", suite, "--first-call", name]
    command += ["--scale", str(options.scale), "--threads", str(options.threads)]
    command += ["--data", str(options.data)] if options.data else []
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.check_output(command, env=environment, text=True).split()[-1])
