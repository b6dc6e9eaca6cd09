import numpy as np
import pytest

from skconcepts._core.jit import kernel, summing_kernel
from skconcepts._core.progress import track
from skconcepts._core.threads import map_threads


@pytest.mark.parametrize("decorator", [kernel, summing_kernel])
def test_a_kernel_compiles_where_it_cannot_be_cached(decorator):
    without_a_file = eval("lambda a, b: a / b")
    assert decorator(without_a_file)(1.0, 0.0) == np.inf


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
def test_threads_keep_the_order(n_jobs):
    assert list(map_threads(abs, range(0, -50, -1), n_jobs)) == list(range(50))


@pytest.mark.parametrize("verbose", [False, True])
def test_a_bar_shows_only_when_asked_for(verbose, capsys):
    assert list(track(range(3), verbose, "Counting")) == [0, 1, 2]
    assert ("3/3" in capsys.readouterr().err) == verbose
