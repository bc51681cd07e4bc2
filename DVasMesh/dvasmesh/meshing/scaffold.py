"""A block's first shape, from which the optimiser starts.

A fork is three half-discs (sheets) on one spine; any two of them make the folded first section of an arm
(Ghaffari et al. 2017, Decroocq et al. 2023).
"""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import normals, unit
from dvasmesh.meshing.clusters import first_crossing
from dvasmesh.meshing.curve import Curve, Frames
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.plan import BlockPlan, Joint, Strand
from dvasmesh.meshing.section import Section
from dvasmesh.meshing.tube import quarter_turns, twist
from dvasmesh.meshing.vectors import cross, disc_gaps, dot, norm, signed_angle
from dvasmesh.meshing.wall import Wall

_PROBE_SAMPLES = 24
_RAYS, _RAY_STEPS = np.linspace(0, np.pi, 7), 14
_ROUND_BELOW = 0.35  # the girth under which a fold shapes the first layer alone
# In radii:
_BEHIND_CROTCH = 1.2  # from where two branches part back to the spine
_FORK_GAP = 0.6  # the least distance between two spines
_DETOUR = 2.5  # of a thin arm
_FIRST_LAYER, _THICKEST_LAYER = 0.45, 0.8
_LAYER_GROWTH = 0.35


class _Heading(NamedTuple):
    """Where the vessels beyond an arm start, which way they run on average, and how wide they are."""

    start: Floats
    direction: Floats
    radius: float


