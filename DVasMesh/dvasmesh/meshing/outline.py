"""A block's mesh before its thick outer ring is cut into rings and boundary layers."""

from __future__ import annotations

import numpy as np

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.quality import scaled_jacobians
from dvasmesh.meshing.section import outline_section
from dvasmesh.meshing.vectors import norm
from dvasmesh.meshing.wall import Wall, WallQuery

_BLEND_FADE = 1.2  # over how many radii before a port the other tubes stop counting


class Outline:
    """One level of detail of a block.

    Attributes:
        numbers: each strand's node numbers (sections, size).
        free: which nodes may move: all but those of the ports.
        rims: for a wall node, the node of the core at the inner end of its spoke; otherwise -1.
        wall_nodes: the free nodes of the wall.
    """

    def __init__(self, plan: BlockPlan, stacks: list[Floats], around: int, coarse: bool) -> None:
        self.section = section = outline_section(around)
        self.numbers, count = plan.number_nodes(section, coarse=coarse)
        self.cells = np.vstack([section.hexahedra(numbers) for numbers in self.numbers])
        self.points: Floats = np.empty((count, 3))
        self.free = np.ones(count, bool)
        self._owners, self._privacy, self.rims = np.zeros(count, int), np.zeros(count), np.full(count, -1)
        owner = 0
        for strand, numbers, stack in zip(plan.strands, self.numbers, stacks, strict=True):
            self.points[numbers] = stack
            self.rims[numbers[:, section.wall]] = numbers[:, section.rim]
            if strand.end is None:
                self.free[numbers[-1]] = False
                rings = stack[1:, section.wall]
                radius = norm(rings[-1, 0] - rings[-1].mean(axis=0))
                nearness = np.maximum(1 - norm(rings - rings[-1]) / (_BLEND_FADE * radius), 0)
                self._privacy[numbers[1:, section.wall]] = 2 * radius * nearness**2
                self._owners[numbers] = owner
                owner += 1
        self.wall_nodes = np.flatnonzero((self.rims >= 0) & self.free)

    def look(self, wall: Wall, points: Floats, nodes: Indices) -> WallQuery:
        return wall.query(points, self._owners[nodes], self._privacy[nodes])

    def wall_errors(self, wall: Wall) -> Floats:
        """Return each free wall node's distance from the wall, in radii."""
        seen = self.look(wall, self.points[self.wall_nodes], self.wall_nodes)
        return np.abs(seen.distance) / seen.radius

    def quality(self) -> Floats:
        return scaled_jacobians(self.points, self.cells)

    def nodes_near(self, cells: Mask, rings: int) -> Mask:
        """Return the nodes of the given cells and of so many rings of cells round them."""
        nodes = np.zeros(len(self.points), bool)
        nodes[self.cells[cells]] = True
        for _ in range(rings):
            nodes[self.cells[nodes[self.cells].any(axis=1)]] = True
        return nodes
