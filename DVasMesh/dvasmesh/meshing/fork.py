"""The first shape of one fork, from three probes: short runs of frames along its arms.

A fork is three half-discs (sheets) on one spine; any two of them make the folded first section of an arm
(Ghaffari et al. 2017, Decroocq et al. 2023).
"""

from __future__ import annotations

from itertools import permutations

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import normals, unit
from dvasmesh.meshing.clusters import first_crossing
from dvasmesh.meshing.curve import Frames
from dvasmesh.meshing.section import Section
from dvasmesh.meshing.vectors import cross, disc_gaps, dot, norm, signed_angle
from dvasmesh.meshing.wall import Wall

ROUND_BELOW = 0.35
"""The girth under which a fork's sheets are plain half-discs, and shape the first layer alone."""

_RAYS, _RAY_STEPS = np.linspace(0, np.pi, 7), 14
_STEEPEST_LEAN = 0.65  # the cosine between a spine and its arms
_BEHIND_CROTCH = 1.2  # radii from where two branches part back to the spine


def folded_sections(probes: list[Frames], centre: Floats, directions: Floats, girth: float, section: Section) -> Floats:
    """Return (3, size, 3) the folded sections, their rims found by rays from the centre to the wall."""
    spine = spine_of(directions)
    flat = unit(directions - np.outer(directions @ spine, spine))
    halves = _wedges(flat, spine) / 2
    sheets = np.cos(halves)[:, None] * flat + np.sin(halves)[:, None] * cross(spine, flat)
    rays = np.cos(_RAYS)[:, None] * spine + np.sin(_RAYS)[:, None] * sheets[:, None]
    radii = np.array([probe.radii[-1] for probe in probes])
    widest = np.maximum(radii, [probe.radii[0] for probe in probes])
    steps = np.geomspace(0.5 * radii.min(), 2.2 * np.maximum(widest, np.roll(widest, -1)), _RAY_STEPS).T
    wall = Wall(np.array([np.column_stack([probe.centres, probe.radii]) for probe in probes]))
    samples = centre + rays[:, :, None] * steps[:, None, :, None]
    outside = wall.query(samples.reshape(-1, 3)).distance.reshape(samples.shape[:3])
    lengths = np.array([[first_crossing(ray, steps[sheet]) for ray in outside[sheet]] for sheet in range(3)])
    lengths[:, [0, -1]] = lengths[:, [0, -1]].min(axis=0)
    a, b = section.nodes.T
    angles = np.arctan2(np.abs(b), a)
    offsets = a[:, None] * spine + np.abs(b)[:, None] * sheets[:, None]
    if girth < ROUND_BELOW:
        lengths[:] = radii.min()
    lengths *= girth
    halves = centre + offsets * np.array([np.interp(angles, _RAYS, row) for row in lengths])[..., None]
    return np.where((b < 0)[:, None], halves, np.roll(halves, 1, axis=0))


def spine_of(directions: Floats) -> Floats:
    """Return the axis round which three arms lie counter-clockwise, as nearly square to them as may be."""
    spine = unit(cross(*(directions[1:] - directions[0])) + 1e-9 * normals(directions[0])[0])
    if np.abs(directions @ spine).max() < _STEEPEST_LEAN:
        return spine
    spine = np.linalg.svd(directions)[2][2]  # the arms form a narrow cone, and the first choice runs down its middle
    flat = directions - np.outer(directions @ spine, spine)
    return spine if _wedges(flat, spine).sum() < 3 * np.pi else -spine


def _wedges(flat: Floats, spine: Floats) -> Floats:
    """Return the angle about the spine from each arm to the next."""
    return signed_angle(flat, np.roll(flat, -1, axis=0), spine) % (2 * np.pi)


def centre_and_partings(probes: list[Frames], origin: Floats) -> tuple[Floats, Floats]:
    """Return a point just behind the crotch of the pair that parts last, and how far along each arm it parts."""
    steps = np.arange(float(len(probes[0].radii)))
    candidates, scores, partings = [], [], np.zeros(3)
    for own, other in permutations(range(3), 2):
        discs, balls = probes[own], probes[other]
        gaps = disc_gaps(discs.centres[:, None], discs.tangents[:, None], discs.radii[:, None], *balls[:2]).min(axis=1)
        # Arms that never part have no crotch to move to.
        parting = round(first_crossing(gaps, steps)) if gaps.max() > 0 else len(steps) // 4
        centre, radius, tangent, _ = (column[parting] for column in discs)
        toward = balls.centres[-1] - centre
        crotch = centre + radius * unit(toward - dot(toward, tangent) * tangent) - origin
        candidates.append(origin + crotch * max(1 - _BEHIND_CROTCH * radius / max(norm(crotch), 1e-9), 0))
        scores.append(norm(centre - discs.centres[0]) / radius)
        partings[own] = max(partings[own], scores[-1] * radius)
    weights = np.exp(2 * (np.array(scores) - max(scores)))
    return np.average(candidates, axis=0, weights=weights), partings
