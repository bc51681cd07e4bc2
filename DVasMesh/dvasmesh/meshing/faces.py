"""The named faces of the boundary."""

from __future__ import annotations

from typing import Literal

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.assembly import Numbering, build_boundary
from dvasmesh.meshing.hex_mesh import Face, Point
from dvasmesh.meshing.names import cap_names, face_names
from dvasmesh.meshing.placement import Placement
from dvasmesh.meshing.plan import Lead
from dvasmesh.meshing.vectors import cross, norm

_QUADS_PER_CHUNK = 8192


def build_faces(
    placement: Placement, numbering: Numbering, points: Floats
) -> tuple[Indices, Indices, tuple[Face, ...]]:
    """Return the boundary quads, their face ids and the faces: walls, inlets and outlets, each kind by name."""
    network = placement.network
    walls, caps = build_boundary(placement, numbering)
    names = cap_names(network, placement.plan.pose)
    ordered = sorted(caps, key=names.__getitem__)

    # A wall is named after the first inlet of its piece, or else after its first outlet.
    leads = [*ordered, *(Lead(segment, False) for segment in range(len(network.curves)))]
    branches = {network.piece(lead): network.branch(lead) for lead in reversed(leads)}
    wall_names = sorted(zip(face_names(["wall"] * len(branches), list(branches.values())), branches, strict=True))
    piece_numbers = {piece: number for number, (_, piece) in enumerate(wall_names)}

    parts: list[tuple[str, Literal["wall", "inlet", "outlet"], int, Indices]]
    parts = [(name, "wall", piece, walls[piece]) for name, piece in wall_names]
    for lead in ordered:
        is_inlet = network.vertex(lead) in network.graph.inlets
        parts.append((names[lead], "inlet" if is_inlet else "outlet", network.piece(lead), caps[lead]))
    faces = []
    for number, (name, kind, piece, quads) in enumerate(parts, start=1):
        area, centre, vector = _measure(points, quads)
        normal = np.zeros(3) if kind == "wall" else unit(vector)
        faces.append(Face(number, name, kind, as_point(centre), area, as_point(normal), piece_numbers[piece]))
    ids = np.repeat(np.arange(1, len(parts) + 1, dtype=np.int32), [len(part[3]) for part in parts])
    return np.vstack([part[3] for part in parts]), ids, tuple(faces)


def _measure(points: Floats, quads: Indices) -> tuple[float, Floats, Floats]:
    """Return the area, the centre of area and the summed area vector."""
    area, moment, vector = 0.0, np.zeros(3), np.zeros(3)
    for first in range(0, len(quads), _QUADS_PER_CHUNK):
        corners = points.take(quads[first : first + _QUADS_PER_CHUNK].T, axis=0)
        vectors = cross(corners[2] - corners[0], corners[3] - corners[1]) / 2
        areas = norm(vectors)
        area += float(areas.sum())
        moment += areas @ corners.mean(axis=0)
        vector += vectors.sum(axis=0)
    return area, moment / max(area, 1e-300), vector


def as_point(vector: Floats) -> Point:
    return float(vector[0]), float(vector[1]), float(vector[2])
