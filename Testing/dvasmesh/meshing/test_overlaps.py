from dataclasses import replace

import numpy as np
import pytest

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.crossings import crossing_quads
from dvasmesh.meshing.mesher import mesh_graph
from meshing_support.checks import LIGHT, assert_sound, face_points, wall_points
from meshing_support.shapes import straight


def crossing(gap):
    lines = [("A", straight([-9, 0, 0], [9, 0, 0], 1)), ("B", straight([0, -9, 2 + gap], [0, 9, 2 + gap], 1))]
    return mesh_graph(VesselGraph.from_branches(lines), LIGHT)


def test_vessels_that_overlap_in_the_input_are_meshed_and_listed():
    mesh = crossing(-0.4)
    assert_sound(mesh)
    (warning,) = mesh.warnings
    assert warning.kind == "overlap"
    assert warning.position == pytest.approx([0, 0, 0.8], abs=0.3)
    assert "A" in warning.message
    assert "B" in warning.message
    assert len(crossing_quads(mesh.points, mesh.quads))


def test_vessels_that_pass_close_by_are_left_alone():
    mesh = crossing(0.1)
    assert not mesh.warnings
    assert not len(crossing_quads(mesh.points, mesh.quads))


def test_opening_a_corner_does_not_push_it_into_a_neighbour():
    corner = np.c_[[[12, 0, 0], [0, 0, 0], [10, 7, 0]], np.ones(3)]
    neighbour = straight([3, -2.4, -8], [3, -2.4, 8], 1)
    mesh = mesh_graph(VesselGraph.from_branches([("A", corner), ("B", neighbour)]), replace(LIGHT, around=32))
    alone = mesh_graph(VesselGraph.from_branches([("A", corner)]), replace(LIGHT, around=32))
    assert np.hypot(*(wall_points(alone)[:, :2] - [3, -2.4]).T).min() < 0.95
    assert not len(crossing_quads(mesh.points, mesh.quads))
    assert not any(warning.kind == "overlap" for warning in mesh.warnings)


def test_an_extension_stops_short_of_a_vessel_in_its_way():
    lines = [("A", straight([0, 0, -9], [0, 0, 0], 1)), ("B", straight([-9, 0, 6], [9, 0, 6], 1))]
    mesh = mesh_graph(VesselGraph.from_branches(lines), replace(LIGHT, extensions={"outlet_A": 10}))
    assert 4 < face_points(mesh, "outlet_A")[0, 2] < 5
    assert "outlet_A was cut" in mesh.warnings[0].message
