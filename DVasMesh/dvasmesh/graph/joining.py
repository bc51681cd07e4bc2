"""One graph from separate lines, which may overlap (a line per outlet) or merely meet (a line per branch)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import find_objects, label
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph import polyline
from dvasmesh.graph.repair import check_graph, merge_repeated_points
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.wording import counted

# In radii. Two lines are one vessel where they stay within the first distance for the second length.
_OVERLAPS = ((0.35, 3.0), (0.1, 0.75))
_ROW_SPACING = 0.5
_MEETING = 0.5  # an end this near another line joins it even where that closes a loop


@dataclass(frozen=True, eq=False)
class _Line:
    name: str
    rows: Floats


def join_lines(named_lines: Sequence[tuple[str, Floats]], warn: Callable[[str], None]) -> VesselGraph:
    """Return the graph of lines with rows (x, y, z, radius). Their order and direction mean nothing."""
    lines = [_Line(name, np.c_[rows[:, :3], np.nan_to_num(rows[:, 3], posinf=0).clip(0)]) for name, rows in named_lines]
    lines = [line for line in lines if len(line.rows) > 1]
    check_graph(_side_by_side(lines))
    lines = [replace(line, rows=_densified(line.rows)) for line in lines]
    lines.sort(key=lambda line: (-round(polyline.arc_lengths(line.rows)[-1], 6), line.name))
    lines, overlapping = _without_overlaps(lines)
    if overlapping:
        warn(f"merged {counted(overlapping, 'line')} with others where they overlap")
    graph, gaps = _linked(lines)
    if gaps:
        warn(f"joined {counted(gaps, 'line end')} to the vessel there, across at most {max(gaps):.1f} mm")
    return merge_repeated_points(graph)[0]


def _side_by_side(lines: list[_Line]) -> VesselGraph:
    rows = np.concatenate([np.empty((0, 4)), *(line.rows for line in lines)])
    line_of = np.repeat(np.arange(len(lines)), [len(line.rows) for line in lines])
    first = np.flatnonzero(line_of[:-1] == line_of[1:])
    names, name_of = np.unique([line.name for line in lines], return_inverse=True)
    graph = VesselGraph.from_edges(rows[:, :3], rows[:, 3], np.c_[first, first + 1])
    return replace(graph, edge_branches=name_of[line_of[first]], branch_names=tuple(names.tolist()))


def _densified(rows: Floats, spacing: float = _ROW_SPACING) -> Floats:
    """Add rows to long spans, so that a row is at hand wherever another line arrives."""
    radii = np.minimum(rows[:-1, 3], rows[1:, 3])
    counts = np.diff(polyline.arc_lengths(rows)) / (spacing * np.where(radii > 0, radii, np.inf))
    return polyline.subdivide(rows, np.ceil(counts - 1e-6).clip(1, 200).astype(int))


def _without_overlaps(lines: list[_Line]) -> tuple[list[_Line], int]:
    """Keep of each line what the longer ones do not cover. Also return how many lines lost something."""
    kept: list[_Line] = []
    samples: list[Floats] = []
    boxes, overlapping = np.empty((0, 2, 3)), 0
    for line in lines:
        low, high = _box(line.rows)
        near = np.flatnonzero(((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(axis=1))
        parts = _uncovered(line.rows, np.concatenate([samples[index] for index in near])) if len(near) else [line.rows]
        overlapping += sum(map(len, parts)) < len(line.rows)
        for rows in parts:
            kept.append(_Line(line.name, rows))
            samples.append(_densified(rows, 0.1))
            boxes = np.r_[boxes, [_box(rows)]]
    return kept, overlapping


def _box(rows: Floats) -> Floats:
    return np.array([(rows[:, :3] - rows[:, 3:]).min(axis=0), (rows[:, :3] + rows[:, 3:]).max(axis=0)])


def _uncovered(rows: Floats, others: Floats) -> list[Floats]:
    distance, nearest = KDTree(others[:, :3]).query(rows[:, :3])
    radius = np.minimum(rows[:, 3], others[nearest, 3])
    radius = np.where(radius > 0, radius, max(float(np.median(rows[:, 3])), 1e-6))
    along = polyline.arc_lengths(rows)
    covered = np.zeros(len(rows), bool)
    for within, least_length in _OVERLAPS:
        for (run,) in find_objects(label(distance < within * radius)[0]):
            is_whole = run.stop - run.start == len(rows)
            covered[run] |= is_whole or np.ptp(along[run]) > least_length * radius[run].mean()
    if not covered.any():
        return [rows]
    leaves = distance > np.minimum(others[nearest, 3], 2 * radius)
    runs = (run for (run,) in find_objects(label(~covered)[0]) if leaves[run].any())
    return [rows[max(run.start - 1, 0) : run.stop + 1] for run in runs]


def _linked(lines: list[_Line]) -> tuple[VesselGraph, list[float]]:
    """Link ends to the lines that they touch, the closest first. Also return the gaps that were more than rounding."""
    graph = _side_by_side(lines)
    bounds = np.cumsum([0] + [len(line.rows) for line in lines])
    line_of = np.repeat(np.arange(len(lines)), np.diff(bounds))
    connected, linked = DisjointSet(range(len(lines))), set()
    links, tails, gaps = [], [], []
    for gap, end, nearest in _touches(graph, np.r_[bounds[:-1], bounds[1:] - 1], line_of):
        own, other, radius = line_of[end], line_of[nearest], graph.radii[nearest]
        if not (connected.merge(own, other) or (gap <= _MEETING * radius and end not in linked)):
            continue
        inward = np.arange(bounds[own], bounds[own + 1])[:: 1 if end == bounds[own] else -1]
        start, target = 0, nearest
        if gap > 0.02 * radius:
            start, target = _approach(graph, inward, np.arange(bounds[other], bounds[other + 1]))
            tails.append(inward[:start])
        if gap > _MEETING * radius:
            gaps.append(gap)
        links.append((inward[start], target))
        linked |= {end, int(inward[start]), target}

    pairs = np.array(links, np.int64).reshape(-1, 2)
    branch_at = np.zeros(len(graph.points), np.int64)
    branch_at[graph.edges] = graph.edge_branches[:, None]
    graph = replace(
        graph, edges=np.r_[graph.edges, pairs], edge_branches=np.r_[graph.edge_branches, branch_at[pairs[:, 0]]]
    )
    spare = [vertex for tail in tails if not np.isin(tail, pairs).any() for vertex in tail]
    return graph.with_edges(np.flatnonzero(~np.isin(graph.edges, spare).any(axis=1))), gaps


def _touches(graph: VesselGraph, ends: Indices, line_of: Indices) -> list[tuple[float, int, int]]:
    """Return the gap, the end and the nearest vertex for each other line whose tube an end's sphere reaches."""
    found = []
    reach = graph.radii[ends] + graph.radii.max() + 1e-6
    for end, ball in zip(ends.tolist(), KDTree(graph.points).query_ball_point(graph.points[ends], reach), strict=True):
        near = np.array(ball)
        gaps = np.linalg.norm(graph.points[near] - graph.points[end], axis=1)
        order = np.argsort(gaps)
        order = order[(line_of[near] != line_of[end])[order] & (gaps <= graph.radii[near] + graph.radii[end])[order]]
        found += [(gaps[at], end, int(near[at])) for at in order[np.unique(line_of[near[order]], return_index=True)[1]]]
    return sorted(found)


def _approach(graph: VesselGraph, inward: Indices, other: Indices) -> tuple[int, int]:
    """Return where along ``inward`` a line stops nearing the other, and the vertex there that it points back at."""
    tree = KDTree(graph.points[other])
    gaps, nearest = tree.query(graph.points[inward[:-1]])
    inside = np.logical_and.accumulate(gaps <= np.maximum(graph.radii[other[nearest]], gaps[0]))
    start = int(gaps[inside].argmin())
    line = graph.points[inward[start:]]
    backward = polyline.unit(line[0] - polyline.rows_at(line, np.array(graph.radii[inward[start]] + gaps[start])))
    steps = np.linspace(0, 4 * gaps[start], 17)
    misses, aimed_at = tree.query(line[0] + steps[:, None] * backward)
    return start, int(other[aimed_at[(misses + 0.15 * steps).argmin()]])
