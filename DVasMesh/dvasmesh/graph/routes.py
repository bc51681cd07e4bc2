"""Shortest routes from a root to every vertex."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from dvasmesh.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Routes:
    """A shortest-path tree. Roots and unreached vertices are their own parents."""

    parents: Indices
    costs: Floats

    @classmethod
    def from_roots(cls, adjacency: csr_matrix, roots: int | Indices) -> Routes:
        costs, parents, _ = dijkstra(adjacency, indices=np.atleast_1d(roots), return_predecessors=True, min_only=True)
        return cls(np.where(parents < 0, np.arange(len(parents)), parents), costs)

    def to(self, vertex: int) -> Indices:
        """Return the vertices from the root to ``vertex``."""
        route = [vertex]
        while (parent := int(self.parents[route[-1]])) != route[-1]:
            route.append(parent)
        return np.array(route[::-1])

    def steps(self, points: Floats) -> Floats:
        """Return the vector from each vertex's parent to the vertex."""
        return points - points[self.parents]

    def step_lengths(self, points: Floats) -> Floats:
        return np.linalg.norm(self.steps(points), axis=1)

    def sums(self, values: Floats) -> Floats:
        """Return each vertex's sum of ``values`` over its route, the root left out; minus infinity if unreached."""
        above = self.parents
        total = np.where(above == np.arange(len(above)), 0.0, values)
        while not np.array_equal(above, higher := above[above]):
            total, above = total + total[above], higher
        return np.where(np.isfinite(self.costs), total, -np.inf)

    def passing(self, vertices: int | Indices | Mask) -> Mask:
        """Return whose routes pass or end at any of ``vertices``. As in ``sums``, a route's root is left out."""
        marked = np.zeros(len(self.parents))
        marked[vertices] = 1
        return self.sums(marked) > 0

    def looking_back(self, doublings: int, values: Floats) -> tuple[Indices, Floats]:
        """Return the vertex 2 ** ``doublings`` steps up each route, and the greatest of ``values`` on the way."""
        above = self.parents
        for _ in range(doublings):
            values, above = np.maximum(values, values[above]), above[above]
        return above, values

    def best_beyond(self, vertex: int, scores: Floats) -> int:
        """Return the highest-scoring vertex among ``vertex`` and those whose routes pass through it."""
        through = self.passing(vertex)
        through[vertex] = True
        return int(np.where(through, scores, -np.inf).argmax())

    def downstream_sums(self, values: Floats) -> Floats:
        """Return each vertex's sum of ``values`` over itself and everything beyond it."""
        total, parents = values.tolist(), self.parents.tolist()
        for vertex in np.argsort(-self.costs).tolist():
            if parents[vertex] != vertex:
                total[parents[vertex]] += total[vertex]
        return np.array(total)
