import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skconcepts.optimize import eulerian_path

BRIDGES = [tuple(pair) for pair in ("AB", "AB", "AC", "AC", "AD", "BD", "CD")]


def assert_walks(path, edges, directed=False):
    assert sorted(path.edges) == list(range(len(edges)))
    vertices = path.vertices.tolist()
    for edge, a, b in zip(path.edges, vertices[:-1], vertices[1:], strict=True):
        assert tuple(edges[edge]) in ([(a, b)] if directed else [(a, b), (b, a)])


def test_the_seven_bridges_of_konigsberg():
    path = eulerian_path(BRIDGES)
    assert not path
    assert path.vertices is None
    assert path.reason.startswith("4 vertices have odd degree: 'A' (5), 'B' (3), 'C' (3), 'D' (3).")
    assert_walks(eulerian_path(BRIDGES[:-1]), BRIDGES[:-1])


@settings(max_examples=300)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 2), min_size=1, max_size=9), st.booleans())
def test_existence_agrees_with_networkx(edges, directed):
    graph = (nx.MultiDiGraph if directed else nx.MultiGraph)(edges)
    path = eulerian_path(edges, directed=directed)
    assert bool(path) == nx.has_eulerian_path(graph)
    assert path.is_circuit == nx.is_eulerian(graph)
    if path:
        assert_walks(path, edges, directed)


@pytest.mark.parametrize("directed", [False, True])
def test_the_shuffled_steps_of_a_long_walk(directed):
    rng = np.random.default_rng(0)
    stops = rng.integers(300, size=5000)
    edges = rng.permutation(np.column_stack([stops[:-1], stops[1:]]))
    assert_walks(eulerian_path(edges, directed=directed), edges, directed)


def test_the_start():
    assert eulerian_path([(1, 2), (2, 3)], start=3).vertices.tolist() == [3, 2, 1]
    assert eulerian_path([(1, 2), (2, 1)], start=2.0).vertices.tolist() == [2, 1, 2]
    assert "only at 1 or 3" in eulerian_path([(1, 2), (2, 3)], start=2).reason
    assert "only at 1." in eulerian_path([(1, 2), (2, 3)], start=3, directed=True).reason


def test_the_other_reasons():
    assert "no walk leads from 1 to 3" in eulerian_path([(1, 2), (3, 3)]).reason
    assert "2 (2 in, 0 out)" in eulerian_path([(1, 2), (3, 2)], directed=True).reason
    assert "and 14 more" in eulerian_path(np.arange(20).reshape(10, 2)).reason


def test_containers_and_kinds_of_vertex():
    frame = pd.DataFrame(BRIDGES[:-1], columns=["from", "to"])
    expected = eulerian_path(BRIDGES[:-1]).vertices.tolist()
    for edges in (frame, frame.astype("category"), pl.from_pandas(frame), iter(BRIDGES[:-1])):
        assert eulerian_path(edges).vertices.tolist() == expected
    assert eulerian_path(pd.DataFrame({"a": [1, 2], "b": [2.0, 1.0]})).is_circuit
    assert eulerian_path(nx.grid_2d_graph(2, 2).edges()).vertices[0] == (0, 0)
    assert eulerian_path([]).edges.size == 0


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match="missing vertex in row 1"):
        eulerian_path([(1, 2), (2, None)])
    with pytest.raises(ValueError, match="two columns"):
        eulerian_path([(1, 2, 0.5)])
    with pytest.raises(ValueError, match="start"):
        eulerian_path([(1, 2)], start=7)
    with pytest.raises(TypeError, match=r"graph\.edges\(\)"):
        eulerian_path(nx.path_graph(3))
