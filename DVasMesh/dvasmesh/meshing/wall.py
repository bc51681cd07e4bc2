"""The wall of a junction: a smooth union of tubes, as a signed distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.vectors import dot, norm

_FILLET = 0.22  # the radius that rounds a crotch, in radii of the smaller tube
_BLENDED = 3  # tubes that can meet at one spot
_PAIRS_PER_CHUNK = 2**19


class WallQuery(NamedTuple):
    """Per point: the distance (negative inside), its gradient, and the radius of the vessel there."""

    distance: Floats
    gradient: Floats
    radius: Floats


class Wall:
    """The union of tubes, given as (tubes, samples, 4) evenly spaced rows of centre and radius."""

    def __init__(self, tubes: Floats) -> None:
        self._origin = tubes[0, 0, :3]
        self._shape = tubes.shape[:2]
        centres = tubes[..., :3] - self._origin
        change = np.gradient(tubes, axis=1)
        step = norm(change[..., :3]).clip(1e-9)
        back, ahead = -step, step.copy()
        back[:, 0] = ahead[:, -1] = 0
        columns = [centres, tubes[..., 3], change / step[..., None], back, ahead]
        self._rows = np.dstack(columns).reshape(-1, 10)
        self._to_squares = np.dstack([-2 * centres, dot(centres, centres)]).reshape(-1, 4).T.astype(np.float32)

    def query(self, points: Floats, owners: Indices | None = None, privacy: Floats | None = None) -> WallQuery:
        """Return the wall as seen from the points.

        Args:
            points: (n, 3) positions.
            owners: (n,) the tube that each point belongs to.
            privacy: (n,) how much farther away every other tube is taken to be. It fades the blend out at a port.
        """
        chunk = max(_PAIRS_PER_CHUNK // len(self._rows), 1)
        if len(points) > chunk:
            parts = [
                self.query(*(None if array is None else array[at : at + chunk] for array in (points, owners, privacy)))  # type: ignore[arg-type]
                for at in range(0, len(points), chunk)
            ]
            return WallQuery(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
        tubes, samples = self._shape
        local = points - self._origin
        squares = local.astype(np.float32) @ self._to_squares[:3] + self._to_squares[3]
        rows = self._rows[squares.reshape(-1, tubes, samples).argmin(axis=2) + samples * np.arange(tubes)]
        offsets = local[:, None] - rows[..., :3]
        along = np.minimum(np.maximum(dot(offsets, rows[..., 4:7]), rows[..., 8]), rows[..., 9])
        offsets -= along[..., None] * rows[..., 4:7]
        radii = rows[..., 3] + along * rows[..., 7]
        reach = norm(offsets).clip(1e-12)
        distances = reach - radii
        taper = rows[..., 7] * ((along > rows[..., 8]) & (along < rows[..., 9]))
        gradients = offsets / reach[..., None] - taper[..., None] * rows[..., 4:7]
        if owners is not None and privacy is not None:
            distances += privacy[:, None] * (owners[:, None] != np.arange(tubes))
        nearest = np.argsort(distances, axis=1)[:, :_BLENDED].T + tubes * np.arange(len(points))
        return _blend(distances.take(nearest), gradients.reshape(-1, 3)[nearest], radii.take(nearest))


def _blend(distances: Floats, gradients: Floats, radii: Floats) -> WallQuery:
    """Return the union, its creases filled as by a ball that rolls along them. Walls that coincide do not bulge."""
    distance, gradient, radius = distances[0], gradients[0], radii[0]
    for other, other_gradient, other_radius in zip(distances[1:], gradients[1:], radii[1:], strict=True):
        ball = _FILLET * np.minimum(radius, other_radius)
        cosine = np.clip(dot(unit(gradient), unit(other_gradient)), -0.95, 0.999)
        # The way to the ball's centre is a sum of the two normals, both parts positive within the fillet.
        rise, other_rise = ball - distance, ball - other
        part, other_part = np.array([rise - cosine * other_rise, other_rise - cosine * rise]) / (1 - cosine**2)
        within = (part > 0) & (other_part > 0)
        reach = np.sqrt(np.where(within, part * rise + other_part * other_rise, 1))
        toward = (part[:, None] * gradient + other_part[:, None] * other_gradient) / reach[:, None]
        distance = np.where(within, ball - reach, distance)
        gradient = np.where(within[:, None], toward, gradient)
        radius = np.where(within, radius + (other_radius - radius) * other_part / (part + other_part + 1e-30), radius)
    return WallQuery(distance, gradient, radius)
