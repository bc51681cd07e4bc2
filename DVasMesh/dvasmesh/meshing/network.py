"""A graph as smooth curves that meet at junctions."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.curve import Curve
from dvasmesh.meshing.fairing import fit_curve, fit_ring
from dvasmesh.meshing.plan import Lead

CurveCache = dict[tuple[bytes, bool, bool], Curve]


class Network:
    """The segments of a graph that are meshed. Vertex and edge numbers stay those of the whole graph.

    Args:
        graph: the whole graph.
        kept: which of its edges are meshed.
        known: curves fitted before, which are used again where a segment has not changed.
    """

    def __init__(self, graph: VesselGraph, kept: np.ndarray, known: CurveCache | None = None) -> None:
        self.graph, self.kept = graph, kept
        part = VesselGraph.from_edges(graph.points, graph.radii, graph.edges[kept])
        self.degrees, self.pieces = part.degrees, part.pieces
        segments, edge_numbers = part.segments(), np.flatnonzero(kept)
        self.vertices = [segment.vertices for segment in segments]
        self.edges = [edge_numbers[segment.edges] for segment in segments]
        self.fitted: CurveCache = {}
        self.curves: list[Curve] = []
        self.junctions: dict[int, list[Lead]] = defaultdict(list)
        for number, vertices in enumerate(self.vertices):
            line = np.c_[graph.points[vertices], graph.radii[vertices]]
            first, last = (self.degrees[vertices[[0, -1]]] > 2).tolist()
            key = (line.tobytes(), first, last)
            self.fitted[key] = (known or {}).get(key) or (
                fit_ring(line) if self.is_ring(number) else fit_curve(line, (first, last))
            )
            self.curves.append(self.fitted[key])
            for lead in (Lead(number, False), Lead(number, True)):
                if self.degrees[self.vertex(lead)] > 2:
                    self.junctions[self.vertex(lead)].append(lead)

    def without(self, segments: list[int]) -> Network:
        kept = self.kept.copy()
        kept[np.concatenate([self.edges[segment] for segment in segments])] = False
        return Network(self.graph, kept, self.fitted)

    def curve(self, lead: Lead) -> Curve:
        """Return the curve that runs away from the lead's end."""
        return self.curves[lead.segment].reversed if lead.backward else self.curves[lead.segment]

    def vertex(self, lead: Lead) -> int:
        return int(self.vertices[lead.segment][-1 if lead.backward else 0])

    def piece(self, lead: Lead) -> int:
        return int(self.pieces[self.vertex(lead)])

    def is_free(self, lead: Lead) -> bool:
        """Tell whether the lead starts at a free end."""
        return bool(self.degrees[self.vertex(lead)] == 1)

    def is_ring(self, segment: int) -> bool:
        return bool(self.degrees[self.vertices[segment][0]] == 2)

    def branch(self, lead: Lead, mark: float = 0.0) -> str:
        """Return the name of the branch at a mark on the lead's curve."""
        edges = self.edges[lead.segment][:: -1 if lead.backward else 1]
        return self.graph.branch_names[self.graph.edge_branches[edges[int(np.clip(mark, 0, len(edges) - 1))]]]

    def branch_near(self, point: Floats) -> str:
        """Return the name of the branch whose wall is nearest."""
        clearances = [np.linalg.norm(curve.points - point, axis=1) - curve.radii for curve in self.curves]
        segment = int(np.argmin([np.abs(clearance).min() for clearance in clearances]))
        return self.branch(Lead(segment, False), self.curves[segment].marks[np.abs(clearances[segment]).argmin()])
