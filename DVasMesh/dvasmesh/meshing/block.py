"""Node placement in a block: optimise a coarse mesh, refine it onto the wall, and polish what is left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.curve import Frames
from dvasmesh.meshing.fairing import SAMPLES_PER_RADIUS
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.optimiser import Energy, Optimiser, Planes
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.quality import scaled_jacobians
from dvasmesh.meshing.scaffold import Scaffold
from dvasmesh.meshing.section import outline_section, refinement
from dvasmesh.meshing.vectors import dot, norm
from dvasmesh.meshing.wall import Wall, WallQuery

COARSE_AROUND = 16

_GOOD, _FAIR = 0.65, 0.45  # the quality at which smoothing stops, and that for which the wall may give way
_WALL_STIFFNESS = 300.0
_UNTANGLING = (0.5, 0.3, 0.3, 0.18, 0.18, 0.1, 0.1, 0.06, 0.06, 0.03, 0.03)  # the softness of each round
_INFLATING, _SMOOTHING, _YIELDING, _POLISHING = 8, 6, 10, 4  # rounds at most
_STEPS = 8  # between two looks at the wall
_SNAP = 0.06  # a coarse node this near the wall, in radii, is taken to be meant for it
_BLEND_FADE = 1.2  # over how many radii before a port the other tubes stop counting


@dataclass(frozen=True, eq=False)
class Block:
    """A placed block.

    Attributes:
        stacks: each strand's outline sections (sections, size, 3).
        ports: the frame of each strand that ends in a port, by strand number.
        quality: the least scaled Jacobian.
        wall_error: how far the wall is from the input's on average, in radii.
        worst_place: where it is farthest.
    """

    stacks: list[Floats]
    ports: dict[int, Frames]
    quality: float
    wall_error: float
    worst_place: Floats


class _Mesh:
    """The outline mesh of a block at one level of detail, and what each of its wall nodes sees."""

    def __init__(self, plan: BlockPlan, stacks: list[Floats], around: int, coarse: bool) -> None:
        self.section = section = outline_section(around)
        self.numbers, count = plan.number_nodes(section, coarse=coarse)
        self.cells = np.vstack([section.hexahedra(numbers) for numbers in self.numbers])
        self.points, self.free = np.empty((count, 3)), np.ones(count, bool)
        self.owners, self.privacy, self.rims = np.zeros(count, int), np.zeros(count), np.full(count, -1)
        owner = 0
        for strand, numbers, stack in zip(plan.strands, self.numbers, stacks, strict=True):
            self.points[numbers] = stack
            self.rims[numbers[:, section.wall]] = numbers[:, section.rim]
            if strand.end is None:
                self.free[numbers[-1]] = False
                rings = stack[1:, section.wall]
                radius = norm(rings[-1, 0] - rings[-1].mean(axis=0))
                nearness = np.maximum(1 - norm(rings - rings[-1]) / (_BLEND_FADE * radius), 0)
                self.privacy[numbers[1:, section.wall]] = 2 * radius * nearness**2
                self.owners[numbers] = owner
                owner += 1
        self.wall_nodes = np.flatnonzero((self.rims >= 0) & self.free)

    def look(self, wall: Wall, points: Floats, nodes: Indices) -> WallQuery:
        return wall.query(points, self.owners[nodes], self.privacy[nodes])


def wall_of(network: Network, plan: BlockPlan) -> Wall:
    """Return the union of the block's vessels: first those that end in a port, in the order of their strands."""
    pieces = []
    for strand in plan.strands:
        if strand.end is None and strand.lead is not None:
            curve = network.curve(strand.lead)
            port = float(curve.distances_at(strand.port))
            pieces.append((curve, port + curve.radius_at(port) / 2))
    pieces += [(network.curves[link], network.curves[link].length) for link in plan.links]
    longest = max(reach / curve.radius_at(reach) for curve, reach in pieces)
    samples = int(np.clip(1.5 * SAMPLES_PER_RADIUS * longest, 8, 48))
    return Wall(np.array([np.column_stack(curve.at(np.linspace(0, reach, samples))[:2]) for curve, reach in pieces]))


