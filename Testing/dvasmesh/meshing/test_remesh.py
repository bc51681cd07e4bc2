from dataclasses import replace

import numpy as np
import pytest

from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.mesher import mesh_graph, mesh_phases, remesh
from meshing_support.checks import LIGHT, assert_sound, wall_errors
from meshing_support.shapes import heading, random_graph, straight

TOP = np.array([0, 0, 30])
TREE = VesselGraph.from_branches(
    [
        ("trunk", straight([0, 0, -20], [0, 0, 50], 1.5, step=2)),
        ("low", straight([0, 0, 0], 20 * heading(60), 1, step=2)),
        ("high", straight(TOP, TOP + 20 * heading(60, 70), 1, step=2)),
    ]
)


@pytest.fixture(scope="module")
def mesh():
    return mesh_graph(TREE, LIGHT)


def nudged(place, shift):
    points = TREE.points.copy()
    points[np.linalg.norm(points - place, axis=1).argmin()] += shift
    return replace(TREE, points=points)


def moved_nodes(mesh, graph):
    edited = remesh(mesh, graph)
    assert_sound(edited)
    assert np.array_equal(edited.cells, mesh.cells)
    assert wall_errors(edited, graph).mean() < 0.02
    return mesh.points[(edited.points != mesh.points).any(axis=1)]


def test_a_vertex_in_a_tube_moves_that_tube_alone(mesh):
    moved = moved_nodes(mesh, nudged([0, 0, 16], [0.8, 0, 0]))
    assert 2 < moved[:, 2].min() < moved[:, 2].max() < 28
    assert np.hypot(moved[:, 0], moved[:, 1]).max() < 1.51


def test_a_junction_vertex_moves_nothing_past_the_next_junction(mesh):
    assert 2 < moved_nodes(mesh, nudged([0, 0, 0], [0.5, 0.4, 0]))[:, 2].max() < 28


def test_an_unchanged_graph_gives_the_same_nodes(mesh):
    assert not len(moved_nodes(mesh, TREE))


def test_another_graph_is_refused(mesh):
    with pytest.raises(InputError, match="same vertices and edges"):
        remesh(mesh, TREE.with_edges(np.arange(10)))


def test_cells_that_an_edit_ruins_are_named():
    bar = VesselGraph.from_branches([("bar", straight([0, 0, 0], [0, 0, 24], 1))])
    turn = np.linspace(0, 7 * np.pi, len(bar.points))  # too many turns for the six layers that the plan has
    coil = replace(bar, points=np.c_[4 * np.cos(turn), 4 * np.sin(turn), turn / 2])
    edited = remesh(mesh_graph(bar, replace(LIGHT, spacing=4)), coil)
    assert not edited.is_valid
    assert edited.scaled_jacobian.min() <= 0
    assert (edited.invalid[0].kind, edited.invalid[0].branch) == ("invalid", "bar")
    failed = edited.points[edited.cells[edited.scaled_jacobian <= 0]]
    assert np.linalg.norm(failed - edited.invalid[0].position, axis=-1).min() < 1e-6


@pytest.mark.parametrize("graph", [TREE, random_graph(2), random_graph(3)])
def test_phases_share_their_cells_and_nodes_follow_the_motion(graph):
    def beat(points, phase):
        return points + 1.5 * phase * np.sin(points[:, [1, 2, 0]] / 15)

    phases = [0, 0.5, 1]
    graphs = [
        replace(graph, points=beat(graph.points, phase), radii=graph.radii * (1 + phase / 20)) for phase in phases
    ]
    meshes = mesh_phases(graphs, LIGHT)
    for phase, mesh in zip(phases, meshes, strict=True):
        assert_sound(mesh)
        assert np.array_equal(mesh.cells, meshes[0].cells)
        drift = np.linalg.norm(mesh.points - beat(meshes[0].points, phase), axis=1)
        assert drift.mean() < 0.25 * graph.radii.mean()
