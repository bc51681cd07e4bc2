"""The order in which layouts are tried on a block: the cheapest and most faithful first, the surest last."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvasmesh.meshing.block import ENOUGH_QUALITY, Block, place_block, tangled_forks, wall_of
from dvasmesh.meshing.branching import split_into_forks
from dvasmesh.meshing.clusters import Cluster
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.plan import BlockPlan
from dvasmesh.meshing.scaffold import Scaffold

_WALL_ERROR_PER_TRY = 0.015  # each layout that has been tried makes this much more mean wall error acceptable


class _Layout(NamedTuple):
    """See ``split_into_forks``; then the (advance, girth) that a fork tries in turn while it starts tangled."""

    merge_within: float
    variant: int
    starts: tuple[tuple[float, float], ...]


_FULL = ((1.0, 1.0),)
_THINNING = ((1.0, 1.0), (1.0, 0.35), (1.0, 0.15), (0.4, 0.15), (0.0, 0.07))
_THIN = ((0.5, 0.15), (0.0, 0.1), (1.0, 0.07), (0.0, 0.04))
_LAYOUTS = (
    _Layout(0.75, 0, _FULL),
    _Layout(0.75, 0, _THINNING),
    _Layout(2.5, 0, _FULL),
    _Layout(2.5, 0, _THINNING),
    _Layout(0.0, 0, _THINNING),
    _Layout(0.75, 0, _THIN),
    _Layout(0.75, 0, ((0.4, 1.0),)),
    _Layout(2.5, 1, _THINNING),
    _Layout(2.5, 2, _THINNING),
    _Layout(np.inf, 0, _THINNING),
    _Layout(0.0, 0, _THIN),
    _Layout(2.5, 3, _THIN),
    _Layout(0.0, 4, _THIN[1:]),
)

_Candidate = tuple[BlockPlan, Scaffold]


def plan_block(network: Network, cluster: Cluster, options: MeshOptions) -> tuple[BlockPlan, Block]:
    """Return the first plan that gives a good block, or else the best one, with its block."""

    def candidates() -> Iterator[_Candidate]:
        for layout in _LAYOUTS:
            strands = split_into_forks(network, cluster, layout.merge_within, layout.variant)
            yield _untangled(network, BlockPlan(strands, cluster.links, (), ()), layout.starts, options)

    return _best(network, candidates(), options)


def place_planned_block(network: Network, plan: BlockPlan, options: MeshOptions) -> Block:
    """Return the best block that the connectivity of a given plan allows."""

    def candidates() -> Iterator[_Candidate]:
        yield plan, Scaffold(network, plan)
        for starts in (_FULL, _THINNING, _THIN):
            yield _untangled(network, plan, starts, None)

    return _best(network, candidates(), options)[1]


def _untangled(
    network: Network, plan: BlockPlan, starts: tuple[tuple[float, float], ...], options: MeshOptions | None
) -> _Candidate:
    """Move each tangled fork on to its next start until none is left. With options, also choose the layers."""
    steps = np.zeros(sum(1 + (strand.end is not None) for strand in plan.strands) // 3, int)
    while True:
        advances, girths = zip(*(starts[step] for step in steps), strict=True)
        plan = replace(plan, advances=advances, girths=girths)
        scaffold = Scaffold(network, plan)
        if options:
            plan = replace(plan, strands=tuple(scaffold.with_layers(strand, options) for strand in plan.strands))
        movable = {fork for fork, step in enumerate(steps) if step < len(starts) - 1}
        tangled = movable and movable & tangled_forks(plan, scaffold)
        if not tangled:
            return plan, scaffold
        steps[list(tangled)] += 1


def _best(network: Network, candidates: Iterable[_Candidate], options: MeshOptions) -> tuple[BlockPlan, Block]:
    tried: dict[BlockPlan, Block] = {}
    for plan, scaffold in candidates:
        if plan not in tried:
            tried[plan] = place_block(plan, scaffold, wall_of(network, plan), options.around)
            best = max(tried.items(), key=lambda pair: (min(pair[1].quality, ENOUGH_QUALITY), -pair[1].wall_error))
            if best[1].quality >= ENOUGH_QUALITY and best[1].wall_error < _WALL_ERROR_PER_TRY * (1 + len(tried)):
                break
    return best
