from dataclasses import replace

import numpy as np
import pytest

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.mesher import mesh_graph
from meshing_support.checks import LIGHT, assert_sound, distance_to_wall, face_points, wall_errors
from meshing_support.shapes import heading, straight, through


@pytest.mark.parametrize("spacing", [0.25, 0.5, 2.0])
def test_sections_lie_the_given_spacing_apart(spacing):
    mesh = mesh_graph(through([[0, 0, 0], [0, 0, 40]], 2), replace(LIGHT, spacing=spacing))
    assert np.allclose(np.diff(np.unique(mesh.points[:, 2].round(5))), 2 * spacing)


@pytest.mark.parametrize("spacing", [0.5, 4.0])
@pytest.mark.parametrize("centre", [20.0, 13.25])
def test_a_short_stenosis_keeps_its_least_radius(spacing, centre):
    line = straight([0, 0, 0], [0, 0, 40], 1.5, step=0.25)
    line[:, 3] *= 1 - 0.7 * np.cos(np.pi * (line[:, 2] - centre).clip(-1.5, 1.5) / 3) ** 2
    mesh = mesh_graph(VesselGraph.from_branches([("a", line)]), replace(LIGHT, spacing=spacing))
    assert_sound(mesh, 0.5)
    assert distance_to_wall(mesh, [0, 0, centre]) == pytest.approx(0.45, rel=0.02)


def test_cells_stay_square_on_a_steep_taper_and_caps_stay_flat():
    mesh = mesh_graph(through([[0, 0, 0], [0, 0, 6], [0, 0, 9], [0, 0, 12]], [3, 3, 1.2, 0.6]))
    assert (mesh.scaled_jacobian > 0.9).mean() > 0.95
    for name in ("inlet_vessel", "outlet_vessel"):
        assert np.ptp(face_points(mesh, name)[:, 2]) < 1e-9


def test_a_step_in_radius_is_eased_on_its_wide_side():
    mesh = mesh_graph(through([[0, 0, 0], [0, 0, 10], [0, 0, 10.01], [0, 0, 20]], [3, 3, 0.5, 0.5]), LIGHT)
    assert_sound(mesh, 0.4)
    assert np.hypot(*mesh.points[mesh.points[:, 2] > 10.1, :2].T).max() == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("angle", [0, 10, 45, 90])
def test_a_sharp_turn_is_opened_without_losing_its_tip_or_radius(angle):
    mesh = mesh_graph(through([[0, 0, 21], [0, 0, 0], 20 * heading(angle)], 1), LIGHT)
    assert_sound(mesh, 0.5)
    assert distance_to_wall(mesh, [0, 0, 0]) < 1.5
    assert not any("radius" in warning.message for warning in mesh.warnings)


def test_a_bend_that_can_be_swept_is_left_as_it_is():
    turn = np.linspace(0, np.pi, 25)
    corners = [[1.3, 0, -9], *(1.3 * np.c_[np.cos(turn), 0 * turn, np.sin(turn)]), [-1.3, 0, -9]]
    graph = through(corners, 1)
    mesh = mesh_graph(graph, LIGHT)
    assert wall_errors(mesh, graph).max() < 0.05
    assert not mesh.warnings


@pytest.mark.parametrize("size", [1.0, 3, 12])
def test_a_ring_without_junctions_closes(size):
    turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    points = size * np.c_[np.cos(turn), np.sin(turn), 0.3 * np.sin(2 * turn) + 0.2 * np.cos(3 * turn)]
    edges = np.c_[np.arange(40), np.roll(np.arange(40), 1)]
    mesh = mesh_graph(VesselGraph.from_edges(points, np.ones(40), edges), LIGHT)
    assert_sound(mesh)
    assert [face.kind for face in mesh.faces] == ["wall"]


@pytest.mark.parametrize("seed", range(12))
def test_crumpled_rings(seed):
    random = np.random.default_rng(seed)
    points, edges = random.normal(size=(5, 3)) * random.choice([0.5, 2, 8]), [[k, (k + 1) % 5] for k in range(5)]
    graph = VesselGraph.from_edges(points, np.exp(random.normal(0, 0.3, 5)), edges)
    assert_sound(mesh_graph(graph, replace(LIGHT, around=8)))


def test_a_vessel_shorter_than_its_radius():
    assert_sound(mesh_graph(through([[0, 0, 0], [0, 0, 0.1]], 2), LIGHT), 0.8)


def test_a_radius_that_collapses_at_the_cap_is_restored_and_reported():
    mesh = mesh_graph(through([[0, 0, 0], [0, 0, 1], [0, 0, 30]], [2.8, 4, 4]), LIGHT)
    assert min(face.area for face in mesh.faces) > np.pi * 3.5**2
    assert "radius was changed from 2.8" in mesh.warnings[0].message


@pytest.mark.parametrize("seed", range(25))
def test_jagged_lines_with_jumping_radii(seed):
    random = np.random.default_rng(seed)
    corners = np.cumsum(random.normal(size=(7, 3)) * np.exp(random.uniform(-1, 2, (7, 1))), axis=0)
    assert_sound(mesh_graph(through(corners, np.exp(random.normal(0, 0.5, 7))), replace(LIGHT, around=8)))
