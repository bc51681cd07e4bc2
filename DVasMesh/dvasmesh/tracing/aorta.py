"""Joins coronary trees to the aortic root."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from dvasmesh.graph import polyline
from dvasmesh.graph.ostia import DEEPEST_SINUS
from dvasmesh.graph.polyline import unit
from dvasmesh.graph.repair import merge_repeated_points
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.tracing.assembly import Trace
from dvasmesh.tracing.ends import FADED, SCAN_EDGE, End
from dvasmesh.tracing.finishing import mark_gaps
from dvasmesh.tracing.options import TraceOptions
from dvasmesh.tracing.scout import SEED_SCALES
from dvasmesh.tracing.sightings import Sighting
from dvasmesh.tracing.tracer import Tracer
from dvasmesh.wording import place

_UP = np.array([0.0, 0.0, 1.0])
_AORTA_RADII, _AORTA_LENGTH = (8.0, 28.0), 60.0  # millimetres


def with_aorta(tracer: Tracer, trees: Trace) -> Trace:
    """Join the coronary trees to the aortic root and the ascending aorta, whose lower end becomes the one inlet."""
    graph = trees.graph
    ostia = np.c_[graph.points, graph.radii, graph.confidence][graph.inlets]
    axis, top, gaps = _aortic_axis(tracer, graph, ostia[:, :3])
    links, warnings = [], trees.warnings + gaps
    for ostium, vertex in zip(ostia, graph.inlets, strict=True):
        junction = axis[np.linalg.norm(axis[:, :3] - ostium[:3], axis=1).argmin()]
        link = polyline.respace(np.array([[*junction[:3], *ostium[3:]], ostium]), 1.0)
        name = graph.branch_names[graph.edge_branches[(graph.edges == vertex).any(axis=1).argmax()]]
        if (gap := polyline.arc_lengths(link)[-1] - junction[3]) > DEEPEST_SINUS:
            link[1:-1, 4] = 0
            warnings.append(
                f"{name} starts {gap:.0f} mm from the aorta, at {place(ostium[:3])}; a straight line joins them"
            )
        links.append((name, link))
    aorta = VesselGraph.from_branches([("Aorta", axis), *links])
    joined = merge_repeated_points(VesselGraph.combined([aorta, replace(graph, inlets=graph.inlets[:0])]))[0]
    return Trace(joined, [*trees.ends, top], warnings)


def _aortic_axis(tracer: Tracer, graph: VesselGraph, ostia: Floats) -> tuple[Floats, End, list[str]]:
    """Return (x, y, z, radius, confidence) rows from the valve upward, their upper end, and a warning for each gap."""
    middle = ostia.mean(axis=0)
    if len(ostia) == 1:
        nearby = graph.points[np.linalg.norm(graph.points - middle, axis=1) < 6]
        middle = middle + 13 * unit(middle - nearby.mean(axis=0))
    up = unit(_UP + unit(middle - graph.points.mean(axis=0)))
    sightings = tracer.vessels_at(middle + np.outer((14, 22, 6), up), SEED_SCALES[-2:])
    root = next((seen for seen in sightings if seen and _AORTA_RADII[0] < seen.radius < _AORTA_RADII[1]), None)
    if root is None:
        raise InputError("found no aorta at the coronary ostia; is the ascending aorta in the scan?")
    up = root.tangent * np.sign(root.tangent @ up)
    line, reason = _upward(tracer, root, up)
    # The tracer is at its weakest among the sinuses, so the root goes straight down, with the width above it.
    depth = max(((line[0, :3] - ostia) @ up).max(), 0) + 0.9 * line[0, 3]
    valve = np.r_[line[0, :3] - depth * up, line[0, 3:]]
    gaps = mark_gaps([line], tracer.volume, [])  # the trace's own warnings are also about what is left out
    axis = polyline.smooth(polyline.respace(np.r_[valve[None], line], 1.5), 3.0)
    return axis, End(tuple(axis[-1, :3].tolist()), reason), gaps


def _upward(tracer: Tracer, root: Sighting, up: Floats) -> tuple[Floats, str]:
    """Return the rows of the aorta from a sighting of it upward, and why they end."""
    try:
        trace = tracer.trace(root.centre, options=TraceOptions(max_length=_AORTA_LENGTH, min_radius=_AORTA_RADII[0]))
    except InputError:  # a cardiac scan may end too soon above the root for the tracer to take a step
        line = root.row + np.outer(np.arange(0, root.radius), np.r_[up, 0, 0])
        inside = np.logical_and.accumulate(tracer.volume.holds(line[:, :3]))
        return line[: max(inside.sum(), 2)], FADED if inside.all() else SCAN_EDGE
    traced = trace.graph
    routes = Routes.from_roots(traced.adjacency, int(np.linalg.norm(traced.points - root.centre, axis=1).argmin()))
    line = np.c_[traced.points, traced.radii, traced.confidence][routes.to(int((traced.points @ up).argmax()))]
    return line, min(trace.ends, key=lambda end: np.linalg.norm(end.position - line[-1, :3])).reason
