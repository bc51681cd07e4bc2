"""A segment's centerline, smoothed just enough that sections swept along it cannot cross."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import arc_lengths, normals, unit
from dvasmesh.meshing.vectors import cross, dot, norm, signed_angle

SAMPLES_PER_RADIUS = 4
STEEPEST_TAPER = 1.5
"""The greatest change of radius per unit length. A sharper step is eased on its wide side."""

_BURIED_TAPER = 0.25
_TIGHTEST_BEND = 0.85  # curvature times radius; sections cross at 1
_BASE_STIFFNESS = 4.0  # smooths over about a third of a radius
_CAP_STIFFNESS = 60.0  # a cap faces the way that its last diameter of vessel runs
_STIFFENINGS = 60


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

    def sections(self, nodes: Floats) -> Floats:
        """Return (sections, nodes, 3) the positions of the unit disc's nodes in each frame."""
        u = self.across * self.radii[:, None]
        return np.c_[nodes, np.ones(len(nodes))] @ np.stack([u, cross(self.tangents, u), self.centres], axis=1)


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
        return _bends(self.points, self.tangents, self.radii)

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
        need = np.maximum(1, np.maximum(2 * self.bends, 3 * taper))
        need = np.convolve(np.pad(need, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
        return _integral(need / (min(spacing, 1.0) * self.radii) / np.maximum(1, spacing / need), self.distances)

    def narrowed(self, radii: Floats) -> Curve:
        """Return the curve with radii no greater than the given ones, eased on both sides."""
        loss = -_eroded(np.minimum(radii - self.radii, 0), self.distances, _BURIED_TAPER)
        return replace(self, radii=np.maximum(self.radii - loss, np.minimum(radii, self.radii / 2)))


def fit_curve(line: Floats, at_junction: tuple[bool, bool], closed: bool = False) -> Curve:
    """Return the curve through rows (x, y, z, radius). Its ends stay where they are.

    Args:
        line: the segment's vertices.
        at_junction: whether its first and last vertex are junctions.
        closed: whether it is a ring without any junction.
    """
    distances, marks, given = _sample(line)
    radii = _eroded(given[:, 3], distances, STEEPEST_TAPER)
    # A branch starts with its parent's radius, which says nothing about the branch.
    for end, buried in zip((0, -1), at_junction, strict=True):
        inside = np.abs(distances - distances[end]) <= line[end, 3]
        if buried and inside.any():
            radii[inside] = _eroded(radii[inside], distances[inside], _BURIED_TAPER)
    steps = np.diff(distances).clip(1e-9)
    stiffness = np.full(len(radii), _BASE_STIFFNESS)
    if closed:
        count = len(steps)
        laps = np.arange(-count, 2 * count + 1) % count
        points, tangents = _fair(given[laps, :3], steps[laps[:-1]], radii[laps], stiffness[laps])
        points, tangents = points[count : 2 * count + 1], tangents[count : 2 * count + 1]
        points[-1], tangents[-1] = points[0], tangents[0]
    else:
        for end, buried in zip((slice(0, 5), slice(-5, None)), at_junction, strict=True):
            stiffness[end] = _BASE_STIFFNESS if buried else _CAP_STIFFNESS
        points, tangents = _fair(given[:, :3], steps, radii, stiffness)
    curve = Curve(points, radii, tangents, marks, given)
    if curve.bends.max() > 0.95:  # a knot that no smoothing opens
        return curve.narrowed(radii * np.minimum(1, _TIGHTEST_BEND / curve.bends.clip(1e-9)))
    return curve


def _sample(line: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the distances, marks and rows of samples spaced by the local radius."""
    along, numbers = arc_lengths(line), np.arange(len(line))
    dense = np.linspace(0, len(line) - 1, 8 * len(line) - 7)
    dense_along = np.interp(dense, numbers, along)
    dense_radii = _eroded(np.interp(dense, numbers, line[:, 3]), dense_along, 2 * _BURIED_TAPER)
    in_radii = _integral(1 / dense_radii, dense_along)
    count = max(round(in_radii[-1] * SAMPLES_PER_RADIUS), 2)
    marks = np.interp(np.linspace(0, in_radii[-1], count + 1), in_radii, dense)
    marks[0] = 0
    rows = np.stack([np.interp(marks, numbers, column) for column in line.T], axis=1)
    padded = np.pad(line[:, 3], 1, mode="edge")
    throats = np.flatnonzero(line[:, 3] <= np.minimum(padded[:-2], padded[2:]))
    nearest = np.interp(throats, marks, np.arange(count + 1)).round().astype(int)
    np.minimum.at(rows[:, 3], nearest, line[throats, 3])
    return np.interp(marks, numbers, along), marks, rows


def _fair(given: Floats, steps: Floats, radii: Floats, stiffness: Floats) -> tuple[Floats, Floats]:
    """Return the points and tangents of an elastic rod tied to the given points, stiffened where it bends too much.

    The rod also resists shortening, so a hairpin opens into a loop instead of drawing back its tip.
    """
    inverse = 1 / steps
    tie = np.r_[inverse[0], 2 / (steps[:-1] + steps[1:]), inverse[-1]] ** 2
    tie[[0, -1]] *= 1e9
    taper = np.abs(np.gradient(radii)) * np.r_[inverse[0], (inverse[:-1] + inverse[1:]) / 2, inverse[-1]]
    limit = np.minimum(_TIGHTEST_BEND, 1 - 0.45 * taper.clip(max=STEEPEST_TAPER))
    before, after = inverse[:-1], inverse[1:]
    middle = -before - after
    offsets = given - given[0]
    directions, tension = np.zeros((len(steps), 3)), np.zeros(len(steps))
    for attempt in range(_STIFFENINGS):
        inner = stiffness[1:-1]
        bands = np.zeros((3, len(given)))
        bands[0] = tie
        bands[0, :-2] += inner * before**2
        bands[0, 1:-1] += inner * middle**2
        bands[0, 2:] += inner * after**2
        bands[1, :-2] += inner * before * middle
        bands[1, 1:-1] += inner * middle * after
        bands[2, :-2] = inner * before * after
        bands[0, :-1] += tension * inverse**2
        bands[0, 1:] += tension * inverse**2
        bands[1, :-1] -= tension * inverse**2
        load = tie[:, None] * offsets
        push = (tension * inverse)[:, None] * directions
        load[1:] += push
        load[:-1] -= push
        points = solveh_banded(bands, load, lower=True, check_finite=False)
        directions = unit(np.diff(points, axis=0))
        tangents = unit(np.vstack([directions[0], directions[:-1] + directions[1:], directions[-1]]))
        excess = _bends(points, tangents, radii) / limit
        if excess.max() <= 1:
            break
        if attempt == 0:
            # A line that doubles back on itself exactly has no side to open toward.
            cusps = np.flatnonzero(dot(directions[:-1], directions[1:]) < -0.999)
            offsets[cusps] += normals(directions[cusps])[0] * radii[cusps, None] / 2
        raised = np.where(excess > 1, np.log(np.clip(1.1 * excess, 1, 1.3)) * 3, 0)
        raised = -_eroded(-raised, np.arange(len(raised), dtype=float), 0.6 / (4 + attempt / 2))
        stiffness = np.minimum(stiffness * np.exp(raised), 1e6)
        tension = 0.08 * np.maximum(stiffness[1:] + stiffness[:-1] - 2 * _CAP_STIFFNESS, 0)
    points += given[0]
    points[[0, -1]] = given[[0, -1]]
    return points, tangents


def _bends(points: Floats, tangents: Floats, radii: Floats) -> Floats:
    chords = np.diff(points, axis=0)
    advance = np.minimum(dot(chords, tangents[:-1]), dot(chords, tangents[1:]))
    curvature = norm(np.diff(tangents, axis=0)) / advance.clip(1e-9)
    return np.maximum(np.r_[curvature[0], curvature], np.r_[curvature, curvature[-1]]) * radii


def _eroded(values: Floats, distances: Floats, slope: float) -> Floats:
    """Return the greatest function that is nowhere above the values and nowhere steeper than ``slope``."""
    ramp = slope * distances
    rising = np.minimum.accumulate(values - ramp) + ramp
    falling = np.minimum.accumulate((values + ramp)[::-1])[::-1] - ramp
    return np.minimum(rising, falling)


def _integral(values: Floats, distances: Floats) -> Floats:
    return np.r_[0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(distances))]
