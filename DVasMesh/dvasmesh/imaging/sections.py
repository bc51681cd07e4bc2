"""Centre and radius of a lumen's cross-section, below voxel size."""

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import normals
from dvasmesh.imaging.volume import Volume

_RAYS = 16
_STEPS = 24
# A ray that is this much longer than the section's median has left through a side branch.
_LONGEST_RAY = 1.35


def measure_sections(lumen: Volume, centres: Floats, directions: Floats, reach: Floats) -> tuple[Floats, Floats]:
    """Return each section's centroid (n, 3) and the radius (n,) of the circle with its area.

    Rays run outward from ``centres``, across ``directions``, for at most ``reach`` (n,) millimetres, and
    stop where ``lumen`` (1 inside, 0 outside) falls to half of its value at the centre.
    """
    u, v = normals(directions)
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)[:, None]
    rays = np.cos(angles) * u[:, None] + np.sin(angles) * v[:, None]
    step = reach[:, None] / (_STEPS - 1)
    values = lumen.sample(centres[:, None, None] + rays[:, :, None] * (step * np.arange(_STEPS))[:, None, :, None])
    values -= values[..., :1].clip(0.2) / 2
    values[..., -1] = -1
    outside = (values < 0).argmax(axis=-1).clip(1)[..., None]
    before, after = (np.take_along_axis(values, at, -1)[..., 0] for at in (outside - 1, outside))
    lengths = step * (outside[..., 0] - 1 + (before / (before - after).clip(1e-6)).clip(0, 1))
    lengths = np.minimum(lengths, _LONGEST_RAY * np.median(lengths, axis=1, keepdims=True)).clip(1e-6)
    shift = 2 / 3 * (lengths[..., None] ** 3 * rays).sum(axis=1) / (lengths**2).sum(axis=1, keepdims=True)
    return centres + shift, np.sqrt((lengths**2).mean(axis=1))
