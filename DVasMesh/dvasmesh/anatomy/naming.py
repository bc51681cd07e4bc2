"""Rules that find the main branches in a whole, unnamed tree. They label the training data."""

import numpy as np
from scipy.sparse import csr_matrix

from dvasmesh.anatomy.catalogue import CEREBRAL, CORONARY, Anatomy, Branch
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats, Indices
from dvasmesh.errors import InputError
from dvasmesh.graph.polyline import unit
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph

# The left main forks within this many millimetres of its ostium.
_LONGEST_LEFT_MAIN = 36.0


def name_main_branches(graph: VesselGraph, anatomy: Anatomy) -> NamedTree:
    """Return the tree rooted at its inlets, with the anatomy's main branches named."""
    tree = _name_cerebral(graph) if anatomy is CEREBRAL else _name_coronary(graph)
    for branch in anatomy.branches:
        if not (tree.names == branch.name).any():
            raise InputError(f"found no {branch.name} in the tree")
    return tree


def _preferring_wide_vessels(graph: VesselGraph) -> csr_matrix:
    """Return edge costs under which a loop made by two touching vessels opens at its thinnest place."""
    thinness = graph.radii.clip(0.1) ** -2
    return graph.adjacency.multiply(thinness[:, None]).multiply(thinness).tocsr()


def _name_coronary(graph: VesselGraph) -> NamedTree:
    lengths = np.bincount(graph.pieces[graph.edges[:, 0]], graph.edge_lengths)
    if len(lengths) < 2:
        raise InputError("expected a left and a right coronary tree, but found one piece")
    sides = [graph.pieces == piece for piece in np.argsort(lengths)[-2:]]
    right, left = sorted(sides, key=lambda side: graph.points[side, 0].mean())
    left_ostium = _ostium(graph, left, graph.points @ (-0.9, 0.0, 0.5))
    from_left = np.linalg.norm(graph.points - graph.points[left_ostium], axis=1)
    right_ostium = _ostium(graph, right, graph.points @ (0.1, 0.0, 0.2) - from_left)
    if graph.degrees[left_ostium] > 1:
        graph, left, right = _with_stub(graph, left_ostium), np.r_[left, True], np.r_[right, False]
        left_ostium = len(graph.points) - 1
    routes = Routes.from_roots(_preferring_wide_vessels(graph), np.array([left_ostium, right_ostium]))
    steps = routes.step_lengths(graph.points)
    along, calibre = routes.sums(steps), routes.sums(steps * graph.radii)

    def route_of(branch: Branch, allowed: np.ndarray, parent: Indices) -> Indices:
        reach = graph.points @ branch.heading
        route = routes.to(int(np.where(allowed, 0.5 * calibre + reach, -np.inf).argmax()))
        start = along[route[max(len(np.intersect1d(route, parent)) - 1, 0)]]
        settled = route[along[route] <= start + branch.settled][-1]
        return routes.to(routes.best_beyond(routes.best_beyond(settled, 2 * calibre + reach / 2), calibre))

    _, anterior, circumflex, right_main = CORONARY.branches
    lad = route_of(anterior, left, graph.inlets[:0])
    lcx = route_of(circumflex, left & ~routes.passing(lad[along[lad] > _LONGEST_LEFT_MAIN]), lad)
    fork = len(np.intersect1d(lad, lcx)) - 1
    rca = route_of(right_main, right, lad)
    return NamedTree.from_routes(
        graph, routes, {"LM": lad[: fork + 1], "LAD": lad[fork:], "LCX": lcx[fork:], "RCA": rca}
    )


def _ostium(graph: VesselGraph, side: np.ndarray, toward_aorta: Floats) -> int:
    """Return the vertex of a tree's wide trunk that lies farthest toward the aortic root."""
    wide = side & (graph.radii > 0.68 * np.percentile(graph.radii[side], 97))
    return int(np.where(wide, toward_aorta + 2 * graph.radii, -np.inf).argmax())


def _with_stub(graph: VesselGraph, fork: int) -> VesselGraph:
    """Give back a left main so short that its skeleton ends in the fork."""
    near = np.linalg.norm(graph.points - graph.points[fork], axis=1) < 8
    tip = graph.points[fork] + graph.radii[fork] * unit(graph.points[fork] - graph.points[near].mean(axis=0))
    return VesselGraph.from_edges(
        np.r_[graph.points, [tip]], graph.radii[[*range(len(near)), fork]], np.r_[graph.edges, [[fork, len(near)]]]
    )


def _name_cerebral(graph: VesselGraph) -> NamedTree:
    midline = np.percentile(graph.points[:, 0], [2, 98]).mean()
    costs = _preferring_wide_vessels(graph)
    branches: dict[str, Indices] = {}
    for side, sign in (("L", 1), ("R", -1)):
        lateral = sign * (graph.points[:, 0] - midline)
        ends = graph.ends[(lateral[graph.ends] > 6) & (lateral[graph.ends] < 45)]
        if not len(ends):
            raise InputError(f"found no {side}-ICA in the tree")
        inlet = ends[(12 * _end_calibres(graph, ends) - graph.points[ends, 2]).argmax()]
        branches[f"{side}-ICA"], branches[f"{side}-MCA"] = _carotid_and_middle(
            graph, Routes.from_roots(costs, inlet), lateral
        )
    routes = Routes.from_roots(costs, np.array([branches["L-ICA"][0], branches["R-ICA"][0]]))
    return NamedTree.from_routes(graph, routes, branches)


def _end_calibres(graph: VesselGraph, ends: Indices) -> Floats:
    """Return the mean radius near each end, where a single vertex's is unreliable."""
    near = np.linalg.norm(graph.points[ends, None] - graph.points, axis=2) < 5
    return near @ graph.radii / near.sum(axis=1)


def _carotid_and_middle(graph: VesselGraph, routes: Routes, lateral: Floats) -> tuple[Indices, Indices]:
    """Follow the daughter that feeds most of the hemisphere's side, and split where the anterior artery leaves."""
    steps = routes.step_lengths(graph.points)
    fed = routes.downstream_sums(steps * (lateral > 30))
    most = np.zeros(len(fed))
    np.maximum.at(most, routes.parents[steps > 0], fed[steps > 0])
    wrong_turns = routes.sums((fed < most[routes.parents]).astype(float))
    along = routes.sums(steps)
    route = routes.to(int(np.where(wrong_turns == 0, along, -np.inf).argmax()))
    medial = routes.downstream_sums(steps * (lateral < 6))[route]
    beside_terminus = (medial > 5) | (np.arange(len(route)) <= lateral[route].argmin())
    terminus = int(np.flatnonzero(beside_terminus & (lateral[route] < 25)).max(initial=0))
    middle = route[terminus:]
    return route[: terminus + 1], middle[along[middle] - along[middle[0]] <= CEREBRAL.branches[1].longest]
