"""A segment's centerline and the frames along it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import arc_lengths, normals, unit
from dvasmesh.meshing.vectors import cross, dot, norm, signed_angle

GENTLE_TAPER = 0.25

_WIDEST_IN_BENDS = 0.7  # a wider spacing than this saves sections only where the vessel is straight and even
_LAYER_GROWTH = 0.35  # per unit length


class Frames(NamedTuple):
    """Circular sections: centres, radii, unit tangents, and the unit vectors u across them."""

    centres: Floats
    radii: Floats
    tangents: Floats
    across: Floats

    def turned(self, angles: Floats | float) -> Frames:
        """Return the frames turned about their tangents."""
        angle = np.asarray(angles)[..., None]
        sideways = cross(self.tangents, self.across)
        return self._replace(across=np.cos(angle) * self.across + np.sin(angle) * sideways)

    def sections(self, nodes: Floats, bows: Floats | float = 0.0) -> Floats:
        """Return (sections, nodes, 3) the unit disc's nodes in each frame, its middle pushed ahead by ``bows``."""
        u = self.across * self.radii[:, None]
        axes = [u, cross(self.tangents, u), self.tangents * np.asarray(bows)[..., None], self.centres]
        return np.column_stack([nodes, 1 - dot(nodes, nodes), np.ones(len(nodes))]) @ np.stack(axes, axis=1)


@dataclass(frozen=True, eq=False)
class Curve:
    """Samples about a quarter of a radius apart. Past either end the curve runs straight on.

    Attributes:
        points: (n, 3) smoothed centres.
        radii: (n,) radii; a throat keeps its least value.
        tangents: (n, 3) unit directions.
        marks: (n,) where each sample lies in the input: the number of the vertex before it along the segment, plus
            the fraction of the edge. A plan holds marks, because they follow the vessel when vertices move.
        given: (n, 4) the input's own centre and radius at each sample.
    """

    points: Floats
    radii: Floats
    tangents: Floats
    marks: Floats
    given: Floats

    @classmethod
    def straight(cls, start: Floats, end: Floats, radius: float) -> Curve:
        rows = np.array([[*start, radius], [*end, radius]])
        return cls(rows[:, :3], rows[:, 3], np.tile(unit(end - start), (2, 1)), np.arange(2.0), rows)

    @cached_property
    def distances(self) -> Floats:
        return arc_lengths(self.points)

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    @cached_property
    def reversed(self) -> Curve:
        marks = self.marks[-1] - self.marks[::-1]
        return Curve(self.points[::-1], self.radii[::-1], -self.tangents[::-1], marks, self.given[::-1])

    @cached_property
    def bends(self) -> Floats:
        """(n,) curvature times radius."""
        return bends_of(self.points, self.tangents, self.radii)

    @property
    def gentle_radii(self) -> Floats:
        """(n,) the input's radii, with every sudden widening eased."""
        return eroded(self.given[:, 3], self.distances, GENTLE_TAPER)

    @cached_property
    def throats(self) -> Indices:
        """The samples at which a narrowing is narrowest."""
        here, before, after = self.radii[1:-1], self.radii[:-2], self.radii[2:]
        return 1 + np.flatnonzero((here <= before) & (here <= after) & (before + after > 2.004 * here))

    @cached_property
    def _table(self) -> Floats:
        """Rows of centre, radius, tangent and a rotation-minimising normal."""
        across = normals(self.tangents)[0]
        before, after = self.tangents[:-1], self.tangents[1:]
        halfway = unit(before + after)
        carried = across[:-1] - 2 * dot(across[:-1], halfway)[:, None] * halfway
        angles = np.r_[0, np.cumsum(signed_angle(across[1:], carried, after))]
        across = Frames(self.points, self.radii, self.tangents, across).turned(angles).across
        return np.column_stack([self.points, self.radii, self.tangents, across])

    def at(self, distances: Floats) -> Frames:
        """Return rotation-minimising frames at the given distances from the start."""
        position = np.interp(distances, self.distances, np.arange(len(self.points)))
        before = np.minimum(position.astype(int), len(self.points) - 2)
        rows = self._table[before]
        rows += (position - before)[:, None] * (self._table[before + 1] - rows)
        tangents = unit(rows[:, 4:7])
        across = unit(rows[:, 7:] - dot(rows[:, 7:], tangents)[:, None] * tangents)
        beyond = distances - np.clip(distances, 0, self.length)
        return Frames(rows[:, :3] + beyond[:, None] * tangents, rows[:, 3], tangents, across)

    def radius_at(self, distance: float) -> float:
        return float(np.interp(distance, self.distances, self.radii))

    def marks_at(self, distances: Floats | float) -> Floats:
        """Return the marks of distances from the start. Past an end, a mark counts millimetres."""
        return np.interp(distances, self.distances, self.marks) + distances - np.clip(distances, 0, self.length)

    def distances_at(self, marks: Floats | float) -> Floats:
        return np.interp(marks, self.marks, self.distances) + marks - np.clip(marks, 0, self.marks[-1])

    def section_counts(self, spacing: float) -> Floats:
        """Return (n,) how many sections the curve needs up to each sample: more in bends and where it tapers."""
        taper = np.abs(np.gradient(self.radii) / np.gradient(self.distances).clip(1e-9))
        need = np.maximum(2 * self.bends, 3 * taper).clip(1e-9)
        layers = self.radii * np.minimum(spacing, min(spacing, _WIDEST_IN_BENDS) / need)
        return integral(1 / eroded(layers, self.distances, _LAYER_GROWTH), self.distances)

    def narrowed(self, radii: Floats) -> Curve:
        """Return the curve with radii no greater than the given ones, eased on both sides."""
        loss = -eroded(np.minimum(radii - self.radii, 0), self.distances, GENTLE_TAPER)
        return replace(self, radii=np.maximum(self.radii - loss, np.minimum(radii, self.radii / 2)))


def bends_of(points: Floats, tangents: Floats, radii: Floats) -> Floats:
    """Return curvature times radius at each point; sections cross where it reaches 1."""
    chords = np.diff(points, axis=0)
    advance = np.minimum(dot(chords, tangents[:-1]), dot(chords, tangents[1:]))
    curvature = norm(np.diff(tangents, axis=0)) / advance.clip(1e-9)
    return np.maximum(np.r_[curvature[0], curvature], np.r_[curvature, curvature[-1]]) * radii


def eroded(values: Floats, distances: Floats, slope: float) -> Floats:
    """Return the greatest function that is nowhere above the values and nowhere steeper than ``slope``."""
    ramp = slope * distances
    rising = np.minimum.accumulate(values - ramp) + ramp
    falling = np.minimum.accumulate((values + ramp)[::-1])[::-1] - ramp
    return np.minimum(rising, falling)


def integral(values: Floats, distances: Floats) -> Floats:
    """Return the running integral by the trapezoidal rule."""
    return np.r_[0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(distances))]
