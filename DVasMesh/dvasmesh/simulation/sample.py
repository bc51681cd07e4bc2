"""A coronary CTA that needs no data: the shipped template, given side branches and a body."""

import numpy as np
from scipy.interpolate import CubicSpline

from dvasmesh.anatomy.catalogue import CORONARY
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.anatomy.template import Layout
from dvasmesh.arrays import Floats
from dvasmesh.formats.graph_json import read_graph
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_paths
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume
from dvasmesh.models import SHIPPED
from dvasmesh.simulation.scanner import Scanner
from dvasmesh.simulation.scans import simulate_scan
from dvasmesh.simulation.shapes import TreeCase, bend, pose

# The parent of each side branch, and the share of the parent's length at which it leaves.
_SIDE_BRANCHES = (("LAD", 0.15), ("LAD", 0.35), ("LCX", 0.2), ("LCX", 0.5), ("RCA", 0.2), ("RCA", 0.38), ("RCA", 0.65))


def sample_case(rng: np.random.Generator) -> TreeCase:
    template = read_graph(SHIPPED / CORONARY.name / "template.json")
    sparse = Layout.of(CORONARY).lines(np.c_[template.points, template.radii])
    lines = {name: _curve_through(rows) for name, rows in sparse.items()}
    apex, middle = lines["LAD"][-1, :3], template.points.mean(axis=0)
    sides = []
    for name, share in _SIDE_BRANCHES:
        start = lines[name][int(share * len(lines[name]))]
        outward = polyline.unit(start[:3] - middle + (30 if name == "LAD" else 0) * np.array([1, 0.3, 0]))
        way = [start[:3] + along * (apex - start[:3]) + bulge * outward for along, bulge in ((0.25, 15), (0.55, 20))]
        sides.append(("", _curve_through(np.r_[[start], np.c_[way, (1.1, 0.8)]])))
    graph = VesselGraph.from_branches([*lines.items(), *sides])
    named = {graph.branch_names[graph.edge_branches[path.edges[0]]]: path.vertices for path in branch_paths(graph)}
    tree = NamedTree.from_routes(graph, Routes.from_roots(graph.adjacency, graph.inlets), named)
    return pose(bend(TreeCase(tree, np.empty((0, 2, 4))), rng), rng)


def sample_scan(seed: int = 0) -> Volume:
    """Return a simulated gated CTA of a heart. Each seed gives another."""
    rng = np.random.default_rng(seed)
    scanner = Scanner(np.array([0.45, 0.45, 0.625]), np.full(3, 0.45), 0.0, 22.0, 1.5, is_magnitude=False)
    return simulate_scan(sample_case(rng), CORONARY, rng, scanner)[0]


def _curve_through(rows: Floats) -> Floats:
    along = polyline.arc_lengths(rows)
    curve = CubicSpline(along, rows)(np.linspace(0, along[-1], int(along[-1] / 0.5) + 2))
    curve[[0, -1]] = rows[[0, -1]]
    return curve
