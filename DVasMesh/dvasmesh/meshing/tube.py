"""Sweeping the section along a segment, between ports and caps."""

from __future__ import annotations

from bisect import bisect

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import arc_lengths
from dvasmesh.meshing.curve import Curve, Frames, eroded
from dvasmesh.meshing.plan import TubePlan
from dvasmesh.meshing.vectors import norm, signed_angle

_THINNEST_LAYER = 0.3  # in usual layers
_STEEPEST_BOW = 0.6  # the tangent of a spoke's tilt at the wall
_BOW_SLOPE = 0.4
_EXTENSION_GROWTH = 1.2
_LONGEST_EXTENSION_LAYER = 2.0  # in usual spacings


def stations(curve: Curve, first: float, last: float, spacing: float, fewest_layers: int) -> Floats:
    """Return the distances of a tube's sections. Every throat gets one."""
    ends = np.array([min(first, 0) - 1, max(last, curve.length) + 1])
    distances = np.r_[ends[0], curve.distances, ends[1]]
    counts = curve.section_counts(spacing)
    straight = (ends - [0, curve.length]) / (spacing * curve.radii[[0, -1]])
    counts = np.r_[straight[0], counts, counts[-1] + straight[1]]
    low, high = np.interp([first, last], distances, counts)
    knots = [low, high]
    for count in counts[1 + curve.throats[np.argsort(curve.radii[curve.throats], kind="stable")]].tolist():
        after = bisect(knots, count)
        if 0 < after < len(knots) and knots[after - 1] + _THINNEST_LAYER < count < knots[after] - _THINNEST_LAYER:
            knots.insert(after, count)
    layers = np.maximum(np.round(np.diff(knots) * max(1, fewest_layers / (high - low)) + 0.01), 1)
    numbers = np.r_[0, np.cumsum(layers)]
    return np.interp(np.interp(np.arange(numbers[-1] + 1), numbers, knots), counts, distances)


def extension_stations(length: float, first_layer: float, usual_layer: float) -> Floats:
    """Return the distances past an end of the sections of a flow extension, which grow apart slowly."""
    layers, total = [], 0.0
    while total < length:
        first_layer = min(first_layer * _EXTENSION_GROWTH, _LONGEST_EXTENSION_LAYER * usual_layer)
        total += first_layer
        layers.append(total)
    return np.array(layers) * (length / total if layers else 0)


def sweep(curve: Curve, plan: TubePlan, start: Frames | None, end: Frames | None) -> tuple[Frames, float]:
    """Return the tube's frames, twisted to meet its ports, and the angle that the far port made before the twist.

    The twist goes where it shears the cells least: into narrow, straight stretches.
    """
    distances = curve.distances_at(plan.marks)
    frames = curve.at(distances)
    if start is None and end is not None:
        return frames.turned(signed_angle(frames.across[-1], end.across[0], frames.tangents[-1])), 0.0
    wanted = plan.across if start is None else start.across[0]
    frames = frames.turned(signed_angle(frames.across[0], wanted, frames.tangents[0]))
    if end is None and not plan.closed:
        return frames, 0.0
    angle = float(signed_angle(frames.across[-1], (end or frames).across[0], frames.tangents[-1]))
    ease = (1 - np.interp(distances, curve.distances, curve.bends).clip(max=0.95)) / frames.radii
    share = np.r_[0, np.cumsum(np.minimum(ease[1:], ease[:-1]) * np.diff(distances))]
    return frames.turned(share / share[-1] * twist(angle, plan.turns)), angle


def bows(frames: Frames) -> Floats:
    """Return how far to bow each section so that it meets a tapering wall squarely. The end sections stay flat."""
    distances = arc_lengths(frames.centres)
    steps = np.gradient(distances).clip(1e-9)
    straightness = np.maximum(1 - frames.radii * norm(np.gradient(frames.tangents, axis=0)) / steps, 0)
    ideal = frames.radii / 2 * np.clip(np.gradient(frames.radii) / steps, -_STEEPEST_BOW, _STEEPEST_BOW) * straightness
    # Bows that changed faster than this would squeeze the cells between them flat.
    eased = (eroded(ideal, distances, _BOW_SLOPE) - eroded(-ideal, distances, _BOW_SLOPE)) / 2
    room = _BOW_SLOPE * np.minimum(distances, distances[-1] - distances)
    return np.clip(eased, -room, room)


def quarter_turns(angle: float) -> int:
    """Return the turns that leave the least twist between a frame and one that lies ``angle`` further round."""
    return round(-angle / (np.pi / 2) + 1e-3) % 4


def twist(angle: float, turns: int) -> float:
    """Return the twist that is left after the planned quarter turns."""
    return (angle + turns * np.pi / 2 + np.pi) % (2 * np.pi) - np.pi
