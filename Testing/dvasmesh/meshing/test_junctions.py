import numpy as np
import pytest

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.mesher import mesh_graph
from dvasmesh.meshing.options import MeshOptions
from meshing_support.checks import LIGHT, assert_sound, distance_to_wall, wall_errors
from meshing_support.shapes import heading, star, straight

STARS = {
    "y": (star(2, [(35, 0, 1.6), (35, 180, 1.6)]), 0.55),
    "t": (star(2, [(0, 0, 2), (90, 0, 1.6)]), 0.55),
    "narrow": (star(2, [(7, 0, 1.6), (7, 180, 1.6)], length=35), 0.3),
    "backward": (star(2, [(0, 0, 1.8), (150, 0, 1.2)]), 0.3),
    "small on large": (star(12, [(0, 0, 12), (80, 0, 1)], length=40), 0.3),
    "two small on large": (star(12, [(0, 0, 12), (90, 0, 1.8), (90, 140, 1.6)], length=40), 0.3),
    "planar four": (star(2, [(50, 0, 1.4), (0, 0, 1.4), (50, 180, 1.4)]), 0.3),
    "tripod": (star(2, [(30, 0, 1.4), (30, 120, 1.4), (30, 240, 1.4)]), 0.3),
    "six": (star(2, [(0, 0, 2), *((90, azimuth, 2) for azimuth in range(0, 360, 90))]), 0.3),
}


@pytest.mark.parametrize("name", STARS)
def test_a_junction_is_sound_and_keeps_to_its_wall(name):
    graph, least_quality = STARS[name]
    mesh = mesh_graph(graph, MeshOptions(around=24, boundary_layers=1))
    assert_sound(mesh, least_quality)
    assert wall_errors(mesh, graph).mean() < 0.02
    assert not mesh.warnings


@pytest.mark.parametrize("gap", [0.1, 1.5, 3.0, 6.0, 12.0])
def test_two_junctions_at_any_distance(gap):
    top = np.array([0, 0, gap])
    lines = [
        ("a", straight([0, 0, -15], [0, 0, 0], 2)),
        ("a", straight([0, 0, 0], top, 2)),
        ("a", straight(top, [0, 0, 25], 1.8)),
        ("b", straight([0, 0, 0], 15 * heading(55), 1.3)),
        ("c", straight(top, top + 15 * heading(55, 100), 1.3)),
    ]
    graph = VesselGraph.from_branches(lines)
    mesh = mesh_graph(graph, LIGHT)
    assert_sound(mesh, 0.3)
    assert wall_errors(mesh, graph).mean() < 0.02


def test_most_cells_are_nearly_perfect_at_the_default_settings():
    assert (mesh_graph(STARS["y"][0]).scaled_jacobian > 0.9).mean() > 0.95


def test_branches_that_never_part_are_meshed_and_listed():
    mesh = mesh_graph(star(1, [(0, 0, 1), (0.5, 0, 0.9)], length=40), LIGHT)
    assert_sound(mesh)
    assert any(warning.kind == "overlap" for warning in mesh.warnings)


def _with_loop(half_width):
    corners = np.array([[0, 0, 0], [half_width, 0, 3], [half_width, 1, 9], [0, 0, 12]])
    sides = [(name, np.c_[corners * [sign, 1, 1], np.ones(4)]) for name, sign in (("left", -1), ("right", 1))]
    ends = [("in", straight([0, 0, -9], [0, 0, 0], 1.2)), ("out", straight([0, 0, 12], [0, 0, 20], 1.2))]
    return VesselGraph.from_branches(ends + sides)


@pytest.mark.parametrize("half_width", [1.5, 5])
def test_a_loop_keeps_its_hole(half_width):
    mesh = mesh_graph(_with_loop(half_width), LIGHT)
    assert_sound(mesh, 0.3)
    assert len(mesh.graph.edges) == len(mesh.graph.points)


def test_a_loop_without_a_hole_is_opened_and_reported():
    mesh = mesh_graph(_with_loop(0.3), LIGHT)
    assert_sound(mesh)
    assert len(mesh.graph.edges) == len(mesh.graph.points) - 1
    assert any("loop" in warning.message for warning in mesh.warnings)


def test_a_vessel_that_returns_to_its_own_junction():
    loop = np.c_[[[0, 0, 0], [6, 0, 6], [0, 3, 14], [-6, 0, 6], [0, 0, 0]], np.ones(5)]
    assert_sound(mesh_graph(VesselGraph.from_branches([("a", straight([0, 0, -9], [0, 0, 0], 1)), ("b", loop)]), LIGHT))


@pytest.mark.parametrize(("length", "ends", "word"), [(1.5, 2, "left out"), (2.6, 3, "lengthened")])
def test_a_stub_is_left_out_or_lengthened_and_reported(length, ends, word):
    lines = [("main", straight([0, 0, -15], [0, 0, 15], 2)), ("stub", straight([0, 0, 0], [length, 0, 0], 0.8))]
    mesh = mesh_graph(VesselGraph.from_branches(lines), LIGHT)
    assert_sound(mesh)
    assert len(mesh.graph.ends) == ends
    assert [(warning.branch, word in warning.message) for warning in mesh.warnings] == [("stub", True)]


@pytest.mark.parametrize(("angle", "radius"), [(35, 1.6), (180, 2)])
@pytest.mark.parametrize("distance", [2.5, 3, 4, 8])
def test_a_stenosis_beside_a_junction_keeps_its_throat(distance, angle, radius):
    narrowed = straight([0, 0, 0], 20 * heading(angle), radius, step=0.25)
    along = np.linalg.norm(narrowed[:, :3], axis=1) - distance
    narrowed[:, 3] *= 1 - 0.7 * np.cos(np.pi * along.clip(-1.5, 1.5) / 3) ** 2
    others = [
        ("p", straight(9 * heading(215 - angle), [0, 0, 0], 3.6 - radius)),
        ("e", straight([0, 0, 0], 9 * heading(35, 180), 1.6)),
    ]
    mesh = mesh_graph(VesselGraph.from_branches([*others, ("d", narrowed)]))
    throat = narrowed[narrowed[:, 3].argmin()]
    assert mesh.is_valid
    assert distance_to_wall(mesh, throat[:3]) == pytest.approx(throat[3], rel=0.02)
