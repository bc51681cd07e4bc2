"""The order in which layouts and optimiser settings are tried on a block, cheapest and most faithful first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dvasmesh.meshing.block import Block, Effort, place_block, wall_of
from dvasmesh.meshing.branching import split_into_forks
from dvasmesh.meshing.clusters import Cluster
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.scaffold import Scaffold

# Each rung holds the wall more loosely than the last, and settles for the quality beside it.
_RUNGS = (
    (Effort(stiffness=300, untangling=12, smoothing=6), 0.35),
    (Effort(stiffness=40, untangling=24, smoothing=10), 0.3),
    (Effort(stiffness=5, untangling=40, smoothing=14), 0.25),
    (Effort(stiffness=0.2, untangling=60, smoothing=20), 0.2),
)
# Junctions nearer than so many radii are paired afresh; the variant of the pairing; how far the forks advance.
_LAYOUTS = (
    (0.75, 0, 1.0),
    (2.5, 0, 1.0),
    (0.75, 0, 0.4),
    (0.0, 0, 1.0),
    (2.5, 0, 0.4),
    (np.inf, 0, 1.0),
    *((2.5, variant, 1.0) for variant in range(1, 6)),
)

Candidate = tuple[BlockPlan, Scaffold]


def plan_block(network: Network, cluster: Cluster, options: MeshOptions) -> tuple[BlockPlan, Block]:
    """Return the first plan that gives a good block, or else the best one, with its block."""
    return _climb(network, _candidates(network, cluster, options), options)


def place_planned_block(network: Network, plan: BlockPlan, options: MeshOptions) -> Block:
    """Return the best block that a given plan allows."""
    return _climb(network, [(plan, Scaffold(network, plan))], options)[1]


def _candidates(network: Network, cluster: Cluster, options: MeshOptions) -> Iterator[Candidate]:
    seen = set()
    for merge_within, variant, advance in _LAYOUTS:
        plan = BlockPlan(split_into_forks(network, cluster, merge_within, variant), cluster.links, advance)
        if plan not in seen:
            seen.add(plan)
            scaffold = Scaffold(network, plan)
            yield replace(plan, strands=tuple(scaffold.with_layers(each, options) for each in plan.strands)), scaffold


def _climb(network: Network, candidates: Iterable[Candidate], options: MeshOptions) -> tuple[BlockPlan, Block]:
    best: tuple[BlockPlan, Block] | None = None
    for effort, enough in _RUNGS:
        if best and best[1].quality >= enough:
            break
        tried = []
        for plan, scaffold in candidates:
            tried.append((plan, scaffold))
            to_beat = max(best[1].quality, 0) if best else -np.inf
            block = place_block(plan, scaffold, wall_of(network, plan), options.around, effort, to_beat)
            if block and (not best or block.quality > best[1].quality):
                best = plan, block
                if block.quality >= enough:
                    return best
        candidates = tried
    assert best is not None
    return best
