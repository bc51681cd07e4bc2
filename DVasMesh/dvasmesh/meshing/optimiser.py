"""Untangling and smoothing of a small hexahedral mesh whose wall nodes are drawn to a surface."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.meshing.quality import CORNERS

_MEMORY = 8
_SHAPE, _ANGLE = 1.0, 2.0
_FLATTEST = 0.25  # the least ratio of a cell's target lengths


def _corner_edges() -> Floats:
    """Return (24, 8) the differences that give the edge along each axis at each corner."""
    matrix = np.zeros((3, 8, 8), np.float32)
    for axis in range(3):
        in_line = (np.delete(CORNERS[:, None] == CORNERS, axis, axis=2)).all(axis=2)
        matrix[axis] = in_line * (2 * CORNERS[:, axis] - 1)
    return matrix.reshape(24, 8)


_TO_EDGES = _corner_edges()


class Planes(NamedTuple):
    """Springs that draw nodes to planes: node numbers, a point of each plane, its unit normal and the stiffness."""

    nodes: Indices
    feet: Floats
    normals: Floats
    weights: Floats


class Energy(NamedTuple):
    """The settings of the energy.

    Attributes:
        softness: e in the stand-in for D; near zero once no cell is inverted.
        sharpness: the power of the squared inverse scaled Jacobian. Higher favours the worst cells; 0 untangles.
        size: the weight of the size term.
    """

    softness: float = 1e-3
    sharpness: int = 0
    size: float = 0.1


class Optimiser:
    """Minimises the distortion of every cell corner by L-BFGS, in single precision.

    With J a corner's three edges over their target lengths and D its determinant, the energy adds a shape term
    |J|^2 / D^(2/3), a size term (D^2 + 1) / D and a power of the inverse scaled Jacobian. While cells are inverted,
    (D + sqrt(D^2 + e^2)) / 2 stands for D in the denominators (Escobar et al. 2003, Garanzha et al. 2021).
    """

    def __init__(self, points: Floats, cells: Indices, free: Mask) -> None:
        self._start, self._free = points, free
        self._origin = points.mean(axis=0)
        self._scale = float(np.abs(points - self._origin).max())
        self._x = self._to_local(points)
        self._corners = np.ascontiguousarray(cells.T, np.intp) + len(points) * np.arange(3)[:, None, None]
        self._edges = np.empty((3, 3, 8, len(cells)), np.float32)
        self._cofactors = np.empty_like(self._edges)
        self._history: list[tuple[Floats, Floats, float]] = []
        self._energy = Energy()
        self.retarget()

    @property
    def points(self) -> Floats:
        return np.where(self._free[:, None], self._x.T.astype(float) * self._scale + self._origin, self._start)

    def _to_local(self, points: Floats) -> Floats:
        return np.ascontiguousarray(((points - self._origin) / self._scale).T, np.float32)

    def retarget(self) -> None:
        """Take each cell's present mean edge lengths as its ideal ones."""
        edges = (_TO_EDGES @ self._x.take(self._corners)).reshape(self._edges.shape)
        lengths = np.sqrt((edges * edges).sum(axis=0)).mean(axis=1)
        lengths = np.maximum(lengths, _FLATTEST * np.median(lengths, axis=0) + np.float32(1e-6))
        self._inverse_lengths = 1 / lengths[:, None]
        self._history.clear()

    def corner_quality(self) -> Floats:
        """Return each cell's least scaled Jacobian at a corner."""
        volume, squares = self._measure(self._x)
        return (volume / np.sqrt(squares.prod(axis=0) + np.float32(1e-30))).min(axis=0)

    def run(self, planes: Planes, steps: int, energy: Energy) -> None:
        """Take at most so many steps, against the wall as it is seen from the present nodes."""
        if energy != self._energy:
            self._history.clear()
        self._energy = energy
        self._pulled = planes.nodes + self._x.shape[1] * np.arange(3)[:, None]
        self._feet = self._to_local(planes.feet)
        self._normals = np.ascontiguousarray(planes.normals.T, np.float32)
        self._weights = (planes.weights * self._scale**2).astype(np.float32)
        with np.errstate(all="ignore"):
            value, gradient = self._evaluate(self._x, with_stiffness=True)
            for _ in range(steps):
                direction = self._direction(gradient)
                slope = float(np.vdot(direction, gradient))
                length = 1.0
                for _ in range(12):
                    x = self._x + np.float32(length) * direction
                    new_value, new_gradient = self._evaluate(x)
                    if new_value <= value + 1e-4 * length * slope:
                        break
                    length *= 0.3
                else:
                    self._history.clear()
                    return
                step, change = x - self._x, new_gradient - gradient
                curvature = float(np.vdot(step, change))
                if curvature > 1e-12:
                    self._history = [*self._history[1 - _MEMORY :], (step, change, 1 / curvature)]
                self._x, value, gradient = x, new_value, new_gradient

    def _direction(self, gradient: Floats) -> Floats:
        direction, shares = -gradient, []
        for step, change, inverse in reversed(self._history):
            shares.append(inverse * float(np.vdot(step, direction)))
            direction -= shares[-1] * change
        direction = self._precondition(direction)
        if self._history:
            _, change, inverse = self._history[-1]
            direction /= inverse * float(np.vdot(change, self._precondition(change))) + 1e-30
        for (step, change, inverse), share in zip(self._history, reversed(shares), strict=True):
            direction += (share - inverse * float(np.vdot(change, direction))) * step
        return direction

    def _precondition(self, vector: Floats) -> Floats:
        scaled = vector * self._compliance
        at_wall = scaled.take(self._pulled)
        scaled.put(self._pulled, at_wall - self._normals * ((at_wall * self._normals).sum(axis=0) * self._held))
        return scaled

    def _measure(self, x: Floats) -> tuple[Floats, Floats]:
        """Fill the edges and their cofactors; return each corner's determinant and squared edge lengths."""
        edges, cofactors = self._edges, self._cofactors
        np.matmul(_TO_EDGES, x.take(self._corners), out=edges.reshape(3, 24, -1))
        edges *= self._inverse_lengths
        for row in range(3):
            one, two = edges[row - 2], edges[row - 1]
            for axis in range(3):
                target = np.multiply(one[axis - 2], two[axis - 1], out=cofactors[row, axis])
                target -= one[axis - 1] * two[axis - 2]
        volume = np.einsum("ckn,ckn->kn", edges[:, 0], cofactors[:, 0])
        return volume, np.einsum("cakn,cakn->akn", edges, edges)

    def _evaluate(self, x: Floats, with_stiffness: bool = False) -> tuple[float, Floats]:
        energy = self._energy
        volume, squares = self._measure(x)
        volume_squared = volume * volume
        root = np.sqrt(volume_squared + energy.softness**2)
        inverse = 1 / (np.maximum(volume, 0) + energy.softness**2 / 2 / (root + np.abs(volume)))
        by_squares = np.cbrt(inverse * inverse) * (_SHAPE / 3)
        shape = squares.sum(axis=0) * by_squares
        size = (volume_squared + 1) * inverse * (energy.size / 2)
        total, falling = shape + size, shape * (2 / 3) + size
        if energy.sharpness:
            skew = squares.prod(axis=0) * inverse * inverse
            angle = skew * (_ANGLE / energy.sharpness**2)
            for _ in range(energy.sharpness - 1):
                angle *= skew
            total += angle
            angle *= energy.sharpness
            falling += 2 * angle
            by_squares = by_squares + angle / squares
        if with_stiffness:
            self._set_compliance(x, by_squares)
        edges, cofactors = self._edges, self._cofactors
        edges *= 2 * by_squares
        cofactors *= volume * inverse * energy.size - falling / root
        edges += cofactors
        edges *= self._inverse_lengths
        at_corners = _TO_EDGES.T @ edges.reshape(3, 24, -1)
        gradient = np.bincount(self._corners.ravel(), at_corners.ravel(), x.size).astype(np.float32)
        off_wall = ((x.take(self._pulled) - self._feet) * self._normals).sum(axis=0)
        force = self._weights * off_wall
        gradient[self._pulled] += 2 * force * self._normals
        return float(total.sum(dtype=float) + force @ off_wall), gradient.reshape(x.shape) * self._free

    def _set_compliance(self, x: Floats, by_squares: Floats) -> None:
        """Estimate the Hessian's diagonal, which differs by orders of magnitude between large and small cells."""
        per_edge = np.broadcast_to(2 * by_squares * self._inverse_lengths**2, self._edges.shape[1:])
        per_corner = np.abs(_TO_EDGES.T) @ per_edge.reshape(24, -1)
        stiffness = np.bincount(self._corners[0].ravel(), per_corner.ravel(), x.shape[1]) + 1e-12
        self._compliance = (self._free / stiffness).astype(np.float32)
        self._held = (2 * self._weights / (2 * self._weights + stiffness[self._pulled[0]])).astype(np.float32)
