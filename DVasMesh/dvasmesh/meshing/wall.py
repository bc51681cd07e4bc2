"""The wall of a junction: a smooth union of tubes, as a signed distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.vectors import dot, norm

_FILLET = 0.22  # the radius that rounds a crotch, in radii of the smaller tube
_BLENDED = 3  # tubes that can meet at one spot
_CHUNK = 512  # points


class WallQuery(NamedTuple):
    """Per point: the distance (negative inside), its gradient, and the radius of the vessel there."""

    distance: Floats
    gradient: Floats
    radius: Floats


class Wall:
    """The union of tubes, given as (tubes, samples, 4) evenly spaced rows of centre and radius."""

    def __init__(self, tubes: Floats) -> None:
        self._origin = tubes[0, 0, :3]
        centres = tubes[..., :3] - self._origin
        change = np.gradient(tubes, axis=1)
        step = norm(change[..., :3]).clip(1e-9)
        back, ahead = -step, step.copy()
        back[:, 0] = ahead[:, -1] = 0
        columns = [centres, tubes[..., 3], change / step[..., None], back, ahead]
        self._rows = np.dstack(columns)
        self._to_squares = np.dstack([-2 * centres, dot(centres, centres)]).astype(np.float32)
        self._middles = centres.mean(axis=1)
        self._bounds = (norm(centres - self._middles[:, None]) + tubes[..., 3]).max(axis=1)
        self._widest = tubes[..., 3].max(axis=1)

    def query(self, points: Floats, owners: Indices | None = None, privacy: Floats | None = None) -> WallQuery:
        """Return the wall as seen from the points.

        Args:
            points: (n, 3) positions.
            owners: (n,) the tube that each point belongs to.
            privacy: (n,) how much farther away every other tube is taken to be. It fades the blend out at a port.
        """
        if owners is None or privacy is None:
            owners, privacy = np.zeros(len(points), int), np.zeros(len(points))
        chunks = [slice(first, first + _CHUNK) for first in range(0, len(points), _CHUNK)]
        parts = [self._query(points[chunk] - self._origin, owners[chunk], privacy[chunk]) for chunk in chunks]
        return WallQuery(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    def _query(self, local: Floats, owners: Indices, privacy: Floats) -> WallQuery:
        tubes = np.arange(len(self._rows))
        if len(tubes) > 2 * _BLENDED:  # a long chain of junctions must not cost the square of its length
            gaps = (norm(local[:, None] - self._middles) - self._bounds).min(axis=0)
            tubes = np.flatnonzero(gaps < max(gaps.min(), 0) + self._widest)
        terms = self._to_squares[tubes].reshape(-1, 4).T
        squares = local.astype(np.float32) @ terms[:3] + terms[3]
        rows = self._rows[tubes, squares.reshape(len(local), len(tubes), -1).argmin(axis=2)]
        offsets = local[:, None] - rows[..., :3]
        along = np.minimum(np.maximum(dot(offsets, rows[..., 4:7]), rows[..., 8]), rows[..., 9])
        offsets -= along[..., None] * rows[..., 4:7]
        radii = rows[..., 3] + along * rows[..., 7]
        reach = norm(offsets).clip(1e-12)
        distances = reach - radii
        taper = rows[..., 7] * ((along > rows[..., 8]) & (along < rows[..., 9]))
        gradients = offsets / reach[..., None] - taper[..., None] * rows[..., 4:7]
        distances += privacy[:, None] * (owners[:, None] != tubes)
        nearest = np.argsort(distances, axis=1)[:, :_BLENDED].T + len(tubes) * np.arange(len(local))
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
