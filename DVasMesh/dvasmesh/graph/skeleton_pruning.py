"""Telling the vessels in a mask's skeleton from contacts, bulges and flat parts."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Mask
from dvasmesh.graph import polyline
from dvasmesh.graph.pruning import without_spurs
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume
from dvasmesh.wording import place


def vessels_only(skeleton: VesselGraph, lumen: Volume, voxel: float, warn: Callable[[str], None]) -> VesselGraph:
    """Return the part of a skeleton, whose radii are depths in ``lumen``, that follows tubes."""
    skeleton = _without_contacts(skeleton, warn)
    tubes = without_spurs(_tubes_only(skeleton, lumen, voxel), margin=1.5 * voxel)[0]
    return _with_ostia_freed(_with_blunt_trunks(tubes, skeleton), voxel, warn)


def _without_contacts(graph: VesselGraph, warn: Callable[[str], None]) -> VesselGraph:
    """Open the loops that two vessels close by touching: at a neck with no room for a vessel between them."""
    kept = np.ones(len(graph.edges), bool)
    for segment in graph.segments():
        ends = segment.vertices[[0, -1]]
        is_short = np.linalg.norm(np.subtract(*graph.points[ends])) <= 1.2 * graph.radii[ends].sum()
        is_neck = graph.radii[segment.vertices].min() < 0.7 * graph.radii[ends].min()
        if is_short and is_neck and graph.degrees[ends].min() > 2 and ends[0] != ends[1]:
            kept[segment.edges] = False
            if graph.with_edges(np.flatnonzero(kept)).pieces.max() > graph.pieces.max():
                kept[segment.edges] = True
            else:
                warn(f"kept apart two vessels that touch at {place(graph.points[ends].mean(axis=0))}")
    return graph.with_edges(np.flatnonzero(kept))


def _tubes_only(graph: VesselGraph, lumen: Volume, voxel: float) -> VesselGraph:
    """Drop the twigs that only explore a flat or flared part of their parent, and cut the rest back to a tube."""
    while True:
        false, tails = np.zeros((2, len(graph.edges)), bool)
        for segment in graph.segments():
            is_tip = graph.degrees[segment.vertices[[0, -1]]] == 1
            if not is_tip.any():
                continue
            line = np.c_[graph.points[segment.vertices], graph.radii[segment.vertices]]
            closed = _is_closed(line, lumen, voxel)
            if not is_tip.all():
                parent = line[-1 if is_tip[0] else 0]
                closed &= np.linalg.norm(line[:, :3] - parent[:3], axis=1) > parent[3]
                evidence = np.where(line[:, 3] > 0.6 * parent[3], 3, 1)[closed].sum()  # a short trunk has few rows
                false[segment.edges] = evidence < max(4, 0.6 * parent[3] / voxel)
            if closed.sum() > 1:
                first, last = np.flatnonzero(closed)[[0, -1]]
                tails[segment.edges[:first]], tails[segment.edges[last:]] = is_tip
        dropped = false if false.any() and not false.all() else tails & ~false
        graph = graph.with_edges(np.flatnonzero(~dropped))
        if dropped is not false:
            return graph


def _is_closed(line: Floats, lumen: Volume, voxel: float) -> Mask:
    """Return at which rows (x, y, z, depth) the wall is near in every direction across the line."""
    u, v = polyline.normals(polyline.tangents(polyline.smooth_unevenly(line, (line[:, 3] / voxel).clip(1.5))))
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)[:, None, None]
    reach = np.array([0.6, 0.8, 1.0])[:, None, None, None] * (1.7 * line[:, 3:] + 0.7 * voxel)
    outside = lumen.sample(line[:, :3] + reach * (np.cos(angles) * u + np.sin(angles) * v)) < 0.5
    return np.asarray(outside.any(axis=0).all(axis=0))


def _with_blunt_trunks(tubes: VesselGraph, skeleton: VesselGraph) -> VesselGraph:
    """Give each piece back its short, flared trunk. A left main is often no tube at all, and it is the inlet."""
    search = KDTree(tubes.points)
    away, foot = search.query(skeleton.points)
    kept = away == 0
    routes = Routes.from_roots(skeleton.adjacency, np.flatnonzero(kept))
    thickest = np.zeros(skeleton.pieces.max() + 1)
    np.maximum.at(thickest, skeleton.pieces, skeleton.radii)
    is_thick = (skeleton.radii > 0.55 * thickest[skeleton.pieces]) & np.isfinite(routes.costs)
    candidates = np.flatnonzero(is_thick & (away > 0.7 * tubes.radii[foot]))
    for vertex in candidates[np.argsort(-away[candidates])]:
        route, piece = routes.to(vertex), skeleton.pieces[vertex]
        start, radius = skeleton.points[route[0]], skeleton.radii[route[0]]
        behind = start - tubes.points[search.query_ball_point(start, 3 * radius)].mean(axis=0)
        # A trunk points away from the vessels that it feeds. A bulge points across them.
        if is_thick[vertex] and behind @ polyline.unit(skeleton.points[vertex] - start) > 0.4 * radius:
            kept[route] = True
            is_thick &= skeleton.pieces != piece
    return skeleton.with_edges(np.flatnonzero(kept[skeleton.edges].all(axis=1)))


def _with_ostia_freed(graph: VesselGraph, voxel: float, warn: Callable[[str], None]) -> VesselGraph:
    """Give a piece that has only thin ends its wide one, where twigs that leave the ostium's rim have hidden it."""
    piece = graph.pieces[graph.edges[:, 0]]
    widest, widest_end = np.zeros((2, piece.max() + 1))
    np.maximum.at(widest, graph.pieces, graph.radii)
    np.maximum.at(widest_end, graph.pieces[graph.ends], graph.radii[graph.ends])
    kept = np.ones(len(graph.edges), bool)
    for number in np.flatnonzero((widest_end < 0.55 * widest) & (widest > 3 * voxel)):
        own = np.flatnonzero(piece == number)
        part = graph.with_edges(own)
        # An aneurysm is wide and stubby, and narrows at both ends. A tree's trunk is long and tapers away.
        if part.edge_lengths[part.radii[part.edges].min(axis=1) > 0.45 * widest[number]].sum() < 14 * widest[number]:
            continue
        for vertex in np.argsort(-part.radii)[: min(np.count_nonzero(part.radii > 0.75 * widest[number]), 100)]:
            if (trunk := _ending_at(part, int(vertex))) is not None:
                kept[own] = trunk
                warn(f"took {place(part.points[vertex])} for an ostium and parted it from the twigs on its rim")
                break
    return graph.with_edges(np.flatnonzero(kept))


def _ending_at(graph: VesselGraph, vertex: int) -> Mask | None:
    """Return the edges that stay if the vessel ends at the vertex, or None if much of it goes on from there."""
    radius = graph.radii[vertex]
    routes = Routes.from_roots(graph.adjacency, vertex)
    onward = (routes.costs > 2.5 * radius) & (routes.costs < 4 * radius) & (graph.radii > 0.6 * radius)
    ways = [routes.to(far) for far in np.flatnonzero(onward).tolist()]
    if len({way[1] for way in ways}) != 1:
        return None
    from_trunk = dijkstra(graph.adjacency, indices=np.concatenate(ways), min_only=True)
    on_rim = (from_trunk > 0) & (from_trunk < 2 * radius) & (routes.costs - from_trunk < radius)
    kept = ~on_rim[graph.edges].any(axis=1)
    rest = graph.with_edges(np.flatnonzero(kept))
    volumes = np.bincount(rest.pieces, rest.radii**2)
    return kept if volumes.max() > 0.8 * volumes.sum() else None
