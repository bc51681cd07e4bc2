"""Smoothing a segment just enough that sections swept along it cannot cross. Throats keep their radius."""

from __future__ import annotations

import numpy as np
from scipy.linalg import solveh_banded

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import arc_lengths, normals, unit
from dvasmesh.meshing.curve import GENTLE_TAPER, Curve, bends_of, eroded, integral
from dvasmesh.meshing.vectors import dot, norm

SAMPLES_PER_RADIUS = 4

_STEEPEST_TAPER = 1.5  # change of radius per unit length; a sharper step is eased on its wide side
_TIGHTEST_BEND = 0.85  # curvature times radius
_BASE_STIFFNESS = 3.0  # smooths over a third of a radius
_CAP_STIFFNESS = 40.0  # a cap faces the way that its last diameter of vessel runs
_BEND_STIFFNESS = 10.0
_PASSES, _OPENING_PASSES = 70, 30
_OPENING_GAPS = (8, 4, 8, 2, 4, 1, 2, 1, 1)  # samples
_OPENED_SHARE = 0.75  # of the tightest bend; the rest is left for drifting back
_DRIFT = 2.0  # radii


def fit_curve(line: Floats, at_junction: tuple[bool, bool]) -> Curve:
    """Return the curve through rows (x, y, z, radius), given which of its ends are junctions. The ends stay."""
    rows = _respaced(np.column_stack([line, np.arange(len(line))]))
    distances = np.interp(rows[:, 4], np.arange(len(line)), arc_lengths(line))
    rows[:, 3] = eroded(rows[:, 3], distances, _STEEPEST_TAPER)
    stiffness = np.full(len(rows), _BASE_STIFFNESS)
    for end, near, buried in zip((0, -1), (slice(0, 5), slice(-5, None)), at_junction, strict=True):
        from_end = np.abs(distances - distances[end])
        if buried:  # a branch starts with its parent's radius, which says nothing about the branch
            inside = from_end <= line[end, 3]
            rows[inside, 3] = eroded(rows[inside, 3], distances[inside], GENTLE_TAPER)
        else:
            stiffness[near] = _CAP_STIFFNESS
            _widen_cap(rows[:: end or 1, 3], from_end[:: end or 1])
    rows[:, :3] = _relaxed(rows[:, :3], stiffness)
    rows = _without_tight_bends(rows)
    return _as_curve(rows, _tangents(rows[:, :3]), line)


def fit_ring(line: Floats) -> Curve:
    """Return the curve through a closed line without junctions. One too tight for its radius is made thinner."""
    last_mark, length = len(line) - 1, arc_lengths(line)[-1]
    lap = np.array([0, 0, 0, 0, last_mark])
    for widest in np.minimum(line[:, 3].max(), length / 9) * 0.7 ** np.arange(12):
        rows = _respaced(np.column_stack([line[:, :3], np.minimum(line[:, 3], widest), np.arange(len(line))]))
        laps = np.vstack([rows[:-1] - lap, rows[:-1], rows + lap])
        laps[:, :3] = _relaxed(laps[:, :3], np.full(len(laps), _BASE_STIFFNESS))
        laps = _without_tight_bends(laps)
        middle = laps[(laps[:, 4] >= 0) & (laps[:, 4] < last_mark)]
        if arc_lengths(middle)[-1] > 0.6 * length:
            rows = _respaced(np.vstack([middle, middle[0] + lap]))
            if _ring_tangents(rows)[1] < _TIGHTEST_BEND + 0.1:
                break
    return _as_curve(rows, _ring_tangents(rows)[0], line)


def _ring_tangents(rows: Floats) -> tuple[Floats, float]:
    """Return the tangents of closed rows, and their tightest bend."""
    tangents = _tangents(np.vstack([rows[-2], rows, rows[1]])[:, :3])[1:-1]
    return tangents, float(bends_of(rows[:, :3], tangents, rows[:, 3]).max())


def _as_curve(rows: Floats, tangents: Floats, line: Floats) -> Curve:
    curve = Curve(rows[:, :3], rows[:, 3], tangents, rows[:, 4], _rows_at(line, rows[:, 4]))
    if curve.bends.max() > _TIGHTEST_BEND + 0.1:  # a knot that no smoothing opens
        return curve.narrowed(curve.radii * np.minimum(1, _TIGHTEST_BEND / curve.bends.clip(1e-9)))
    return curve


def _widen_cap(radii: Floats, distances: Floats) -> None:
    """Undo a sudden fall of the radius at a free end, where an inscribed sphere is squeezed by the cap itself."""
    last = np.flatnonzero(distances <= 0.6 * radii[:4].max())[:4]
    if len(last) > 1 and radii[last[1]] - radii[0] > 2 * GENTLE_TAPER * distances[last[1]]:
        radii[last] = -eroded(-radii[last], distances[last], GENTLE_TAPER)


def _rows_at(line: Floats, marks: Floats) -> Floats:
    return np.stack([np.interp(marks, np.arange(len(line)), column) for column in line.T], axis=1)


