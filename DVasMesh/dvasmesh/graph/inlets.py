"""Which free ends let blood in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.errors import InputError
from dvasmesh.graph import polyline
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.wording import place

_REACH = 10.0  # mm beyond an end's radius within which a point still means that end


def with_inlets_near(graph: VesselGraph, points: Sequence[Sequence[float]]) -> VesselGraph:
    """Make the free end near each point an inlet. The pieces that get one lose the inlets that they had."""
    if not len(points):
        return graph
    chosen = np.array([_end_near(graph, np.asarray(point, float)) for point in points])
    kept = graph.inlets[~np.isin(graph.pieces[graph.inlets], graph.pieces[chosen])]
    return replace(graph, inlets=np.union1d(kept, chosen))


def with_default_inlets(graph: VesselGraph) -> VesselGraph:
    """Make the widest end the inlet of each piece that has none."""
    fed = set(graph.pieces[graph.inlets].tolist())
    widest: dict[int, tuple[tuple[float, ...], int]] = {}
    for segment in graph.segments():
        for vertices in (segment.vertices, segment.vertices[::-1]):
            end, piece = int(vertices[0]), int(graph.pieces[vertices[0]])
            if graph.degrees[end] == 1 and piece not in fed:
                candidate = _width_rank(graph, vertices), end
                widest[piece] = max(widest.get(piece, candidate), candidate)
    return replace(graph, inlets=np.union1d(graph.inlets, np.array([end for _, end in widest.values()], np.int64)))


def _width_rank(graph: VesselGraph, vertices: Indices) -> tuple[float, ...]:
    """Measure over a short stretch, as a tip is often rounded or noisy. Length, then place, settles a tie."""
    line = np.c_[graph.points[vertices], graph.radii[vertices]]
    length = polyline.arc_lengths(line)[-1]
    stretch = min(length / 2, 2 * line[:, 3].max())
    width = float(np.median(polyline.rows_at(line, np.linspace(0, stretch, 9))[:, 3]))
    return round(width, 4), round(length, 3), *-line[0, :3]


def _end_near(graph: VesselGraph, point: Floats) -> int:
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError(f"an inlet is three numbers, x y z in LPS mm, not {point.tolist()}")
    if not len(graph.ends):
        raise InputError("the vessels have no free end that could be an inlet")
    distances = np.linalg.norm(graph.points[graph.ends] - point, axis=1)
    end = int(graph.ends[distances.argmin()])
    if distances.min() > graph.radii[end] + _REACH:
        raise InputError(
            f"no vessel ends near the inlet {place(point)}; the nearest end is {distances.min():.0f} mm away, "
            f"at {place(graph.points[end])} in LPS mm"
        )
    return end
