"""From seeds to a vessel graph."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats
from dvasmesh.deformation.devices import with_cpu_fallback
from dvasmesh.errors import InputError
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_paths, with_names
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume
from dvasmesh.models import SHIPPED
from dvasmesh.tracing import ends
from dvasmesh.tracing.assembly import Trace, assemble
from dvasmesh.tracing.fronts import Rules
from dvasmesh.tracing.growth import NEW, Growth
from dvasmesh.tracing.linking import Route, bridge_to_others
from dvasmesh.tracing.network import Network
from dvasmesh.tracing.options import METHODS, TraceOptions
from dvasmesh.tracing.scout import SEED_SCALES, Scan, Scout
from dvasmesh.tracing.seeds import Point, Points, checked_seeds
from dvasmesh.tracing.sightings import Sighting
from dvasmesh.tracing.views import SCALE_MARGIN, STEP
from dvasmesh.tracing.walk import Walk
from dvasmesh.wording import place

Watch = Callable[[Floats], bool | None]
Outcome = TypeVar("Outcome")
MOST_STEPS = 30_000


class Tracer:
    """Holds a network and a scan ready, for any number of traces.

    Args:
        within: the (2, 3) LPS corners of a box that holds all that will be traced. It saves time and memory.
    """

    def __init__(
        self,
        scan: Volume,
        *,
        model: str | os.PathLike[str] | None = None,
        device: str | None = None,
        within: Floats | None = None,
    ) -> None:
        self._within = within
        self.volume, self.device, self._notices = scan, device, list[str]()
        self.network = Network.load(SHIPPED / "tracer" if model is None else Path(model))
        self._scans: dict[torch.device, Scan] = {}
        if within is None:  # so that the first click does not pay for the scan's coarser copies
            self._on_device(None, lambda scout: scout.look(scan.bounds, np.eye(3)[:2], SEED_SCALES[[0, -1]]))

    def trace(
        self,
        seeds: Points,
        *,
        onto: VesselGraph | None = None,
        target: Point | None = None,
        options: TraceOptions | None = None,
        watch: Watch | None = None,
    ) -> Trace:
        """Follow the vessels through some points, given in LPS millimetres.

        Args:
            seeds: a point in each vessel, or just one point.
            onto: a graph to add to. It stays as it is, and the new parts join it where they meet it.
            target: keep just the route from the seeds to this point.
            options: the method and the limits.
            watch: hears each step's new edges, as (n, 2, 4) rows. By returning False it ends the walk early.

        Raises:
            InputError: a seed or the target is in no vessel, or no route joins them.
        """
        points = checked_seeds(seeds, target, self.volume)
        onto = onto if onto and len(onto.edges) else None

        def work(scout: Scout) -> Trace:
            walk = Walk(scout, Growth(onto), options or TraceOptions(), Rules(enters_larger=target is not None))
            return self._follow(walk, points, onto, target is not None, watch)

        return self._with_notices(self._on_device(options, work))

    def _follow(
        self, walk: Walk, points: Floats, onto: VesselGraph | None, has_target: bool, watch: Watch | None
    ) -> Trace:
        names = ["seed"] * (len(points) - has_target) + ["target"]
        sightings = self._vessels_at(walk, points, names)
        seeds = _distinct(sightings[: len(points) - has_target])
        for number in seeds if has_target else ():
            if np.linalg.norm(sightings[number].centre - sightings[-1].centre) < sightings[-1].radius:
                raise InputError(f"the target is less than the vessel's radius from the seed {place(points[number])}")
        vertices = [walk.start(sightings[number]) for number in seeds + [-1] * has_target]
        route = Route(walk, vertices[:-1], vertices[-1]) if has_target else None
        warnings = _run(walk, watch, route)
        was_stopped = bool(walk.fronts) and not (route and route.is_found())
        if not was_stopped:
            bridge_to_others(walk, vertices, onto.inlets.tolist() if onto else [])
        elif route:
            warnings.append("the trace was stopped before the route reached the target")
        wanted = route.edges() if route and not was_stopped else None
        trace = assemble(walk, onto, set(vertices), wanted, warnings)
        if trace is None:
            if onto is None:
                raise InputError(_why_nothing(points[0], sightings[0], walk.options))
            if vertices[0] in walk.growth.edges[walk.growth.edges[:, 2] != NEW, :2]:
                return Trace(onto, [], [f"found nothing at {place(points[0])} that is not traced already"])
            return Trace(onto, [], [_why_nothing(points[0], sightings[0], walk.options)])
        graph = trace.graph
        old_pieces = graph.pieces[KDTree(graph.points).query(onto.points)[1]] if onto else None
        for number, vertex in zip(seeds, vertices, strict=False):
            distances = np.linalg.norm(graph.points - walk.growth.rows[vertex, :3], axis=1)
            if distances.min() > STEP * (sightings[number].radius + SCALE_MARGIN):
                trace.warnings.append(_why_nothing(points[number], sightings[number], walk.options))
            elif old_pieces is not None and graph.pieces[distances.argmin()] not in old_pieces:
                trace.warnings.append(
                    f"the vessel at {place(points[number])} does not reach the others, so it is a piece apart"
                )
        return replace(trace, graph=with_names(graph))

    def grow(self, graph: VesselGraph, options: TraceOptions, rules: Rules, seeds: Sequence[Sighting] = ()) -> Trace:
        """Add the side branches of a graph and the vessels at ``seeds``, without names, and carry its outlets on."""

        def work(scout: Scout) -> Trace:
            walk = Walk(scout, Growth(graph), options, rules)
            self._survey(walk, graph)
            walk.extend(np.setdiff1d(graph.ends, graph.inlets).tolist())
            starts = {walk.start(seen) for seen in seeds}
            return assemble(walk, graph, starts, None, _run(walk, None, None)) or Trace(graph, [], [])

        return self._with_notices(self._on_device(options, work))

    def vessels_at(self, points: Floats, scales: Floats = SEED_SCALES) -> list[Sighting | None]:
        """Return the vessel that holds each point, if there is one of about one of the ``scales``."""
        return self._on_device(None, lambda scout: scout.settle(points, [scales] * len(points)))

    def _survey(self, walk: Walk, graph: VesselGraph) -> None:
        vertices, headings = [], []
        for path in branch_paths(graph):
            line = graph.points[path.vertices]
            steps = np.r_[
                0, np.cumsum(graph.edge_lengths[path.edges] / (graph.radii[path.vertices[1:]] + SCALE_MARGIN))
            ]
            chosen = np.unique((steps / 1.2).astype(int), return_index=True)[1]
            vertices += path.vertices[chosen].tolist()
            headings.append(polyline.tangents(polyline.smooth(line, 2.0))[chosen])
        seen = walk.scout.look(graph.points[vertices], np.concatenate(headings), graph.radii[vertices] + SCALE_MARGIN)
        walk.survey(vertices, seen)

    def _on_device(self, options: TraceOptions | None, work: Callable[[Scout], Outcome]) -> Outcome:
        def attempt(device: torch.device) -> Outcome:
            self.device = str(device)
            if device not in self._scans:
                self._scans = {device: Scan(self.volume, self.network.configuration.side, device, self._within)}
            return work(Scout(self._scans[device], self.network.to(device), (options and options.method) or METHODS[0]))

        return with_cpu_fallback(attempt, self.device, self._notices.append)

    def _with_notices(self, trace: Trace) -> Trace:
        notices, self._notices = self._notices, []
        return replace(trace, warnings=notices + trace.warnings)

    def _vessels_at(self, walk: Walk, points: Floats, names: list[str]) -> list[Sighting]:
        found = []
        for point, name, seen in zip(
            points, names, walk.scout.settle(points, [SEED_SCALES] * len(points)), strict=False
        ):
            if seen is None:
                raise InputError(f"the {name} {place(point)} is in no vessel; coordinates are LPS mm")
            found.append(seen)
        return found


def _distinct(seeds: list[Sighting]) -> list[int]:
    """Return the numbers of the seeds, less those within a step of an earlier one in the same lumen."""

    def repeats(one: Sighting, other: Sighting) -> bool:
        way, (thin, wide) = other.centre - one.centre, sorted((one.radius, other.radius))
        is_in_line = np.linalg.norm(np.cross(way, one.tangent)) < thin and thin > 0.5 * wide
        return bool(is_in_line and np.linalg.norm(way) < STEP * (wide + SCALE_MARGIN))

    kept: list[int] = []
    for number, seen in enumerate(seeds):
        if not any(repeats(seeds[earlier], seen) for earlier in kept):
            kept.append(number)
    return kept


def _why_nothing(seed: Floats, seen: Sighting, options: TraceOptions) -> str:
    text = f"no vessel could be followed from the seed {place(seed)}"
    if seen.radius < options.min_radius:
        return f"{text}: its radius is {seen.radius:.2f} mm, and the least radius is {options.min_radius:g} mm"
    if options.max_length and options.max_length < seen.radius:
        return f"{text} within the length limit of {options.max_length:g} mm"
    return text


def _run(walk: Walk, watch: Watch | None, route: Route | None) -> list[str]:
    """Step until no front is open, and return any warning."""
    growth, warnings = walk.growth, []
    first, shown = len(growth.rows), len(growth.edges)
    while walk.fronts and not (route and route.is_found()):
        walk.step(route.choose if route else None)
        fresh, shown = growth.edges[shown:], len(growth.edges)
        if len(growth.rows) - first > MOST_STEPS:
            warnings.append(f"the trace stopped at its limit of {MOST_STEPS:,} steps; raise the least radius")
        goes_on = watch(growth.rows[fresh[fresh[:, 2] == NEW, :2], :4]) if watch else None
        if warnings or not (goes_on is None or goes_on):
            walk.reasons |= {front.vertex: ends.STOPPED for front in walk.fronts if front.trail is None}
            break
    return warnings
