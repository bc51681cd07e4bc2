"""Products of (..., 3) vectors. The mesher calls these on many small arrays, where numpy's own are slow to start."""

import numpy as np

from dvasmesh.arrays import Floats

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def cross(first: Floats, second: Floats) -> Floats:
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def signed_angle(start: Floats, end: Floats, axis: Floats) -> Floats:
    """Return the angle about the unit axis from ``start``, which is normal to it, to ``end``."""
    return np.arctan2(dot(cross(start, end), axis), dot(start, end))


def disc_gaps(centres: Floats, normals: Floats, radii: Floats, balls: Floats, ball_radii: Floats) -> Floats:
    """Return the distance between discs and balls; negative where they cut each other. Shapes broadcast."""
    offsets = balls - centres
    height = dot(offsets, normals) ** 2
    outside = np.maximum(np.sqrt(np.maximum(dot(offsets, offsets) - height, 0)) - radii, 0)
    return np.sqrt(height + outside**2) - ball_radii
