from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import dvasmesh
from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.mesher import mesh_graph
from dvasmesh.meshing.options import MeshOptions
from meshing_support.checks import LIGHT, assert_sound
from meshing_support.shapes import posed, random_graph, star, through


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs_give_sound_meshes(seed):
    random = np.random.default_rng(seed)
    options = MeshOptions(
        around=int(random.choice([8, 16, 24])),
        spacing=random.choice([0.5, 1.0, 4.0]),
        boundary_layers=int(random.choice([0, 2])),
        extension=random.choice([0.0, 3.0]),
    )
    assert_sound(mesh_graph(random_graph(seed), options))


@pytest.mark.parametrize("seed", range(100, 108))
def test_the_mesh_does_not_depend_on_pose_or_numbering(seed):
    graph = random_graph(seed, junctions=3)
    other, move = posed(graph, seed)
    one, two = mesh_graph(graph, LIGHT), mesh_graph(other, LIGHT)
    assert np.array_equal(one.cells, two.cells)
    assert np.abs(move(one.points) - two.points).max() < 1e-9
    assert [face.name for face in one.faces] == [face.name for face in two.faces]


@pytest.mark.parametrize("seed", range(4))
def test_a_symmetric_graph_gives_cells_of_the_same_quality_in_any_pose(seed):
    graph = star(2, [(45, 0, 1.4), (45, 120, 1.4), (45, 240, 1.4)])
    one, two = mesh_graph(graph, LIGHT), mesh_graph(posed(graph, seed)[0], LIGHT)
    assert np.sort(one.scaled_jacobian) == pytest.approx(np.sort(two.scaled_jacobian), abs=1e-4)


_CORNERS = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0.0]])
_ALL_PAIRS = list(combinations(range(4), 2))


@pytest.mark.parametrize(
    ("points", "edges"),
    [
        pytest.param(9 * _CORNERS, [[0, 1]], id="unconnected vertices"),
        pytest.param(9 * _CORNERS[[0, 0, 1, 1]], [[0, 1], [1, 2], [2, 3]], id="repeated points"),
        pytest.param(9 * _CORNERS, [[0, 1], [0, 1], [0, 2], [1, 3]], id="a doubled edge"),
        pytest.param(9 * _CORNERS, [[0, 1], [0, 0], [0, 2]], id="an edge to itself"),
        pytest.param(0.3 * _CORNERS, _ALL_PAIRS[:3], id="a star inside its own radius"),
        pytest.param(2 * _CORNERS, _ALL_PAIRS, id="a knot of loops"),
        pytest.param(12 * _CORNERS, _ALL_PAIRS, id="three loops and no end"),
    ],
)
def test_degenerate_graphs(points, edges):
    assert_sound(mesh_graph(VesselGraph.from_edges(points, np.ones(4), edges), LIGHT))


@pytest.mark.parametrize("scale", [0.01, 100])
def test_the_size_of_the_vessels_does_not_matter(scale):
    graph = star(2, [(35, 0, 1.6), (60, 180, 1.2)])
    scaled = mesh_graph(replace(graph, points=scale * graph.points, radii=scale * graph.radii), LIGHT)
    assert_sound(scaled, 0.55)
    assert len(scaled.cells) == len(mesh_graph(graph, LIGHT).cells)


@pytest.mark.parametrize(
    "options",
    [
        {"around": 20},
        {"around": 0},
        {"around": 16.0},
        {"spacing": float("nan")},
        {"boundary_layers": -1},
        {"growth": 0.5},
        {"extension": "3"},
        {"extensions": {"inlet": -1}},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="must be"):
        MeshOptions(**options)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (through([[0, 0, 0], [0, 0, 9]], 1).with_edges(np.arange(0)), "no vessel"),
        (through([[0, 0, 0], [0, 0, 9]], [1, 0]), "radius"),
        (through([[0, 0, 0], [0, 0, 9]], [1, np.nan]), "not a number"),
        (through([[0, 0, 0], [0, 0, 1e-6]], 1), "without any length"),
        (through([[0, 0, 0], [0, 0, 9000]], 0.001), "limit"),
        (star(1, [(90, azimuth, 1) for azimuth in range(0, 360, 9)]), "at one point"),
    ],
)
def test_graphs_that_cannot_be_meshed_are_refused(graph, cause):
    with pytest.raises(InputError, match=cause):
        mesh_graph(graph)


def test_the_public_junction_cases(shared_data):
    files = sorted((shared_data / "junctions").iterdir())
    assert files
    for file in files:
        mesh = dvasmesh.mesh(file, options=LIGHT).mesh
        assert_sound(mesh, 0.55 if file.stem in ("y70", "t90") else 0.3)
        assert not mesh.warnings
