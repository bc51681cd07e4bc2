"""What makes a mesh sound, worked out from its arrays alone."""

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.graph.polyline import respace
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.options import MeshOptions

LIGHT = MeshOptions(around=16, boundary_layers=1)
_OUTWARD_FACES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
_CORNER_NEIGHBOURS = [[1, 3, 4], [2, 0, 5], [3, 1, 6], [0, 2, 7], [7, 5, 0], [4, 6, 1], [5, 7, 2], [6, 4, 3]]


def corner_jacobians(points, cells):
    edges = points[cells[:, _CORNER_NEIGHBOURS]] - points[cells][:, :, None]
    return np.linalg.det(edges / np.linalg.norm(edges, axis=-1, keepdims=True)).min(axis=1)


def _from_least_node(quads):
    """Return the set of quads, each keeping its sense of rotation."""
    order = (quads.argmin(axis=1)[:, None] + np.arange(4)) % 4
    return set(map(tuple, np.take_along_axis(quads, order, axis=1).tolist()))


def assert_sound(mesh, least_quality=0.2):
    """The cells are valid and conform, and their skin is the labelled one, with the graph's pieces and loops."""
    assert mesh.is_valid
    assert mesh.scaled_jacobian.min() >= least_quality
    assert (corner_jacobians(mesh.points, mesh.cells) >= mesh.scaled_jacobian - 1e-4).all()
    assert len(np.unique(mesh.cells)) == len(mesh.points)

    sides = mesh.cells[:, _OUTWARD_FACES].reshape(-1, 4)
    faces = _from_least_node(sides)
    assert len(faces) == len(sides)
    assert faces - _from_least_node(sides[:, ::-1]) == _from_least_node(mesh.quads)

    graph = mesh.graph
    skin_edges = np.stack([mesh.quads, np.roll(mesh.quads, 1, axis=1)], axis=-1).reshape(-1, 2)
    skin = VesselGraph.from_edges(mesh.points, np.ones(len(mesh.points)), skin_edges)
    assert len(np.unique(skin.pieces[mesh.quads])) == graph.pieces.max() + 1
    assert len(np.unique(mesh.quads)) - len(mesh.quads) == 2 * (len(graph.points) - len(graph.edges))
    assert sum(face.kind != "wall" for face in mesh.faces) == len(graph.ends)


def face_points(mesh, name):
    (face,) = (face for face in mesh.faces if face.name == name)
    return mesh.points[np.unique(mesh.quads[mesh.quad_faces == face.id])]


def wall_points(mesh):
    return np.vstack([face_points(mesh, face.name) for face in mesh.faces if face.kind == "wall"])


def wall_errors(mesh, graph):
    """Return each wall node's distance from the union of the graph's balls, in radii."""
    lines = (np.c_[graph.points, graph.radii][segment.vertices] for segment in graph.segments())
    balls = np.vstack([respace(line, line[:, 3].min() / 4) for line in lines])
    gaps = np.linalg.norm(wall_points(mesh)[:, None] - balls[:, :3], axis=2) - balls[:, 3]
    return np.abs(gaps.min(axis=1)) / balls[gaps.argmin(axis=1), 3]


def distance_to_wall(mesh, points):
    return KDTree(wall_points(mesh)).query(points)[0]
