"""Mends the faults that centerline files and skeletons usually have, and says what changed."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import spsolve

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.errors import InputError
from dvasmesh.graph.pruning import islands, without_false_loops, without_spurs
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.wording import counted, place

MAX_VERTICES = 2_000_000
MAX_COORDINATE = 1e5  # mm
LEAST_RADIUS = 1e-4  # mm; anything less stands for "not measured"
_SAME_POINT = 1e-3  # in radii, between neighbours
_MOST_PLACES = 5


def checked_points(points: Floats) -> Floats:
    if not (np.abs(points) < MAX_COORDINATE).all():
        raise InputError(f"a coordinate is not a number or is past the limit of {MAX_COORDINATE:,.0f} mm")
    return points


def check_graph(graph: VesselGraph) -> None:
    """Refuse a graph that no repair can save."""
    if len(graph.points) > MAX_VERTICES:
        raise InputError(f"{len(graph.points):,} points are past the limit of {MAX_VERTICES:,}")
    if not len(graph.edges):
        raise InputError("there is no centerline: no two points are joined")
    checked_points(graph.points)
    for name in graph.branch_names:
        if re.search("[\\x00\\ud800-\\udfff]", name):
            raise InputError(f"the branch name {name!r} is not valid text")
    if not _is_measured(graph.radii).any():
        raise InputError("the centerline has no radii: none is above zero")


def repair(graph: VesselGraph) -> tuple[VesselGraph, list[str]]:
    """Return the graph without zero radii, repeated points, false loops, spurs and islands, and a line on each."""
    check_graph(graph)
    changes: list[str] = []

    def note(verb: str, where: Floats | Sequence[Floats], noun: str, plural: str = "") -> None:
        if len(where):
            more = " and elsewhere" if len(where) > _MOST_PLACES else ""
            changes.append(
                f"{verb} {counted(where, noun, plural)} at {', '.join(map(place, where[:_MOST_PLACES]))}{more}"
            )

    graph = replace(graph, radii=np.where(_is_measured(graph.radii), graph.radii, 0.0))
    graph = replace(graph, confidence=np.nan_to_num(graph.confidence).clip(0, 1))
    note("dropped", graph.points[graph.degrees == 0], "unconnected point")
    graph, repeated = merge_repeated_points(graph.with_edges(np.arange(len(graph.edges))))
    note("merged", repeated, "repeated point")
    check_graph(graph)

    unmeasured = np.bincount(graph.pieces, graph.radii) == 0
    note("dropped", _piece_places(graph)[unmeasured], "piece without radii", "pieces without radii")
    graph = graph.with_edges(np.flatnonzero(~unmeasured[graph.pieces[graph.edges[:, 0]]]))
    note("interpolated", graph.points[graph.radii == 0], "zero or missing radius", "zero or missing radii")
    graph = _with_radii_filled(graph)

    inner = graph.degrees[graph.inlets] != 1
    note("dropped", graph.points[graph.inlets[inner]], "inlet that is no free end", "inlets that are no free ends")
    graph, loops = without_false_loops(replace(graph, inlets=graph.inlets[~inner]))
    note("opened", loops, "loop without a hole", "loops without a hole")
    check_graph(graph)
    graph, spurs = without_spurs(graph)
    note("removed", spurs, "spur")
    stray = islands(graph)
    note("removed", _piece_places(graph)[stray], "island")
    return graph.with_edges(np.flatnonzero(~stray[graph.pieces[graph.edges[:, 0]]])), changes


def merge_repeated_points(graph: VesselGraph) -> tuple[VesselGraph, Floats]:
    """Make one vertex, with the greatest radius, of those that lie at one place. Also return the places."""
    _, first, same = np.unique(graph.points.round(6), axis=0, return_index=True, return_inverse=True)
    short = graph.edge_lengths < _SAME_POINT * graph.radii[graph.edges].min(axis=1)
    pairs = np.r_[graph.edges[short], np.c_[np.arange(len(graph.points)), first[same.ravel()]]]
    links = coo_matrix((np.ones(len(pairs)), pairs.T), shape=(len(graph.points),) * 2)
    group = connected_components(links, directed=False)[1]
    leader = np.unique(group, return_index=True)[1][group]
    radii = graph.radii.copy()
    np.fmax.at(radii, leader, graph.radii)
    merged = replace(graph, radii=radii, edges=leader[graph.edges], inlets=leader[graph.inlets])
    return merged.with_edges(_distinct(merged.edges)), graph.points[leader != np.arange(len(leader))]


def _distinct(edges: Indices) -> Indices:
    first = np.sort(np.unique(edges.min(axis=1) * (edges.max() + 1) + edges.max(axis=1), return_index=True)[1])
    return first[edges[first, 0] != edges[first, 1]]


def _is_measured(radii: Floats) -> Mask:
    return (radii >= LEAST_RADIUS) & (radii < MAX_COORDINATE)


def _piece_places(graph: VesselGraph) -> Floats:
    return graph.points[np.unique(graph.pieces, return_index=True)[1]]


def _with_radii_filled(graph: VesselGraph) -> VesselGraph:
    """Solve Laplace's equation along the edges: linear across a gap, and constant out to an end."""
    missing = graph.radii == 0
    if not missing.any():
        return graph
    rows = laplacian(graph.adjacency.power(-1.0)).tocsr()[missing]
    radii = graph.radii.copy()
    radii[missing] = spsolve(rows[:, missing], -rows[:, ~missing] @ radii[~missing])
    return replace(graph, radii=radii)
