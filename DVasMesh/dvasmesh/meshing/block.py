"""Node placement in a block: optimise a coarse mesh, refine it onto the wall, and polish what is left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.meshing.crossings import uncross
from dvasmesh.meshing.curve import Curve, Frames
from dvasmesh.meshing.fairing import SAMPLES_PER_RADIUS
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.outline import Outline
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.quality import scaled_jacobians
from dvasmesh.meshing.refining import polish, refine
from dvasmesh.meshing.scaffold import Scaffold
from dvasmesh.meshing.section import outline_section
from dvasmesh.meshing.smoothing import smooth
from dvasmesh.meshing.wall import Wall

COARSE_AROUND = 16
ENOUGH_QUALITY = 0.3


@dataclass(frozen=True, eq=False)
class Block:
    """A placed block.

    Attributes:
        stacks: each strand's outline sections (sections, size, 3).
        ports: the frame of each strand that ends in a port, by strand number.
        quality: the least scaled Jacobian.
        wall_error: how far the wall is from the input's on average, in radii.
        worst_place: where it is farthest.
        crossings: (n, 3) points at which the wall passes through itself.
    """

    stacks: list[Floats]
    ports: dict[int, Frames]
    quality: float
    wall_error: float
    worst_place: Floats
    crossings: Floats


def wall_of(network: Network, plan: BlockPlan) -> Wall:
    """Return the union of the block's vessels: first those that end in a port, in the order of their strands."""
    pieces = []
    for strand in plan.strands:
        if strand.end is None and strand.lead is not None:
            curve = network.curve(strand.lead)
            port = float(curve.distances_at(strand.port))
            pieces.append((curve, port + curve.radius_at(port) / 2))
    pieces += [(network.curves[link], network.curves[link].length) for link in plan.links]
    longest = max(reach / curve.radii[curve.distances <= reach].min() for curve, reach in pieces)
    samples = int(np.clip(1.5 * SAMPLES_PER_RADIUS * longest, 8, 64))
    return Wall(np.array([_even_rows(curve, reach, samples) for curve, reach in pieces]))


def _even_rows(curve: Curve, reach: float, count: int) -> Floats:
    """Return rows (x, y, z, radius) up to a distance. The row nearest a throat takes its radius."""
    rows = np.column_stack(curve.at(np.linspace(0, reach, count))[:2])
    throats = curve.throats[curve.distances[curve.throats] < reach]
    np.minimum.at(rows[:, 3], np.rint(curve.distances[throats] / reach * (count - 1)).astype(int), curve.radii[throats])
    return rows


def tangled_forks(plan: BlockPlan, scaffold: Scaffold) -> set[int]:
    """Return the forks that have inverted cells in one of their strands before any optimisation."""
    section, found = outline_section(COARSE_AROUND), set()
    for strand, stack in zip(plan.strands, scaffold.stacks(plan, section), strict=True):
        cells = section.hexahedra(np.arange(stack.size // 3).reshape(stack.shape[:2]))
        if scaled_jacobians(stack.reshape(-1, 3), cells).min() <= 0:
            found |= {joint.fork for joint in (strand.start, strand.end) if joint}
    return found


def place_block(plan: BlockPlan, scaffold: Scaffold, wall: Wall, around: int) -> Block:
    """Return the block, valid or not."""
    coarse_around = min(around, COARSE_AROUND)
    coarse = Outline(plan, scaffold.stacks(plan, outline_section(coarse_around)), coarse_around, coarse=True)
    ports = {number: scaffold.port(strand) for number, strand in enumerate(plan.strands) if strand.end is None}
    is_valid = smooth(coarse, wall, is_thin=min(plan.girths) < 1)
    fine = refine(plan, coarse, ports, wall if is_valid else None, around)
    quality = polish(fine, wall) if is_valid else float(fine.quality().min())
    if is_valid and quality < ENOUGH_QUALITY:
        plain = refine(plan, coarse, ports, None, around)
        quality, fine = max((quality, fine), (polish(plain, wall), plain), key=lambda pair: pair[0])
    crossings = uncross(fine, min(quality, ENOUGH_QUALITY)) if is_valid else np.empty((0, 3))
    errors = fine.wall_errors(wall)
    stacks: list[Floats] = [fine.points[numbers] for numbers in fine.numbers]
    worst_place = fine.points[fine.wall_nodes[errors.argmax()]]
    return Block(stacks, ports, quality, float(errors.mean()), worst_place, crossings)
