"""The stages in which a block's coarse mesh is untangled, inflated and smoothed."""

from __future__ import annotations

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.graph.polyline import unit
from dvasmesh.meshing.optimiser import Energy, Optimiser, Planes
from dvasmesh.meshing.outline import Outline
from dvasmesh.meshing.vectors import dot, norm
from dvasmesh.meshing.wall import Wall

STEPS = 8
"""Optimiser steps between two looks at the wall."""
WALL_STIFFNESS = 300.0

_GOOD, _FAIR = 0.65, 0.45  # the quality at which smoothing stops, and that for which the wall may give way
_STEP_IN_SPOKES = 5.0
_NEAR_WALL = 0.02  # mean distance in radii
_UNTANGLING = (0.5, 0.3, 0.3, 0.18, 0.18, 0.1, 0.1, 0.06, 0.06, 0.03, 0.03)  # the softness of each round
_INFLATING, _SMOOTHING, _YIELDING = 24, 6, 10  # rounds at most


def smooth(mesh: Outline, wall: Wall, *, is_thin: bool) -> bool:
    """Optimise the mesh in place, and tell whether it is valid. Once it is, it stays so."""
    stages = _Stages(mesh, wall)
    if not stages.untangle(is_thin):
        return False
    if not is_thin:
        stages.smooth()
    if is_thin or mesh.wall_errors(wall).mean() > _NEAR_WALL:
        stages.inflate()
        stages.smooth()
    stages.give_way()
    return True


class _Stages:
    def __init__(self, mesh: Outline, wall: Wall) -> None:
        self._mesh, self._wall = mesh, wall
        self._optimiser = Optimiser(mesh.points, mesh.cells, mesh.free)
        self._quality = mesh.quality()
        self._hold = np.ones(len(mesh.wall_nodes))  # the share of its stiffness with which the wall holds each node

    def untangle(self, is_thin: bool) -> bool:
        for attempt, softness in enumerate(_UNTANGLING):
            if self._optimiser.corner_quality().min() > 0.02 and (attempt or is_thin):
                break
            if is_thin:  # nearly valid already; its few inverted cells must turn over, and not shrink away
                self._run(Energy(softness / 4, size=2.0), 0.02, STEPS)
            else:
                self._run(Energy(softness), 0.2, STEPS)
        self._quality = self._mesh.quality()
        return bool(self._quality.min() > 0)

    def inflate(self) -> None:
        """Let the cells grow and slide until the wall is reached or nothing more is gained."""
        errors = [np.inf, np.inf]
        for _ in range(_INFLATING):
            self._optimiser.retarget()
            self._improve(Energy(sharpness=1), 3 * STEPS, 0.5)
            errors.append(float(self._mesh.wall_errors(self._wall).mean()))
            if errors[-1] < _NEAR_WALL or errors[-1] > 0.95 * errors[-3]:
                break

    def smooth(self) -> None:
        self._optimiser.retarget()
        for attempt in range(_SMOOTHING):
            self._improve(Energy(sharpness=2 if attempt else 1), STEPS)
            if self._quality.min() > _GOOD and attempt >= 2:
                break

    def give_way(self) -> None:
        """Loosen the wall round the cells that are still poor, until they are fair."""
        for _ in range(_YIELDING):
            if self._quality.min() > _FAIR:
                break
            self._hold[self._mesh.nodes_near(self._quality <= _FAIR, 1)[self._mesh.wall_nodes]] *= 0.5
            self._improve(Energy(sharpness=3), STEPS)

    def _improve(self, energy: Energy, steps: int, hold: float = 1.0) -> None:
        """Run a round. The energy sees corners alone, so a cell can still twist; then the round is taken back."""
        mesh, before = self._mesh, self._mesh.points
        self._run(energy, hold * self._hold, steps)
        quality = mesh.quality()
        if quality.min() > 0:
            self._quality = quality
        else:
            mesh.points = before
            self._hold[mesh.nodes_near(quality <= 0, 1)[mesh.wall_nodes]] *= 0.2
            self._optimiser = Optimiser(before, mesh.cells, mesh.free)

    def _run(self, energy: Energy, hold: Floats | float, steps: int) -> None:
        mesh, nodes = self._mesh, self._mesh.wall_nodes
        points = mesh.points[nodes]
        seen = mesh.look(self._wall, points, nodes)
        normals, distances = unit(seen.gradient), seen.distance / norm(seen.gradient).clip(0.6)
        # A wall that faces the node's own cell belongs to a neighbour.
        spokes = points - mesh.points[mesh.rims[nodes]]
        facing = np.clip(3 * dot(normals, unit(spokes)) + 0.5, 0.02, 1)
        # Where the mesh is still far too thin, the wall is taken to be one good step away.
        scale = np.minimum(seen.radius, _STEP_IN_SPOKES * norm(spokes) + 1e-9)
        distances = np.maximum(distances, -scale)
        weights = WALL_STIFFNESS * hold * facing / (scale**2 + 9 * distances**2)
        self._optimiser.run(Planes(nodes, points - distances[:, None] * normals, normals, weights), steps, energy)
        mesh.points = self._optimiser.points