def _respaced(rows: Floats) -> Floats:
    """Return rows (x, y, z, radius, mark) spaced by the local radius. The sample nearest a throat takes its radius."""
    numbers, radii = np.arange(len(rows)), rows[:, 3]
    along = arc_lengths(rows)
    pieces = np.ceil(np.diff(along) / np.minimum(radii[1:], radii[:-1]) * SAMPLES_PER_RADIUS - 0.01).clip(1, 64)
    dense = np.interp(np.arange(pieces.sum() + 1), np.r_[0, np.cumsum(pieces)], numbers)
    along = np.interp(dense, numbers, along)
    in_radii = integral(1 / eroded(np.interp(dense, numbers, radii), along, 2 * GENTLE_TAPER), along)
    count = max(round(in_radii[-1] * SAMPLES_PER_RADIUS + 0.01), 2)
    places = np.interp(np.linspace(0, in_radii[-1], count + 1), in_radii, dense)
    places[0] = 0
    spaced = _rows_at(rows, places)
    throats = np.flatnonzero((radii <= np.r_[radii[0], radii[:-1]]) & (radii <= np.r_[radii[1:], radii[-1]]))
    np.minimum.at(spaced[:, 3], np.interp(throats, places, np.arange(count + 1)).round().astype(int), radii[throats])
    return spaced


def _without_tight_bends(rows: Floats) -> Floats:
    """Open and relax the line round each bend that is too tight, again and again, and leave the rest of it alone."""
    for attempt in range(_PASSES):
        distances = arc_lengths(rows)
        steps = np.diff(distances) * SAMPLES_PER_RADIUS / rows[1:, 3]
        if attempt and steps.min() < 0.4:
            rows = _respaced(rows)
            distances = arc_lengths(rows)
        points, radii = rows[:, :3], rows[:, 3]
        radii[:] = eroded(radii, distances, _STEEPEST_TAPER)
        # The inner wall of a bend advances slowly, so a taper there tilts it much more.
        taper = np.abs(np.gradient(radii)) / np.gradient(distances).clip(1e-9)
        limit = np.minimum(_TIGHTEST_BEND, 1 - 0.45 * taper.clip(max=_STEEPEST_TAPER))
        tight = bends_of(points, _tangents(points), radii) > limit
        if not tight.any():
            break
        if attempt < 2 or (attempt % 2 and attempt < _OPENING_PASSES):
            rows[:, :3] = _opened(points, radii, _OPENED_SHARE * limit)
            continue
        away = eroded(np.where(tight, 0.0, len(rows)), np.arange(float(len(rows))), 1.0)
        if attempt > 4:
            radii[away < 6] = eroded(radii[away < 6], distances[away < 6], 2 * GENTLE_TAPER)
        strength = 1.2 ** max(attempt - _OPENING_PASSES, 0)
        rows[:, :3] = _relaxed(points, _BEND_STIFFNESS * strength * np.maximum(1 - away / (7 * strength**0.25), 0) ** 3)
    return rows


def _relaxed(points: Floats, stiffness: Floats) -> Floats:
    """Return the shape of an elastic rod that is tied to the points and held at its ends."""
    inverse = 1 / norm(np.diff(points, axis=0)).clip(1e-9)
    before, after, inner = inverse[:-1], inverse[1:], stiffness[1:-1]
    middle = -before - after
    tie = np.r_[1e9 * inverse[0] ** 2, (middle / 2) ** 2, 1e9 * inverse[-1] ** 2]
    bands = np.zeros((3, len(points)))
    bands[0] = tie
    bands[0, :-2] += inner * before**2
    bands[0, 1:-1] += inner * middle**2
    bands[0, 2:] += inner * after**2
    bands[1, :-2] += inner * before * middle
    bands[1, 1:-1] += inner * middle * after
    bands[2, :-2] = inner * before * after
    relaxed = points[0] + solveh_banded(bands, tie[:, None] * (points - points[0]), lower=True, check_finite=False)
    relaxed[[0, -1]] = points[[0, -1]]
    return relaxed


def _opened(points: Floats, radii: Floats, limit: Floats) -> Floats:
    """Return the line with each sharp turn spread along it, at its own length, so that a hairpin opens into a loop.

    Directions that differ by more than the limit allows are turned toward each other, far pairs first. The line
    then follows those directions, and drifts back to where it was over a few radii.
    """
    chords = np.diff(points, axis=0)
    steps = norm(chords).clip(1e-9)
    directions = unit(chords)
    allowed = np.r_[0, np.cumsum((limit / radii)[1:-1] * (steps[1:] + steps[:-1]) / 2)]
    # A line that doubles back on itself exactly has no side to open toward.
    cusps = np.flatnonzero(dot(directions[:-2], directions[2:]) < -0.999)
    for cusp in cusps[np.diff(cusps, prepend=-9) > 8]:
        near = slice(max(cusp - 16, 0), cusp + 18)
        directions[near] = unit(directions[near] + 0.05 * normals(directions[cusp])[0])
    for gap in _OPENING_GAPS:
        cosines = dot(directions[:-gap], directions[gap:])
        excess = np.arccos(cosines.clip(-1, 1)) - (allowed[gap:] - allowed[:-gap])
        one = np.flatnonzero(excess > 0)
        if len(one):
            first, second, cosine = directions[one], directions[one + gap], cosines[one, None]
            turn = np.tan(excess[one, None] / 2.2)
            directions[one] += turn * unit(second - cosine * first)
            directions[one + gap] += turn * unit(first - cosine * second)
            directions = unit(directions)
    tension = (_DRIFT * (radii[1:] + radii[:-1]) / 2) ** 2 / steps
    bands = np.array([np.r_[1e12, (steps[1:] + steps[:-1]) / 2, 1e12], np.r_[-tension, 0]])
    bands[0] += np.r_[tension, 0] + np.r_[0, tension]
    pulls = tension[:, None] * (steps[:, None] * directions - chords)
    moves = solveh_banded(bands, -np.diff(pulls, axis=0, prepend=0, append=0), lower=True, check_finite=False)
    moves[[0, -1]] = 0
    return points + moves


def _tangents(points: Floats) -> Floats:
    directions = unit(np.diff(points, axis=0))
    return unit(np.vstack([directions[0], directions[:-1] + directions[1:], directions[-1]]))
