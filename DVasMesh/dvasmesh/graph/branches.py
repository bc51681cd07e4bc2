"""The direction of flow, and the paths that branches take."""

from dataclasses import replace

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import Segment, VesselGraph


def downstream_segments(graph: VesselGraph) -> list[Segment]:
    """Return the segments turned away from the inlets: nearer ones first, and at a junction the larger tree first."""
    unfed = np.flatnonzero(~np.isin(graph.pieces, graph.pieces[graph.inlets]))
    roots = np.r_[graph.inlets, unfed[np.unique(graph.pieces[unfed], return_index=True)[1]]]
    routes = Routes.from_roots(graph.adjacency, roots)
    beyond = routes.downstream_sums(graph.radii**2 * routes.step_lengths(graph.points))

    def turned(segment: Segment) -> Segment:
        first, last = routes.costs[segment.vertices[[0, -1]]]
        return segment if first <= last else Segment(segment.vertices[::-1], segment.edges[::-1])

    def rank(segment: Segment) -> tuple[float, ...]:
        start, second = segment.vertices[:2]
        volume = beyond[second] if routes.parents[second] == start else 0.0
        # Rounded, so that twins are told apart by place and not by the order of a sum.
        return round(routes.costs[start], 6), -round(volume, 6), *graph.points[second]

    return sorted(map(turned, graph.segments(split_at_names=True)), key=rank)


def branch_paths(graph: VesselGraph) -> list[Segment]:
    """Return downstream paths that each go on through junctions, into the larger tree, for as long as a name does."""
    paths: list[list[Segment]] = []
    waiting: dict[tuple[int, int], list[Segment]] = {}
    for segment in downstream_segments(graph):
        branch = int(graph.edge_branches[segment.edges[0]])
        path = waiting.pop((int(segment.vertices[0]), branch), [])
        if not path:
            paths.append(path)
        path.append(segment)
        waiting.setdefault((int(segment.vertices[-1]), branch), path)
    return [
        Segment(
            np.concatenate([path[0].vertices[:1], *(segment.vertices[1:] for segment in path)]),
            np.concatenate([segment.edges for segment in path]),
        )
        for path in paths
    ]


def branch_lines(graph: VesselGraph) -> dict[str, Floats]:
    """Return each branch's (x, y, z, radius) rows, downstream, for a graph whose branches are single paths."""
    rows = np.c_[graph.points, graph.radii]
    return {graph.branch_names[graph.edge_branches[path.edges[0]]]: rows[path.vertices] for path in branch_paths(graph)}


def with_names(graph: VesselGraph) -> VesselGraph:
    """Call the unnamed paths branch_1, branch_2 and so on, in order of their distance from an inlet."""
    if all(graph.branch_names):
        return graph
    names, edge_branches = list(graph.branch_names), graph.edge_branches.copy()
    unused = (name for number in range(1, 2**31) if (name := f"branch_{number}") not in graph.branch_names)
    for path in branch_paths(graph):
        if not names[graph.edge_branches[path.edges[0]]]:
            edge_branches[path.edges] = len(names)
            names.append(next(unused))
    return replace(graph, edge_branches=edge_branches, branch_names=tuple(names)).with_edges(
        np.arange(len(graph.edges))
    )
