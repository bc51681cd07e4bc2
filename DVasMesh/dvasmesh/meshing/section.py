"""The O-grid on the unit disc that every tube section and every junction sheet is made from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from dvasmesh.arrays import Floats, Indices
from dvasmesh.meshing.options import MeshOptions

CORE_RADIUS = 0.6
"""How far the corners of the core lie from the centre."""


@dataclass(frozen=True)
class Section:
    """A square core with bowed sides, wrapped in rings. Node (a, b) of a section lies at c + r (a u + b v).

    The core's nodes come first, row by row, then the rings from the inside out. Node j of a ring is at the angle
    2 pi j / around. Both axes are mesh lines, so any half fits any other half.

    Attributes:
        around: nodes per ring.
        rings: cell layers between the core and the boundary layers.
        boundary_layers: cell layers along the wall.
        growth: the ratio of one boundary layer's thickness to the next one's.
    """

    around: int
    rings: int = 1
    boundary_layers: int = 0
    growth: float = 1.0

    @property
    def side(self) -> int:
        """Cells along a side of the core."""
        return self.around // 4

    @property
    def core_size(self) -> int:
        return (self.side + 1) ** 2

    @property
    def size(self) -> int:
        return self.core_size + (self.rings + self.boundary_layers) * self.around

    @cached_property
    def circles(self) -> Indices:
        """(layers + 1, around) the nodes of the core's rim and of each ring."""
        side, step = self.side, np.arange(self.side)
        grid = np.arange(self.core_size).reshape(side + 1, side + 1)
        rim = np.r_[grid[side, step], grid[side - step, side], grid[0, side - step], grid[step, 0]]
        return np.vstack([np.roll(rim, -side // 2), np.arange(self.core_size, self.size).reshape(-1, self.around)])

    @property
    def rim(self) -> Indices:
        return self.circles[0]

    @property
    def wall(self) -> Indices:
        return self.circles[-1]

    @cached_property
    def quads(self) -> Indices:
        """(n, 4) the cells, counter-clockwise."""
        grid = np.arange(self.core_size).reshape(self.side + 1, -1)
        wrapped = np.c_[self.circles, self.circles[:, 0]]
        return np.vstack([_quads_of(grid), _quads_of(wrapped)]).astype(np.int32)

    @cached_property
    def nodes(self) -> Floats:
        """(size, 2) positions on the unit disc."""
        along = np.linspace(0, 1, self.side + 1)[:, None]
        angles = (along[:, 0] - 0.5) * np.pi / 2
        # This much bow makes all three cells at a core corner open by 120 degrees.
        bow = np.radians(15) / (1 - 4 / self.around)
        arc_radius = CORE_RADIUS * np.sqrt(0.5) / np.sin(bow)
        offset = arc_radius * np.cos(bow) - CORE_RADIUS * np.sqrt(0.5)
        reach = np.sqrt(arc_radius**2 - (offset * np.sin(angles)) ** 2) - offset * np.cos(angles)
        across, lengthwise = reach * np.cos(angles), reach * np.sin(angles)
        first = (2 * along - 1) * (across - across[0]) + lengthwise[:, None]
        core = np.stack([first, first.T], axis=-1).reshape(-1, 2)
        turn = 2 * np.pi * np.arange(self.around) / self.around
        return self._with_rings(core, np.c_[np.cos(turn), np.sin(turn)], self._depths(core))

    def _depths(self, core: Floats) -> Floats:
        """Return (layers, around, 1) how far along its spoke, from the rim to the wall, each ring's nodes lie."""
        thinning = self.growth ** -np.arange(1.0, self.boundary_layers + 1)
        thickness = thinning * (1 - CORE_RADIUS) / (self.rings + thinning.sum())
        spoke = 1 - np.linalg.norm(core[self.rim], axis=1)
        inner = np.linspace(0, 1, self.rings + 1)[1:, None] * (1 - thickness.sum() / spoke)
        return np.vstack([inner, inner[-1] + np.cumsum(thickness)[:, None] / spoke])[..., None]

    def _with_rings(self, core: Floats, wall: Floats, depths: Floats) -> Floats:
        rim = core[..., None, self.rim, :]
        rings = rim + depths * (wall[..., None, :, :] - rim)
        return np.concatenate([core, rings.reshape(*core.shape[:-2], -1, core.shape[-1])], axis=-2)

    def cut_rings(self, outline: Floats) -> Floats:
        """Return sections (..., size, 3) from sections of the same ``around`` that have one thick ring."""
        core, wall = outline[..., : self.core_size, :], outline[..., self.core_size :, :]
        return self._with_rings(core, wall, self._depths(self.nodes))

    @cached_property
    def mirror(self) -> Indices:
        """The node at (a, -b) for each node (a, b)."""
        grid = np.arange(self.core_size).reshape(self.side + 1, -1)
        return np.r_[grid[:, ::-1].ravel(), self.circles[1:, -np.arange(self.around)].ravel()]

    def turned(self, quarters: int) -> Indices:
        """Return the node that each node lands on after counter-clockwise quarter turns."""
        grid = np.arange(self.core_size).reshape(self.side + 1, -1)
        rings = np.roll(self.circles[1:], -quarters * self.side, axis=1)
        return np.r_[np.rot90(grid, -quarters).ravel(), rings.ravel()]

    def facing(self, quarters: int) -> Indices:
        """Return each node's partner in a section that looks the opposite way and is turned by ``quarters``."""
        return self.mirror[self.turned(quarters)]

    @cached_property
    def fork(self) -> Indices:
        """(3, size) node numbers of the three folded sections of a fork, which share a spine along the a axis.

        Arm k takes its b < 0 half from sheet k and its b > 0 half from sheet k - 1.
        """
        own = np.arange(self.size)
        spine = np.flatnonzero(self.mirror == own)
        lower = np.flatnonzero((self.nodes[:, 1] < 0) & (self.mirror != own))
        sheets = len(spine) + np.arange(3 * len(lower)).reshape(3, -1)
        numbers = np.empty((3, self.size), np.int32)
        numbers[:, spine] = np.arange(len(spine))
        numbers[:, lower] = sheets
        numbers[:, self.mirror[lower]] = np.roll(sheets, 1, axis=0)
        return numbers

    def hexahedra(self, stack: Indices) -> Indices:
        """Return the cells between consecutive sections, given their node numbers (sections, size)."""
        both = np.concatenate([stack[:-1], stack[1:]], axis=1)
        return both.take(np.c_[self.quads, self.quads + self.size].ravel(), axis=1).reshape(-1, 8)

    def wall_quads(self, stack: Indices) -> Indices:
        """Return the outward-facing wall quads of a stack of sections."""
        return _quads_of(stack[:, np.r_[self.wall, self.wall[0]]])[:, ::-1]


@lru_cache
def full_section(around: int, boundary_layers: int, growth: float) -> Section:
    return Section(around, max(round(around / 10), 1), boundary_layers, growth)


def section_for(options: MeshOptions) -> Section:
    """Return the section of the finished mesh."""
    return full_section(options.around, options.boundary_layers, options.growth)


@lru_cache
def outline_section(around: int) -> Section:
    """Return the section with one thick ring, on which junctions are shaped before their rings are cut."""
    return Section(around)


@lru_cache
def refinement(coarse: int, fine: int, degree: int) -> Floats:
    """Return the matrix that takes an outline section of ``coarse`` nodes around to one of ``fine``.

    The polynomial pieces end at the axes and the diagonals, so two sections that share a half still do afterwards.
    """
    source, target = outline_section(coarse), outline_section(fine)
    degree = min(degree, coarse // 8)
    core = _piecewise_lagrange(source.side, target.side, degree)
    ring = _piecewise_lagrange(coarse, fine, degree)[:-1]
    ring[:, 0] += ring[:, -1]
    matrix = np.zeros((target.size, source.size))
    matrix[: target.core_size, : source.core_size] = np.kron(core, core)
    matrix[target.core_size :, source.core_size :] = ring[:, :-1]
    return matrix


def _piecewise_lagrange(cells: int, new_cells: int, degree: int) -> Floats:
    position = np.linspace(0, cells, new_cells + 1)
    first = np.minimum(position // degree * degree, cells - degree).astype(int)
    matrix = np.zeros((new_cells + 1, cells + 1))
    for node in range(degree + 1):
        factors = [(position - first - other) / (node - other) for other in range(degree + 1) if other != node]
        matrix[np.arange(new_cells + 1), first + node] = np.prod(factors, axis=0)
    return matrix


def _quads_of(grid: Indices) -> Indices:
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1).reshape(-1, 4)
