"""A block's first shape, from which the optimiser starts."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.curve import Curve, Frames
from dvasmesh.meshing.fork import ROUND_BELOW, centre_and_partings, folded_sections, spine_of
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.plan import BlockPlan, Joint, Strand
from dvasmesh.meshing.section import Section
from dvasmesh.meshing.tube import quarter_turns, twist
from dvasmesh.meshing.vectors import cross, dot, norm, signed_angle

_PROBE_SAMPLES = 24
_THIN_TAPER = 0.15
# In radii:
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
        centres, partings = zip(*map(centre_and_partings, self._probes, origins), strict=True)
        self._centres = origins + np.array(plan.advances)[:, None] * (np.array(centres) - origins)
        self._keep_in_order(plan, origins)
        self._spans = {joint: self._span(strand) for joint, strand in self._strands.items()}
        self._straighten_short_links(plan)
        self._directions = np.array(
            [[self._direction(Joint(fork, arm), partings[fork][arm]) for arm in range(3)] for fork in forks]
        )
        self._spines = [spine_of(directions) for directions in self._directions]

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
        way = ahead.direction - behind.direction + (ahead.start - behind.start) / radius
        direction = unit(way + 1e-6 * np.sign(strand.end.fork - strand.start.fork))
        length = max(float(dot(ahead.start - behind.start, direction)), 0.01 * radius)
        start = (behind.start + ahead.start - length * direction) / 2
        return Curve.straight(start, start + length * direction, radius)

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
        for strand in plan.strands * 4:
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

    def _straighten_short_links(self, plan: BlockPlan) -> None:
        """Run short strands between thin forks from centre to centre, wherever those have been pushed."""
        for strand in plan.strands:
            if strand.end is None or min(self._girths[strand.start.fork], self._girths[strand.end.fork]) == 1:
                continue
            first, last = self._spans[strand.start]
            radius = self._curves[strand.start].radius_at((first + last) / 2)
            if strand.lead is None or last - first < 1.5 * radius:
                line = Curve.straight(self._centres[strand.start.fork], self._centres[strand.end.fork], radius)
                self._curves[strand.start], self._curves[strand.end] = line, line.reversed
                self._spans[strand.start] = self._spans[strand.end] = (0.0, max(line.length, 1e-6))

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
                smallest = self._smallest(joint.fork)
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
        folded = [
            folded_sections(*fork, section)
            for fork in zip(self._probes, self._centres, self._directions, self._girths, strict=True)
        ]
        return [self._stack(strand, section, folded) for strand in plan.strands]

    def _stack(self, strand: Strand, section: Section, folded: list[Floats]) -> Floats:
        stations = np.array(strand.stations)
        frames, angle = self._frames(strand, stations)
        first = self._arm_girth(strand.start.fork, frames.radii[0])
        girths = first + (1 - first) * stations**2
        if strand.end is not None:
            last = self._arm_girth(strand.end.fork, frames.radii[-1])
            room = _THIN_TAPER * np.ptp(self._spans[strand.start]) / frames.radii
            girths = np.minimum(first + room * stations, last + room * (1 - stations)).clip(max=1)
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
                lasting = np.where(share < 1, min((girth / ROUND_BELOW) ** 2, 1), 1)
                misfit = np.multiply.outer(lasting, fold[order] - stack[index] - offset) + offset + detours[:, None]
                misfits += share[:, None, None] * misfit @ axes[index].T
        return stack + misfits @ axes  # each misfit fades along the strand, and turns with it

    def _smallest(self, fork: int) -> float:
        return float(min(probe.radii[-1] for probe in self._probes[fork]))

    def _arm_girth(self, fork: int, radius: float) -> float:
        """Return the share of its radius that an arm starts with. At a very thin fork all three are equally wide."""
        girth = self._girths[fork]
        return girth * min(self._smallest(fork) / radius, 1) if girth < ROUND_BELOW else girth

    def port(self, strand: Strand) -> Frames:
        frames = self._frames(strand, np.array([0.0, 1.0]))[0]
        return Frames(*(column[1:] for column in frames))
