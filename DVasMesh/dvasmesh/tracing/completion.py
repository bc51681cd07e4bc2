"""Completes the main branches that a template found: side branches, the back of the head, and the aorta."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.arrays import Floats
from dvasmesh.deformation.extraction import Extraction
from dvasmesh.deformation.maps import Maps
from dvasmesh.errors import InputError
from dvasmesh.graph.branches import branch_lines, branch_paths
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.tracing.aorta import with_aorta
from dvasmesh.tracing.assembly import Trace
from dvasmesh.tracing.fronts import Rules
from dvasmesh.tracing.options import TraceOptions
from dvasmesh.tracing.scout import SEED_SCALES
from dvasmesh.tracing.sightings import Sighting
from dvasmesh.tracing.tracer import Tracer

# A little under the 0.75 mm that is promised, since a measured radius scatters.
_LEAST_RADIUS = 0.65
# Farther out than this, arteries lie on the brain among veins that are as bright.
_FARTHEST_IN_HEAD = 90.0
_VIEW = 6.0  # millimetres that a view of a twig reaches
_CIRCLE = 26.0  # millimetres from midway between the carotids' ends
_VOUCHED, _NEARBY = 0.3, 0.5 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)]


def complete(found: Extraction, *, side_branches: bool, aorta: bool) -> Trace:
    anatomy, whole = found.network.anatomy, Trace(found.graph, [], [])
    if aorta and not anatomy.has_ostia:
        raise InputError(f"the aorta can be added to coronary arteries only, and these are {anatomy.name}")
    # A heart's side branches end where the maps do.
    within = found.maps.lumen.bounds + np.outer((-1, 1), _VIEW) if anatomy.body == "heart" and not aorta else None
    tracer = Tracer(found.grid.scan, device=found.device, within=within)
    if side_branches:
        whole = with_side_branches(tracer, found.graph, anatomy, found.maps)
    return with_aorta(tracer, whole) if aorta else whole


def with_side_branches(tracer: Tracer, main: VesselGraph, anatomy: Anatomy, maps: Maps) -> Trace:
    """Return the graph with every branch that the tracer finds, each named after the main branch that feeds it."""
    is_head = anatomy.body == "head"
    termini = _termini(main) if is_head else np.empty((0, 3))
    basilar = _basilar(tracer, main, termini) if len(termini) else []

    def vouch(row: Floats) -> bool:  # the U-Net knows this anatomy's veins, which the tracer takes for any vessel
        return bool(maps.lumen.sample(row[:3] + _NEARBY, outside=float(anatomy.body != "heart")).max() > _VOUCHED)

    def closes_loops(place: Floats) -> bool:  # away from the circle of Willis, these arteries only ever touch
        return not anatomy.body or bool(len(termini) and np.linalg.norm(place - termini.mean(axis=0)) < _CIRCLE)

    # A head's main branches end at a set length, and not where the vessel does.
    rules = Rules(
        closes_loops=closes_loops,
        carries_names=anatomy.body == "heart",
        inlets=np.c_[main.points, main.radii][main.inlets],
        vouch=vouch,
    )
    grown = tracer.grow(
        main, TraceOptions(max_length=_FARTHEST_IN_HEAD if is_head else None, min_radius=_LEAST_RADIUS), rules, basilar
    )
    graph = _with_vertebral_inlets(grown.graph, basilar[0]) if basilar else grown.graph
    missing = ["the basilar artery was not found, so the back of the head may be missing"] * (is_head and not basilar)
    return Trace(_named_after_parents(graph, "VB" if is_head else "branch"), grown.ends, grown.warnings + missing)


def _named_after_parents(graph: VesselGraph, orphans: str) -> VesselGraph:
    """Number the new paths from the inlet on, such as LAD_1. A piece without a main branch takes ``orphans``."""
    names, branches, counts = list(graph.branch_names), graph.edge_branches.copy(), Counter[str]()
    family_at: dict[int, str] = {}
    for path in branch_paths(graph):
        family = names[graph.edge_branches[path.edges[0]]]
        if not family:
            family = family_at.get(int(path.vertices[0]), orphans)
            counts[family] += 1
            branches[path.edges] = len(names)
            names.append(f"{family}_{counts[family]}")
        for vertex in path.vertices.tolist():
            family_at.setdefault(vertex, family)
    return replace(graph, edge_branches=branches, branch_names=tuple(names)).with_edges(np.arange(len(branches)))


def _termini(main: VesselGraph) -> Floats:
    return np.array([line[-1, :3] for name, line in branch_lines(main).items() if name.endswith("ICA")])


def _basilar(tracer: Tracer, main: VesselGraph, termini: Floats) -> list[Sighting]:
    """Return the widest upright artery behind and below the carotids' ends, which need not be joined to them."""
    across = 10 if len(termini) == 2 else 24
    box = np.mgrid[-across : across + 1, 4:31, -26:-3].reshape(3, -1).T + termini.mean(axis=0)
    around = box[:, None] + 0.9 * np.r_[np.eye(3), -np.eye(3)]
    brightness = tracer.volume.sample(around).mean(axis=1)
    places: list[Floats] = []
    for _ in range(8):
        places.append(box[brightness.argmax()])
        brightness[np.linalg.norm(box - places[-1], axis=1) < 5] = -np.inf
    found = [
        seen
        for seen in tracer.vessels_at(np.array(places), SEED_SCALES[1:3])
        if seen and abs(seen.tangent[2]) > 0.6 and np.linalg.norm(main.points - seen.centre, axis=1).min() > 6
    ]
    return sorted((seen for seen in found if seen.radius > 0.8), key=lambda seen: -seen.radius * seen.presence)[:1]


def _with_vertebral_inlets(graph: VesselGraph, basilar: Sighting) -> VesselGraph:
    """Feed the basilar artery from the lowest wide end of each vertebral artery, or from its own lower end."""
    start = int(np.linalg.norm(graph.points - basilar.centre, axis=1).argmin())
    routes = Routes.from_roots(graph.adjacency, start)
    is_named = np.array([bool(name) for name in graph.branch_names])[graph.edge_branches]
    rises = routes.passing(graph.points[:, 2] > basilar.centre[2] + 3) | routes.passing(
        np.unique(graph.edges[is_named])
    )
    inlets: list[int] = []
    for end in sorted(
        graph.ends[np.isfinite(routes.costs[graph.ends]) & ~rises[graph.ends]], key=lambda end: graph.points[end, 2]
    ):
        own = np.setdiff1d(routes.to(end), [vertex for inlet in inlets for vertex in routes.to(inlet)])
        falls = basilar.centre[2] - graph.points[end, 2] > 0.35 * routes.costs[end]
        if len(inlets) < 2 and falls and len(own) > 6 and np.median(graph.radii[own]) > 0.35 * basilar.radius:
            inlets.append(int(end))
    if not inlets:
        return graph
    kept = np.intersect1d(graph.inlets, graph.edges[is_named])
    return replace(graph, inlets=np.union1d(kept, inlets))
