"""A frame and a numbering that belong to the graph itself, so that the mesh does not depend on how it was saved."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.polyline import normals, unit
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.vectors import cross, norm

_GRID = 2.0**-24  # mm; rounding to it removes the noise of a rotation, which the optimiser would amplify
_MOST_TIES = 12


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
        used = graph.degrees > 0
        landmarks = np.flatnonzero(used & (graph.degrees != 2))
        if len(landmarks) < 4:
            landmarks = np.flatnonzero(used)
        weights = graph.radii[landmarks] * (1 + np.isin(landmarks, graph.inlets))
        origin = np.average(graph.points[landmarks], axis=0, weights=weights)
        offsets = (graph.points - origin) * used[:, None]
        frames = [
            np.array([first, second, cross(first, second)])
            for first in _farthest(offsets, graph.radii, landmarks, np.eye(3)[0])
            for second in _farthest(
                offsets - np.outer(offsets @ first, first), graph.radii, landmarks, normals(first)[0]
            )
        ]
        # Any measure without a symmetry of its own settles a tie in the same way every time.
        wave = np.array([1, 2**0.5, 3**0.5]) / norm(offsets).max()
        frame = max(frames, key=lambda frame: graph.radii @ np.cos(offsets @ (wave @ frame) + 1))
        vertices = np.lexsort((graph.radii, *_on_grid(offsets @ frame.T).T))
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


def _farthest(offsets: Floats, radii: Floats, landmarks: Indices, otherwise: Floats) -> Floats:
    """Return the directions of the farthest landmarks, or of the farthest vertices if no landmark is off centre."""
    for chosen in (landmarks, slice(None)):
        reach = norm(offsets[chosen])
        if reach.max() > 1e-3 * radii.max():
            scores = reach * radii[chosen] ** 0.1
            return unit(offsets[chosen][scores >= scores.max() * (1 - 1e-6)][:_MOST_TIES])
    return otherwise[None]


def _on_grid(values: Floats) -> Floats:
    return np.round(values / _GRID) * _GRID + 0.0
