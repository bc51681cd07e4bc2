"""From a block's coarse mesh to one with all its layers and points around."""

from __future__ import annotations

import numpy as np

from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.curve import Frames
from dvasmesh.meshing.optimiser import Energy, Optimiser, Planes
from dvasmesh.meshing.outline import Outline
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.quality import scaled_jacobians
from dvasmesh.meshing.section import outline_section, refinement
from dvasmesh.meshing.smoothing import STEPS, WALL_STIFFNESS
from dvasmesh.meshing.vectors import dot, norm
from dvasmesh.meshing.wall import Wall

_SNAP = 0.06  # a coarse node this near the wall, in radii, is taken to be meant for it
_SLIDE = 0.4  # the share by which a spoke may grow or shrink
_POLISH_BELOW = (0.6, 0.45, 0.35, 0.25)  # the least quality that calls for each round


def refine(plan: BlockPlan, coarse: Outline, ports: dict[int, Frames], wall: Wall | None, around: int) -> Outline:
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
    fine = Outline(plan, [stack[..., :3] for stack in stacks], around, coarse=False)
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
        slid += (kept[nodes] - seen.distance) / lengths * slope / np.maximum(slope**2, 0.4)
        # Only into a throat that the coarse mesh stepped over may a spoke lose more than the usual share.
        slid = np.clip(slid, -np.clip(1 - 0.3 * seen.radius / lengths, _SLIDE, 0.7), _SLIDE)
    fine.points[nodes] += slid[:, None] * spokes
    return fine


def polish(mesh: Outline, wall: Wall) -> float:
    """Optimise the few cells round the worst ones; return the least quality."""
    quality = mesh.quality()
    for attempt, enough in enumerate(_POLISH_BELOW):
        least = float(quality.min())
        if least >= enough:
            break
        free = mesh.nodes_near(quality < max(least, 0.1) + 0.1, 1 + attempt // 2) & mesh.free
        patch = free[mesh.cells].any(axis=1)
        used, cells = np.unique(mesh.cells[patch], return_inverse=True)
        cells = cells.reshape(-1, 8)
        nodes = np.flatnonzero(free[used] & (mesh.rims[used] >= 0))
        if not len(nodes):
            nodes = np.zeros(1, int)
        seen = mesh.look(wall, mesh.points[used[nodes]], used[nodes])
        planes = Planes(
            nodes, mesh.points[used[nodes]], unit(seen.gradient), WALL_STIFFNESS / 3**attempt / seen.radius**2
        )
        optimiser = Optimiser(mesh.points[used], cells, free[used])
        for softness in (0.3, 0.1, 0.03):
            if optimiser.corner_quality().min() < 0.02:
                optimiser.run(planes, STEPS, Energy(softness))
        if optimiser.corner_quality().min() > 0:
            optimiser.run(planes, 2 * STEPS, Energy(sharpness=3))
        polished = scaled_jacobians(optimiser.points, cells)
        if polished.min() > least:
            mesh.points[used], quality[patch] = optimiser.points, polished
    return float(quality.min())
