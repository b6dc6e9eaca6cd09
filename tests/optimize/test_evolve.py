import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import check_grad

from skconcepts.optimize import evolve
from skconcepts.optimize._screening import Screen

MIXED = {"rate": stats.loguniform(1e-6, 1), "depth": range(1, 30), "kind": [*"abcd", None]}


def mixed(rate, depth, kind):
    return (np.log10(rate) + 4) ** 2 + abs(depth - 11) / 5 + (kind is not None)


@pytest.mark.parametrize("seed", range(3))
def test_mixed_variables_reach_the_known_minimum(seed):
    result = evolve(mixed, MIXED, n_iter=100, random_state=seed)
    assert result.x == {"rate": pytest.approx(1e-4, rel=0.1), "depth": 11, "kind": None}
    assert type(result.x["depth"]) is int
    assert result.func_vals.tolist() == [mixed(**each) for each in result.candidates]
    assert (result.fun, result.nfev) == (result.func_vals.min(), 100)


def test_a_narrow_slanted_valley_is_followed():
    def height(x, y):
        return (x + y - 1) ** 2 + 100 * (x - y) ** 2

    result = evolve(height, {"x": (-2, 2), "y": (-2, 2)}, n_iter=300, random_state=0)
    assert result.x == pytest.approx({"x": 0.5, "y": 0.5}, abs=0.01)


@settings(max_examples=20)
@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 50), st.integers(0, 9))
def test_no_candidate_is_evaluated_twice_and_none_is_missed(n_a, n_b, n_iter, seed):
    calls = []

    def record(a, b, c):
        calls.append((a, b, str(c)))
        return a - b

    variables = {"a": stats.randint(0, n_a), "b": range(n_b), "c": [[1], [1], {"k": 2}]}
    evolve(record, [variables, variables], n_iter=n_iter, random_state=seed)
    assert len(calls) == len(set(calls)) == min(n_iter, n_a * n_b * 2)


def test_each_candidate_comes_from_one_dict():
    variables = [{"x": (0, 1)}, {"y": (0, 1), "z": range(3)}, {}]
    result = evolve(lambda x=0, y=0, z=0: -x - y - z, variables, n_iter=40, random_state=0)
    assert {tuple(each) for each in result.candidates} <= {("x",), ("y", "z"), ()}
    assert result.fun == pytest.approx(-3, abs=0.01)


def test_failures_rank_last():
    def function(x):
        return np.nan if x < 0.8 else np.inf if x > 0.97 else (x - 0.9) ** 2

    assert evolve(function, {"x": (0, 1)}, n_iter=60, random_state=0).fun < 1e-5
    assert not evolve(lambda x: np.nan, {"x": (0, 1)}, n_iter=20).success


def test_unbounded_and_sample_only_distributions():
    class Even:
        def rvs(self, random_state):
            return 2 * random_state.randint(10)

    variables = {"x": stats.norm(), "k": stats.poisson(3), "even": Even()}
    best = evolve(lambda x, k, even: x + k - even, variables, n_iter=60, random_state=0).x
    assert -5 < best["x"] < -3
    assert (best["k"], best["even"]) == (0, 18)


def test_batches_and_processes_change_nothing(capsys):
    options = {"n_iter": 20, "random_state": 0}
    expected = evolve(mixed, MIXED, verbose=True, **options).candidates
    assert "Evolving" in capsys.readouterr().err
    batched = evolve(lambda batch: [mixed(**c) for c in batch], MIXED, batched=True, **options)
    assert batched.candidates == expected
    assert evolve(mixed, MIXED, n_jobs=2, **options).candidates == expected


def test_the_screens_gradient():
    rng, screen = np.random.default_rng(0), Screen(np.array([True, True, False]), 3)
    genomes = rng.integers(5, size=(12, 3)) / 5
    data = screen._gaps(genomes, genomes), rng.normal(size=12)
    parts = (lambda logs, at=at: screen._cost(logs, *data)[at] for at in (0, 1))
    assert check_grad(*parts, rng.normal(size=4)) < 1e-4


@pytest.mark.parametrize(
    "given", [(1, 0), (0, np.inf), ("a", "b"), (1, 2, 3), [], range(0), "abc", 3, {1, 2}]
)
def test_a_bad_variable_is_named(given):
    with pytest.raises(ValueError, match="'size'"):
        evolve(lambda size: 0, {"size": given})


def test_a_bad_function_is_explained():
    for result in (None, [1, 2], "1"):
        with pytest.raises(ValueError, match="one number for each"):
            evolve(lambda x, result=result: result, {"x": (0, 1)})
    with pytest.raises(ZeroDivisionError):
        evolve(lambda x: x / 0, {"x": (0, 1)})
