"""Centerlines with radii, as an undirected graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from dvasmesh.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class VesselGraph:
    """Vessels in LPS millimetres. There may be several pieces, loops and junctions of any degree.

    Treat the arrays as read-only, and derive a changed graph with ``dataclasses.replace``.

    Attributes:
        points: (n, 3) centres.
        radii: (n,) lumen radii.
        confidence: (n,) how well the image supports each vertex, from 0 to 1.
        edges: (m, 2) vertex indices. Their direction means nothing.
        edge_branches: (m,) each edge's index into ``branch_names``.
        branch_names: the branches' names.
        inlets: the free ends where blood enters. Every other free end is an outlet.
    """

    points: Floats
    radii: Floats
    confidence: Floats
    edges: Indices
    edge_branches: Indices
    branch_names: tuple[str, ...]
    inlets: Indices = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def from_edges(cls, points: Floats, radii: Floats, edges: Indices) -> VesselGraph:
        """Return a graph with full confidence, no inlet and one branch whose name is empty."""
        edges = np.asarray(edges, np.int64).reshape(-1, 2)
        points, radii = np.asarray(points, float), np.asarray(radii, float)
        return cls(points, radii, np.ones(len(points)), edges, np.zeros(len(edges), np.int64), ("",))

    @classmethod
    def from_branches(cls, branches: Iterable[tuple[str, Floats]]) -> VesselGraph:
        """Join named polylines wherever they hold exactly the same point.

        Rows are (x, y, z, radius) or (x, y, z, radius, confidence), and run downstream: a line's
        first point is an inlet if it is a free end. A shared point keeps its first line's values.
        """
        names, lines = zip(*branches, strict=True)
        rows = np.concatenate([np.c_[line, np.ones(len(line))][:, :5] for line in lines])
        _, first, same = np.unique(rows[:, :3], axis=0, return_index=True, return_inverse=True)
        kept = np.sort(first)
        vertex = np.searchsorted(kept, first[same.ravel()])
        line_of = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
        joined = (line_of[:-1] == line_of[1:]) & (vertex[:-1] != vertex[1:])
        edges = np.c_[vertex[:-1], vertex[1:]][joined]
        distinct = tuple(dict.fromkeys(names))
        branch_of_line = np.array([distinct.index(name) for name in names])
        starts = vertex[np.searchsorted(line_of, np.arange(len(lines)))]
        inlets = starts[np.bincount(edges.ravel(), minlength=len(kept))[starts] == 1]
        rows = rows[kept]
        return cls(rows[:, :3], rows[:, 3], rows[:, 4], edges, branch_of_line[line_of[:-1][joined]], distinct, inlets)

    @classmethod
    def combined(cls, graphs: Sequence[VesselGraph]) -> VesselGraph:
        """Return the graphs side by side, as pieces of one. Branches with the same name become one branch."""
        names = {name: None for graph in graphs for name in graph.branch_names}
        index_of = {name: index for index, name in enumerate(names)}
        firsts = np.cumsum([0] + [len(graph.points) for graph in graphs[:-1]])
        return cls(
            np.concatenate([graph.points for graph in graphs]),
            np.concatenate([graph.radii for graph in graphs]),
            np.concatenate([graph.confidence for graph in graphs]),
            np.concatenate([graph.edges + first for graph, first in zip(graphs, firsts, strict=True)]),
            np.concatenate([np.array([index_of[name] for name in g.branch_names])[g.edge_branches] for g in graphs]),
            tuple(names),
            np.concatenate([graph.inlets + first for graph, first in zip(graphs, firsts, strict=True)]),
        )

    @cached_property
    def degrees(self) -> Indices:
        return np.bincount(self.edges.ravel(), minlength=len(self.points))

    @cached_property
    def ends(self) -> Indices:
        """The free ends."""
        return np.flatnonzero(self.degrees == 1)

    @cached_property
    def edge_lengths(self) -> Floats:
        return np.linalg.norm(self.points[self.edges[:, 0]] - self.points[self.edges[:, 1]], axis=1)

    @cached_property
    def adjacency(self) -> csr_matrix:
        """The symmetric matrix of edge lengths, for ``scipy.sparse.csgraph``."""
        both = np.r_[self.edges, self.edges[:, ::-1]]
        lengths = np.tile(self.edge_lengths.clip(1e-12), 2)  # csgraph reads a zero as no edge
        return csr_matrix((lengths, (both[:, 0], both[:, 1])), shape=(len(self.points),) * 2)

    @cached_property
    def pieces(self) -> Indices:
        """(n,) the number of each vertex's connected piece."""
        return connected_components(self.adjacency, directed=False)[1]

    def segments(self, *, split_at_names: bool = False) -> list[Segment]:
        """Return the unbranched runs between ends and junctions. A loop's first vertex is also its last."""
        at_vertex = np.argsort(self.edges.ravel(), kind="stable")
        offsets = np.r_[0, np.cumsum(self.degrees)]
        inner = np.flatnonzero(self.degrees == 2)
        one, other = at_vertex[offsets[inner]], at_vertex[offsets[inner] + 1]
        if split_at_names:
            same = self.edge_branches[one // 2] == self.edge_branches[other // 2]
            one, other = one[same], other[same]
        # Half-edge 2e + k is edge e seen from its k-th vertex; `onward` crosses an inner vertex.
        across = np.full(2 * len(self.edges), -1)
        across[one], across[other] = other, one
        onward, vertex_of = across.tolist(), self.edges.ravel()
        seen = np.zeros(len(self.edges), bool)
        found = []
        for start in np.r_[np.flatnonzero(across < 0), 2 * np.arange(len(self.edges))].tolist():
            if seen[start // 2]:
                continue
            run = [start]
            while (half := onward[run[-1] ^ 1]) not in (-1, start):
                run.append(half)
            halves = np.array(run)
            seen[halves // 2] = True
            found.append(Segment(vertex_of[np.r_[halves, halves[-1] ^ 1]], halves // 2))
        return found

    def with_edges(self, kept: Indices) -> VesselGraph:
        """Return the part made of the given edges (indices or a mask), renumbered."""
        used, edges = np.unique(self.edges[kept], return_inverse=True)
        branches, edge_branches = np.unique(self.edge_branches[kept], return_inverse=True)
        return VesselGraph(
            self.points[used],
            self.radii[used],
            self.confidence[used],
            edges.reshape(-1, 2),
            edge_branches,
            tuple(self.branch_names[branch] for branch in branches),
            np.flatnonzero(np.isin(used, self.inlets)),
        )


@dataclass(frozen=True, eq=False)
class Segment:
    """An unbranched run: k + 1 vertex indices in order, and the k edges between them."""

    vertices: Indices
    edges: Indices
