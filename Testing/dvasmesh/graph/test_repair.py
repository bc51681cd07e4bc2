from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvasmesh.errors import InputError
from dvasmesh.graph.repair import repair
from dvasmesh.graph.vessel_graph import VesselGraph
from small_vessels import fork, fork_lines, line, topology, unnamed

TUBE = line((0, 0, 0), (0, 0, 60), 2.0)


def test_a_sound_graph_is_left_alone():
    graph, changes = repair(fork())
    assert changes == []
    for name in ("points", "radii", "edges", "edge_branches", "inlets"):
        assert np.array_equal(getattr(graph, name), getattr(fork(), name))


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_missing_radii_are_interpolated(bad):
    rows = line((0, 0, 0), (0, 0, 10), 1.0, 3.0)
    holed = rows.copy()
    holed[[5, 6, 7, 20], 3] = bad
    graph, changes = repair(unnamed(holed))
    assert_allclose(graph.radii, np.r_[rows[:-1, 3], rows[-2, 3]])
    assert changes[0].startswith("interpolated 4 zero or missing radii at (0.0, 0.0, 2.5)")


def test_repeated_points_and_edges_are_merged():
    points = np.array([[0, 0, 0], [0, 0, 5], [0, 0, 5], [0, 0, 10]], float)
    graph, changes = repair(VesselGraph.from_edges(points, [1, 1, 1.5, 1], [[0, 1], [1, 2], [2, 3], [3, 2], [0, 0]]))
    assert (graph.radii.tolist(), len(graph.edges)) == ([1, 1.5, 1], 2)
    assert changes == ["merged 1 repeated point at (0.0, 0.0, 5.0)"]


def test_a_spur_goes_and_a_short_branch_stays():
    graph, changes = repair(unnamed(TUBE, line((0, 0, 10), (1.5, 0, 10), 0.5), line((0, 0, 40), (4, 0, 40), 0.5)))
    assert topology(graph) == (1, 3, 0)
    assert changes == ["removed 1 spur at (1.5, 0.0, 10.0)"]


def test_an_island_goes_and_a_thin_vessel_stays():
    graph, changes = repair(unnamed(TUBE, line((20, 0, 0), (23, 0, 0), 0.5), line((30, 0, 0), (30, 0, 30), 0.5)))
    assert topology(graph) == (2, 4, 0)
    assert changes == ["removed 1 island at (20.0, 0.0, 0.0)"]


@pytest.mark.parametrize(("width", "length", "loops"), [(1, 3, 0), (15, 30, 1)])
def test_a_loop_stays_only_if_it_has_a_hole(width, length, loops):
    corner = (width, 0, 10 + length / 2)
    graph, _ = repair(unnamed(TUBE, line((0, 0, 10), corner, 2.0), line(corner, (0, 0, 10 + length), 2.0)))
    assert topology(graph) == (1, 2, loops)


def test_a_piece_without_radii_and_a_lone_point_are_dropped():
    graph = unnamed(*fork_lines().values(), line((50, 0, 0), (90, 0, 0), 0.0))
    graph, changes = repair(VesselGraph.from_edges(np.r_[graph.points, [[9, 9, 9]]], [*graph.radii, 1], graph.edges))
    assert topology(graph) == (1, 3, 0)
    assert [change.split(" at ")[0] for change in changes] == [
        "dropped 1 unconnected point",
        "dropped 1 piece without radii",
    ]


@pytest.mark.parametrize(
    ("field", "factor", "cause"),
    [("radii", 0, "no radii"), ("points", np.nan, "not a number"), ("points", 0, "no two")],
)
def test_a_hopeless_graph_is_refused(field, factor, cause):
    with pytest.raises(InputError, match=cause):
        repair(replace(fork(), **{field: getattr(fork(), field) * factor}))
