"""A frame and a numbering that belong to the graph itself, so that the mesh does not depend on how it was saved."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import normals
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.vectors import cross, norm

_GRID = 2.0**-24  # mm; rounding to it removes the noise of a rotation, which the optimiser would amplify


@dataclass(frozen=True, eq=False)
class Pose:
    """The graph's own origin and axes (rows), and its vertices and edges in their own order."""

    origin: Floats
    axes: Floats
    vertices: Indices
    edges: Indices

    @classmethod
    def of(cls, graph: VesselGraph) -> Pose:
        # Ends and junctions alone set the frame where they can, so that it survives an edit between them.
        landmarks = np.flatnonzero(graph.degrees != 2)
        if len(landmarks) < 4:
            landmarks = np.arange(len(graph.points))
        weights = graph.radii[landmarks] * (1 + np.isin(landmarks, graph.inlets))
        origin = np.average(graph.points[landmarks], axis=0, weights=weights)
        axes: list[Floats] = []
        for _ in range(2):
            for candidates in (landmarks, np.arange(len(graph.points))):
                offsets = graph.points[candidates] - origin
                for axis in axes:
                    offsets -= np.outer(offsets @ axis, axis)
                farthest = offsets[np.argmax(norm(offsets) * graph.radii[candidates] ** 0.1)]
                if norm(farthest) > 1e-3 * graph.radii.min():
                    axes.append(farthest / norm(farthest))
                    break
            else:
                axes.append(normals(axes[0])[0] if axes else np.eye(3)[0])
        frame = np.array([*axes, cross(*axes)])
        vertices = np.lexsort((graph.radii, *_on_grid((graph.points - origin) @ frame.T).T))
        pairs = np.sort(np.argsort(vertices)[graph.edges], axis=1)
        return cls(origin, frame, vertices, np.lexsort(pairs.T))

    def apply(self, graph: VesselGraph) -> VesselGraph:
        """Return the graph in this frame and order."""
        number = np.argsort(self.vertices)
        return replace(
            graph,
            points=_on_grid((graph.points[self.vertices] - self.origin) @ self.axes.T),
            radii=_on_grid(graph.radii[self.vertices]),
            confidence=graph.confidence[self.vertices],
            edges=np.sort(number[graph.edges[self.edges]], axis=1),
            edge_branches=graph.edge_branches[self.edges],
            inlets=number[graph.inlets],
        )

    def restore(self, points: Floats) -> Floats:
        """Return points of this frame in patient space."""
        restored = points @ self.axes
        restored += self.origin
        return restored


def _on_grid(values: Floats) -> Floats:
    return np.round(values / _GRID) * _GRID + 0.0
