"""Places where a block's wall passes through itself, which no cell's Jacobian shows."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.outline import Outline
from dvasmesh.meshing.vectors import cross, dot

_NEIGHBOURS = 12
_RETREAT, _RETREATS = 0.07, 8  # the share of its spoke by which a node draws back at a time, and how often


def uncross(mesh: Outline, least_quality: float) -> Floats:
    """Draw walls that graze each other apart. Return the points at which they still cross, as deep overlaps do."""
    quads = np.vstack([mesh.section.wall_quads(numbers) for numbers in mesh.numbers])
    before = mesh.points.copy()
    crossing = first = crossing_quads(before, quads)
    for _ in range(_RETREATS):
        if not len(crossing):
            break
        shares = np.zeros(len(before))
        shares[quads[np.isin(quads, quads[crossing]).any(axis=1)]] = _RETREAT / 2
        shares[quads[crossing]] = _RETREAT
        mesh.points += (shares * mesh.free)[:, None] * (mesh.points[mesh.rims] - mesh.points)
        crossing = crossing_quads(mesh.points, quads)
    if len(first) and (len(crossing) or mesh.quality().min() < least_quality):
        mesh.points = before
        return before[quads[first]].mean(axis=1)
    return np.empty((0, 3))


def crossing_quads(points: Floats, quads: Indices) -> Indices:
    """Return the quads that pass through one with which they share no node."""
    corners = points[quads]
    normals = unit(cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]))
    centres = corners.mean(axis=1)
    near = KDTree(centres).query(centres, min(_NEIGHBOURS, len(quads)))[1]
    one, rank = np.nonzero(dot(normals[:, None], normals[near]) < 0.3)
    other = near[one, rank]
    apart = ~(quads[one, :, None] == quads[other, None]).any(axis=(1, 2))
    one, other = one[apart], other[apart]
    pierced = _pierces(corners[one], corners[other], normals[other]) | _pierces(
        corners[other], corners[one], normals[one]
    )
    return np.union1d(one[pierced], other[pierced])


def _pierces(corners: Floats, targets: Floats, normals: Floats) -> Mask:
    """Tell whether any edge of each quad (n, 4, 3) passes through its target."""
    heights = dot(corners - targets.mean(axis=1, keepdims=True), normals[:, None])
    next_heights = np.roll(heights, -1, axis=1)
    straddles = heights * next_heights < 0
    shares = heights / np.where(straddles, heights - next_heights, np.inf)
    hits = corners + shares[..., None] * (np.roll(corners, -1, axis=1) - corners)
    inward = cross(normals[:, None], np.roll(targets, -1, axis=1) - targets)
    return np.asarray(
        (straddles & (dot(hits[:, :, None] - targets[:, None], inward[:, None]) > 0).all(axis=2)).any(axis=1)
    )
