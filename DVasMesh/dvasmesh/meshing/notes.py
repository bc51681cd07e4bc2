"""The places where a mesh departs from its graph or is invalid."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.meshing.faces import as_point
from dvasmesh.meshing.hex_mesh import Place
from dvasmesh.meshing.placement import Placement
from dvasmesh.meshing.plan import Lead, Note
from dvasmesh.meshing.vectors import cross, norm
from dvasmesh.wording import place

# What is worth a warning, in radii.
_WALL_ERROR = 0.05  # the mean over a junction
_SHIFT = 1.0
_RADIUS_CHANGE = 0.1

_MOST_INVALID_PLACES = 50
_PLACE_SIZE = 3.0  # mm


def departures(placement: Placement) -> Iterator[Note]:
    """Yield where the wall or the centerline is far from the input's, or a junction crosses itself."""
    network = placement.network
    for block in placement.blocks:
        if block.wall_error > _WALL_ERROR:
            text = f"the wall of a crowded junction is off by {block.wall_error:.0%} of the radius on average"
            yield Note("changed", text, network.branch_near(block.worst_place), block.worst_place)
        listed = [note.position for note in placement.overlaps]
        for point in block.crossings:
            if not listed or norm(np.array(listed) - point).min() > _PLACE_SIZE:
                listed.append(point)
                yield Note("overlap", "branches overlap beside their junction", network.branch_near(point), point)
    for segment, curve in enumerate(network.curves):
        lead, given = Lead(segment, False), curve.given[:, 3]
        shifts = norm(cross(curve.points - curve.given[:, :3], curve.tangents))
        texts = {
            peak: f"a bend tighter than the vessel was opened, which moved the centerline by {shifts[peak]:.2g} mm"
            for peak in _peaks(shifts / curve.radii - _SHIFT)
        }
        changed = _peaks(1 - _RADIUS_CHANGE - curve.radii / curve.gentle_radii)
        for end, side in ((0, lead), (-1, lead.opposite)):
            if network.is_free(side) and curve.radii[end] > (1 + _RADIUS_CHANGE) * given[end]:
                changed.append(end)
        texts |= {
            peak: f"the radius was changed from {given[peak]:.3g} to {curve.radii[peak]:.3g} mm" for peak in changed
        }
        for peak, text in texts.items():
            yield Note("changed", text, network.branch(lead, curve.marks[peak]), curve.points[peak])


def _peaks(values: Floats) -> list[int]:
    """Return the highest sample of each stretch of positive values."""
    positive = np.flatnonzero(values > 0)
    stretches = np.split(positive, 1 + np.flatnonzero(np.diff(positive) > 16)) if len(positive) else []
    return [int(stretch[values[stretch].argmax()]) for stretch in stretches]


def invalid_notes(placement: Placement, points: Floats, cells: Indices, quality: Floats) -> list[Note]:
    """Return one note for each group of failed cells, the worst first."""
    failed = np.flatnonzero(quality <= 0)
    pose = placement.plan.pose
    spots = (np.nan_to_num(points[cells[failed[np.argsort(quality[failed])], 0]]) - pose.origin) @ pose.axes.T
    notes: list[Note] = []
    while len(spots) and len(notes) < _MOST_INVALID_PLACES:
        near = norm(spots - spots[0]) <= _PLACE_SIZE
        text = f"{near.sum()} inverted cell{'s' * int(near.sum() > 1)} could not be avoided"
        notes.append(Note("invalid", text, placement.network.branch_near(spots[0]), spots[0]))
        spots = spots[~near]
    return notes


def as_place(placement: Placement, note: Note) -> Place:
    position = as_point(placement.plan.pose.restore(note.position))
    where = f"{note.branch} at" if note.branch else "At"
    return Place(note.kind, f"{where} {place(position)}: {note.text}", note.branch, position)
