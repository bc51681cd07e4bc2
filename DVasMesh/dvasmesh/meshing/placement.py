"""A plan placed on one graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.block import Block
from dvasmesh.meshing.clusters import Cluster
from dvasmesh.meshing.curve import Frames
from dvasmesh.meshing.ladder import place_planned_block
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.overlaps import keep_apart
from dvasmesh.meshing.plan import BlockPlan, Note, Plan, Port, TubePlan
from dvasmesh.meshing.tube import sweep
from dvasmesh.meshing.vectors import norm

_PORT_SLACK = 0.02  # how far, in radii, a tube may shift under a port before the block has to follow


@dataclass(frozen=True, eq=False)
class Placement:
    """The curves, blocks and overlaps that a plan gives on one graph, in the plan's frame."""

    plan: Plan
    network: Network
    blocks: tuple[Block, ...]
    overlaps: tuple[Note, ...]

    def fits(self, graph: VesselGraph) -> bool:
        """Tell whether a graph has the vertices and edges that the plan was made for."""
        own = self.network.graph
        same_size = len(graph.points) == len(own.points) and len(graph.edges) == len(own.edges)
        return same_size and np.array_equal(self.plan.pose.apply(graph).edges, own.edges)

    def moved_to(self, graph: VesselGraph) -> Placement:
        """Return the same plan on a graph with the same edges. Blocks whose vertices have not changed are kept."""
        before, plan = self.network.graph, self.plan
        network = Network(plan.pose.apply(graph), plan.kept, self.network.fitted)
        changed = (network.graph.points != before.points).any(axis=1) | (network.graph.radii != before.radii)
        overlaps = keep_apart(network, [_cluster_of(network, block) for block in plan.blocks])
        blocks = tuple(
            place_planned_block(network, block_plan, plan.options)
            if _is_touched(network, block_plan, block, changed)
            else block
            for block_plan, block in zip(plan.blocks, self.blocks, strict=True)
        )
        return Placement(plan, network, blocks, tuple(overlaps))


def sweep_between(network: Network, blocks: Sequence[Block], tube: TubePlan) -> tuple[Frames, float]:
    """Sweep a tube between the ports of placed blocks."""

    def frame(port: Port | None) -> Frames | None:
        return None if port is None else blocks[port.block].ports[port.strand]

    return sweep(network.curves[tube.segment], tube, frame(tube.start), frame(tube.end))


def _cluster_of(network: Network, plan: BlockPlan) -> Cluster:
    arms = [(strand.lead, strand.port) for strand in plan.strands if strand.lead and strand.end is None]
    return Cluster({lead: float(network.curve(lead).distances_at(mark)) for lead, mark in arms}, plan.links)


def _is_touched(network: Network, plan: BlockPlan, block: Block, changed: np.ndarray) -> bool:
    if any(changed[network.vertices[link]].any() for link in plan.links):
        return True
    for number, port in block.ports.items():
        strand = plan.strands[number]
        assert strand.lead is not None
        vertices = network.vertices[strand.lead.segment][:: -1 if strand.lead.backward else 1]
        curve = network.curve(strand.lead)
        now = curve.at(curve.distances_at(np.array([strand.port])))
        shift = (norm(now.centres - port.centres) + np.abs(now.radii - port.radii)) / port.radii
        if changed[vertices[: int(strand.port) + 2]].any() or shift + norm(now.tangents - port.tangents) > _PORT_SLACK:
            return True
    return False