def tangled_forks(plan: BlockPlan, scaffold: Scaffold) -> set[int]:
    """Return the forks that have inverted cells in one of their strands before any optimisation."""
    section, found = outline_section(COARSE_AROUND), set()
    for strand, stack in zip(plan.strands, scaffold.stacks(plan, section), strict=True):
        cells = section.hexahedra(np.arange(stack.size // 3).reshape(stack.shape[:2]))
        if scaled_jacobians(stack.reshape(-1, 3), cells).min() <= 0:
            found |= {joint.fork for joint in (strand.start, strand.end) if joint}
    return found


def place_block(plan: BlockPlan, scaffold: Scaffold, wall: Wall, around: int) -> Block:
    coarse_around = min(around, COARSE_AROUND)
    coarse = _Mesh(plan, scaffold.stacks(plan, outline_section(coarse_around)), coarse_around, coarse=True)
    is_valid = _smooth(coarse, wall, is_thin=min(plan.girths) < 1)
    ports = {number: scaffold.port(strand) for number, strand in enumerate(plan.strands) if strand.end is None}
    fine = _refine(plan, coarse, ports, wall if is_valid else None, around)
    quality = _polish(fine, wall) if is_valid else float(scaled_jacobians(fine.points, fine.cells).min())
    if is_valid and quality < _FAIR - 0.15:
        plain = _refine(plan, coarse, ports, None, around)
        quality, fine = max((quality, fine), (_polish(plain, wall), plain), key=lambda pair: pair[0])
    seen = fine.look(wall, fine.points[fine.wall_nodes], fine.wall_nodes)
    errors = np.abs(seen.distance) / seen.radius
    stacks = [fine.points[numbers] for numbers in fine.numbers]
    return Block(stacks, ports, quality, float(errors.mean()), fine.points[fine.wall_nodes[errors.argmax()]])


def _smooth(mesh: _Mesh, wall: Wall, *, is_thin: bool) -> bool:
    """Untangle and smooth the whole mesh; tell whether it is valid. The wall gives way only round poor cells."""
    optimiser, nodes = Optimiser(mesh.points, mesh.cells, mesh.free), mesh.wall_nodes

    def run(energy: Energy, hold: Floats | float) -> Floats:
        seen = mesh.look(wall, mesh.points[nodes], nodes)
        normals, distances = unit(seen.gradient), seen.distance / norm(seen.gradient).clip(0.6)
        # A wall that faces the node's own cell belongs to a neighbour; a far wall is a poor guide.
        spokes = unit(mesh.points[nodes] - mesh.points[mesh.rims[nodes]])
        facing = np.clip(3 * dot(normals, spokes) + 0.5, 0.02, 1)
        weights = _WALL_STIFFNESS * hold * facing / (seen.radius**2 + 9 * distances**2)
        optimiser.run(Planes(nodes, mesh.points[nodes] - distances[:, None] * normals, normals, weights), _STEPS, energy)
        mesh.points = optimiser.points
        return optimiser.corner_quality()

    def is_valid() -> bool:
        return bool(scaled_jacobians(mesh.points, mesh.cells).min() > 0)

    quality = optimiser.corner_quality()
    for attempt, softness in enumerate(_UNTANGLING):
        if quality.min() > 0.02 and (attempt or is_thin):
            break
        # A thin mesh is nearly valid already, and its few inverted cells must not shrink away instead of turning over.
        quality = run(Energy(softness / 4, size=2.0) if is_thin else Energy(softness), 0.02 if is_thin else 0.2)
    if not is_valid():
        return False
    for _ in range(_INFLATING if is_thin else 0):
        optimiser.retarget()
        run(Energy(sharpness=1), 0.3)
    optimiser.retarget()
    for attempt in range(_SMOOTHING):
        quality = run(Energy(sharpness=2 if attempt else 1), 1.0)
        if quality.min() > _GOOD and attempt >= 2:
            break
    hold = np.ones(len(nodes))
    for _ in range(_YIELDING):
        if quality.min() > _FAIR:
            break
        hold[_around(mesh, quality <= _FAIR, 1)[nodes]] *= 0.5
        quality = run(Energy(sharpness=3), hold)
    return is_valid()


def _refine(plan: BlockPlan, coarse: _Mesh, ports: dict[int, Frames], wall: Wall | None, around: int) -> _Mesh:
    """Return the mesh with all its layers, its wall nodes slid along their spokes onto the wall.

    Where the coarse mesh had to leave the wall, the fine one keeps that distance. Without a wall the coarse cells
    are merely cut up, which keeps their quality.
    """
    values = np.c_[coarse.points, np.zeros(len(coarse.points))]
    if wall:
        distance, _, radius = coarse.look(wall, coarse.points[coarse.wall_nodes], coarse.wall_nodes)
        values[coarse.wall_nodes, 3] = distance - np.clip(distance, -_SNAP * radius, _SNAP * radius)
    matrix = refinement(coarse.section.around, around, 2 if wall else 1)
    stacks = []
    for number, (strand, numbers) in enumerate(zip(plan.strands, coarse.numbers, strict=True)):
        sections = matrix @ values[numbers]
        if number in ports:
            sections[-1, :, :3] = ports[number].sections(outline_section(around).nodes)[0]
        layer = np.repeat(np.arange(len(strand.splits)), strand.splits)
        share = np.concatenate([np.arange(count) / count for count in strand.splits])[:, None, None]
        stacks.append(np.vstack([(1 - share) * sections[layer] + share * sections[layer + 1], sections[-1:]]))
    fine = _Mesh(plan, [stack[..., :3] for stack in stacks], around, coarse=False)
    if not wall:
        return fine
    kept = np.empty(len(fine.points))
    for numbers, stack in zip(fine.numbers, stacks, strict=True):
        kept[numbers] = stack[..., 3]
    nodes = fine.wall_nodes
    spokes = fine.points[nodes] - fine.points[fine.rims[nodes]]
    lengths, slid = norm(spokes), np.zeros(len(nodes))
    for _ in range(2):
        seen = fine.look(wall, fine.points[nodes] + slid[:, None] * spokes, nodes)
        slope = dot(seen.gradient, spokes) / lengths
        slid = np.clip(slid + (kept[nodes] - seen.distance) / lengths * slope / np.maximum(slope**2, 0.4), -0.4, 0.4)
    fine.points[nodes] += slid[:, None] * spokes
    return fine


def _polish(mesh: _Mesh, wall: Wall) -> float:
    """Optimise the few cells round the worst ones; return the least quality."""
    quality = scaled_jacobians(mesh.points, mesh.cells)
    for attempt in range(_POLISHING):
        least = float(quality.min())
        if least >= _FAIR + 0.1 - 0.1 * attempt:
            break
        free = _around(mesh, quality < max(least, 0.1) + 0.1, 1 + attempt // 2) & mesh.free
        patch = free[mesh.cells].any(axis=1)
        used, cells = np.unique(mesh.cells[patch], return_inverse=True)
        cells = cells.reshape(-1, 8)
        nodes = np.flatnonzero(free[used] & (mesh.rims[used] >= 0))
        if not len(nodes):
            nodes = np.zeros(1, int)
        seen = mesh.look(wall, mesh.points[used[nodes]], used[nodes])
        planes = Planes(nodes, mesh.points[used[nodes]], unit(seen.gradient), _WALL_STIFFNESS / 3**attempt / seen.radius**2)
        optimiser = Optimiser(mesh.points[used], cells, free[used])
        for softness in (0.3, 0.1, 0.03):
            if optimiser.corner_quality().min() < 0.02:
                optimiser.run(planes, _STEPS, Energy(softness))
        if optimiser.corner_quality().min() > 0:
            optimiser.run(planes, 2 * _STEPS, Energy(sharpness=3))
        polished = scaled_jacobians(optimiser.points, cells)
        if polished.min() > least:
            mesh.points[used], quality[patch] = optimiser.points, polished
    return float(quality.min())


def _around(mesh: _Mesh, cells: Mask, rings: int) -> Mask:
    """Return the nodes of the given cells and of so many rings of cells round them."""
    nodes = np.zeros(len(mesh.points), bool)
    nodes[mesh.cells[cells]] = True
    for _ in range(rings):
        nodes[mesh.cells[nodes[mesh.cells].any(axis=1)]] = True
    return nodes