class Scaffold:
    """The forks of one block, placed on a network."""

    def __init__(self, network: Network, plan: BlockPlan) -> None:
        self._network, self._girths = network, plan.girths
        self._strands: dict[Joint, Strand] = {}  # each as seen from that joint
        for strand in plan.strands:
            self._strands[strand.start] = strand
            if strand.end is not None:
                self._strands[strand.end] = Strand(strand.end, strand.start, strand.lead and strand.lead.opposite)
        self._curves = {joint: self._curve(strand) for joint, strand in self._strands.items()}
        forks = range(plan.fork_count)
        self._probes = [[self._probe(Joint(fork, arm)) for arm in range(3)] for fork in forks]
        origins = np.array([np.mean([probe.centres[0] for probe in probes], axis=0) for probes in self._probes])
        centres, partings = zip(*map(_centre_and_partings, self._probes, origins), strict=True)
        self._centres = origins + np.array(plan.advances)[:, None] * (np.array(centres) - origins)
        self._keep_in_order(plan, origins)
        self._spans = {joint: self._span(strand) for joint, strand in self._strands.items()}
        self._directions = np.array(
            [[self._direction(Joint(fork, arm), partings[fork][arm]) for arm in range(3)] for fork in forks]
        )
        spines = cross(*np.moveaxis(self._directions[:, 1:] - self._directions[:, :1], 1, 0))
        self._spines = unit(spines + 1e-6 * normals(self._directions[:, 0])[0])

    def _heading(self, joint: Joint) -> _Heading:
        strand = self._strands[joint]
        if strand.lead is not None:
            curve = self._network.curve(strand.lead)
            far = curve.at(np.array([curve.length if strand.end else curve.distances_at(strand.port)]))
            return _Heading(curve.points[0], unit(far.centres[0] - curve.points[0]), far.radii[0])
        assert strand.end is not None
        return self._mean_heading(strand.end)

    def _mean_heading(self, joint: Joint) -> _Heading:
        """Return the mean heading of the fork's other two arms."""
        one, other = (self._heading(Joint(joint.fork, (joint.arm + step) % 3)) for step in (1, 2))
        share = one.radius / (one.radius + other.radius)
        direction = share * one.direction + (1 - share) * other.direction
        return _Heading((one.start + other.start) / 2, direction, max(one.radius, other.radius))

    def _curve(self, strand: Strand) -> Curve:
        """Return the strand's own curve, or a straight one if it follows no segment."""
        if strand.lead is not None:
            return self._network.curve(strand.lead)
        assert strand.end is not None
        behind, ahead = self._mean_heading(strand.start), self._mean_heading(strand.end)
        radius = min(behind.radius, ahead.radius)
        direction = ahead.direction - behind.direction + (ahead.start - behind.start) / radius
        direction = unit(direction + 1e-6 * np.sign(strand.end.fork - strand.start.fork))
        length = max(dot(ahead.start - behind.start, direction), 0.01 * radius)
        start = (behind.start + ahead.start - length * direction) / 2
        rows = np.array([[*start, radius], [*(start + length * direction), radius]])
        return Curve(rows[:, :3], rows[:, 3], np.array([direction, direction]), np.arange(2.0), rows)

    def _probe(self, joint: Joint) -> Frames:
        strand, curve = self._strands[joint], self._curves[joint]
        reach = curve.length + 2 * curve.radii[-1] if strand.end else curve.distances_at(strand.port)
        return curve.at(np.linspace(0, reach, _PROBE_SAMPLES))

    def _depth(self, joint: Joint) -> float:
        """Return how far along the arm its fork's centre lies."""
        probe, centre = self._probes[joint.fork][joint.arm], self._centres[joint.fork]
        nearest = norm(probe.centres - centre).argmin()
        walked = norm(np.diff(probe.centres[: nearest + 1], axis=0)).sum()
        return float(walked + dot(centre - probe.centres[nearest], probe.tangents[nearest]))

    def _keep_in_order(self, plan: BlockPlan, origins: Floats) -> None:
        """Move forks back that have passed, or nearly reached, the fork at the other end of a strand."""
        for strand in plan.strands * 2:
            if strand.end is None:
                continue
            curve, joints = self._curves[strand.start], (strand.start, strand.end)
            room = curve.length - _FORK_GAP * curve.radii.min()
            depths = np.array([self._depth(joint) for joint in joints])
            excess = depths.sum() - room
            if excess <= 0:
                continue
            undone = min(excess / max(depths.clip(0).sum(), 1e-9), 1)
            for joint, depth in zip(joints, depths, strict=True):
                if depth > 0:
                    self._centres[joint.fork] += undone * (origins[joint.fork] - self._centres[joint.fork])
            push = max(excess - depths.clip(0).sum(), 0) / 2
            for joint in joints:
                self._centres[joint.fork] -= push * self._curves[joint].tangents[0]

    def _span(self, strand: Strand) -> tuple[float, float]:
        """Return the distances along its curve at which a strand starts and ends."""
        curve, first = self._curves[strand.start], self._depth(strand.start)
        last = curve.length - self._depth(strand.end) if strand.end else float(curve.distances_at(strand.port))
        return min(first, last - _FORK_GAP * curve.radius_at(last) / 2), last

    def _direction(self, joint: Joint, parting: float) -> Floats:
        """Return the way from a fork's centre to where an arm's sections will lie just past its parting."""
        curve, end, (first, last) = self._curves[joint], self._strands[joint].end, self._spans[joint]
        past = first + self._girths[joint.fork] * (max(parting - first, 0) + curve.radius_at(parting))
        share = min((past - first) / (last - first), 1)
        start, there, finish = curve.at(first + np.array([0, share, 1]) * (last - first)).centres
        there += (1 - share) * (self._centres[joint.fork] - start)
        if end is not None:
            there += share * (self._centres[end.fork] - finish)
        return unit(there - self._centres[joint.fork])

    def _frames(self, strand: Strand, stations: Floats) -> tuple[Frames, float]:
        """Return the strand's frames, lined up with its first spine, and the angle left to its last spine."""
        first, last = self._spans[strand.start]
        frames = self._curves[strand.start].at(first + stations * (last - first))
        frames = frames.turned(signed_angle(frames.across[0], self._spines[strand.start.fork], frames.tangents[0]))
        if strand.end is None:
            return frames, 0.0
        return frames, float(signed_angle(frames.across[-1], self._spines[strand.end.fork], frames.tangents[-1]))

    def with_layers(self, strand: Strand, options: MeshOptions) -> Strand:
        """Return the strand with its quarter turns and its layers chosen."""
        curve, (first, last) = self._curves[strand.start], self._spans[strand.start]
        distances = np.linspace(first, last, 33)
        radii = np.interp(distances, curve.distances, curve.radii)
        sizes = _THICKEST_LAYER * radii
        for joint, away in ((strand.start, distances - first), (strand.end, last - distances)):
            if joint is not None:
                smallest = min(probe.radii[-1] for probe in self._probes[joint.fork])
                sizes = np.minimum(sizes, _FIRST_LAYER * np.minimum(radii, 1.5 * smallest) + _LAYER_GROWTH * away)
        layers = np.r_[0, np.cumsum(np.diff(distances) * 2 / (sizes[1:] + sizes[:-1]))]
        stations = np.interp(np.linspace(0, layers[-1], max(round(layers[-1]), 2) + 1), layers, np.linspace(0, 1, 33))
        bounds = first + stations * (last - first)
        needed = np.maximum(
            np.diff(np.interp(bounds, curve.distances, curve.section_counts(options.spacing))),
            np.diff(bounds) / (options.spacing * np.interp(bounds[1:], distances, radii)),
        )
        if options.around >= 32:  # the wall turns fastest beside a sheet
            needed[[0, -1] if strand.end else 0] *= 1.7
        # A block's sections lie askew, so it takes more of them than a tube does to hit a throat.
        throats = curve.throats[curve.radii[curve.throats] < 0.7 * radii.max()]
        needed[(np.abs(bounds[1:, None] - curve.distances[throats]) < 2 * np.diff(bounds)[:, None]).any(axis=1)] *= 3
        splits = np.maximum(needed.round().astype(int), 1)
        turns = quarter_turns(self._frames(strand, np.array([0.0, 1.0]))[1])
        return replace(strand, turns=turns, stations=tuple(stations.tolist()), splits=tuple(splits.tolist()))

    def stacks(self, plan: BlockPlan, section: Section) -> list[Floats]:
        """Return each strand's coarse sections: a plain sweep, bent to meet the folded sections at its forks."""
        folded = [self._folded(fork, section) for fork in range(plan.fork_count)]
        return [self._stack(strand, section, folded) for strand in plan.strands]

    def _stack(self, strand: Strand, section: Section, folded: list[Floats]) -> Floats:
        stations = np.array(strand.stations)
        frames, angle = self._frames(strand, stations)
        first = self._girths[strand.start.fork]
        last = self._girths[strand.end.fork] if strand.end else 1.0
        girths = np.minimum(first + (1 - first) * stations**2, last + (1 - last) * (1 - stations) ** 2)
        frames = frames._replace(radii=girths * frames.radii)
        stack = frames.turned(stations * twist(angle, strand.turns)).sections(section.nodes)
        axes = np.stack([frames.across, cross(frames.tangents, frames.across), frames.tangents], axis=1)
        misfits = np.zeros_like(stack)
        ends = [(strand.start, 0, 1 - stations, slice(None)), (strand.end, -1, stations, section.facing(strand.turns))]
        for joint, index, share, order in ends:
            if joint is not None:
                fold, girth = folded[joint.fork][joint.arm], self._girths[joint.fork]
                centre, (one, other) = fold[section.core_size // 2], fold[section.wall[[section.side, -section.side]]]
                offset = centre - frames.centres[index]
                # A thin arm is round from its first layer on. It leaves through the middle of its wedge, which parts
                # it from an arm that runs beside it.
                middle = unit(cross(unit(other - centre) - unit(one - centre), self._spines[joint.fork]))
                detours = np.outer(share < 1, middle) * _DETOUR * (1 - girth) * frames.radii[index]
                lasting = np.where(share < 1, min((girth / _ROUND_BELOW) ** 2, 1), 1)
                misfit = np.multiply.outer(lasting, fold[order] - stack[index] - offset) + offset + detours[:, None]
                misfits += share[:, None, None] * misfit @ axes[index].T
        return stack + misfits @ axes  # each misfit fades along the strand, and turns with it

    def port(self, strand: Strand) -> Frames:
        frames = self._frames(strand, np.array([0.0, 1.0]))[0]
        return Frames(*(column[1:] for column in frames))

    def _folded(self, fork: int, section: Section) -> Floats:
        """Return (3, size, 3) the folded sections, their rims found by rays from the centre to the wall."""
        centre, spine, probes = self._centres[fork], self._spines[fork], self._probes[fork]
        flat = unit(self._directions[fork] - np.outer(self._directions[fork] @ spine, spine))
        halves = signed_angle(flat, np.roll(flat, -1, axis=0), spine) % (2 * np.pi) / 2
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
        lengths *= self._girths[fork]
        halves = centre + offsets * np.array([np.interp(angles, _RAYS, row) for row in lengths])[..., None]
        return np.where((b < 0)[:, None], halves, np.roll(halves, 1, axis=0))


def _centre_and_partings(probes: list[Frames], origin: Floats) -> tuple[Floats, Floats]:
    """Return a point just behind the crotch of the pair that parts last, and how far along each arm it parts."""
    steps = np.arange(_PROBE_SAMPLES)
    candidates, scores, partings = [], [], np.zeros(3)
    for own, other in permutations(range(3), 2):
        discs, balls = probes[own], probes[other]
        gaps = disc_gaps(discs.centres[:, None], discs.tangents[:, None], discs.radii[:, None], *balls[:2]).min(axis=1)
        # Arms that never part have no crotch to move to.
        parting = round(first_crossing(gaps, steps)) if gaps.max() > 0 else _PROBE_SAMPLES // 4
        centre, radius, tangent, _ = (column[parting] for column in discs)
        toward = balls.centres[-1] - centre
        crotch = centre + radius * unit(toward - dot(toward, tangent) * tangent) - origin
        candidates.append(origin + crotch * max(1 - _BEHIND_CROTCH * radius / max(norm(crotch), 1e-9), 0))
        scores.append(norm(centre - discs.centres[0]) / radius)
        partings[own] = max(partings[own], scores[-1] * radius)
    weights = np.exp(2 * (np.array(scores) - max(scores)))
    return np.average(candidates, axis=0, weights=weights), partings
