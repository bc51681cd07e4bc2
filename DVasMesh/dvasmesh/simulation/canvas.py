"""A voxel grid on which organs and vessels are painted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from scipy.spatial import ConvexHull
from torch import Tensor

from dvasmesh.arrays import Floats
from dvasmesh.imaging.resampling import apply_per_axis, blur, gaussian_weights, linear_weights
from dvasmesh.imaging.volume import Volume

# Organs are smooth, so their signed distances are worked out on a grid this many millimetres wide.
COARSE = 2.4


@dataclass(frozen=True)
class Stroke:
    """The voxels in and beside some tubes: flat index, signed distance to the wall, and nearest edge."""

    voxels: Tensor
    distances: Tensor
    edges: Tensor


class Canvas:
    """An upright image. A "shape" is a signed distance in millimetres on the coarse grid, negative inside."""

    def __init__(self, bounds: Floats, spacing: float, rng: np.random.Generator) -> None:
        self.origin, self.spacing, self.rng = bounds[0], spacing, rng
        self.size = tuple(int(side / spacing) + 1 for side in bounds[1] - bounds[0])
        self.image = torch.zeros(self.size)
        self._nearest = torch.full((self.image.numel(),), torch.inf)
        counts = [int(side / COARSE) + 2 for side in bounds[1] - bounds[0]]
        self._refine = [
            linear_weights(np.arange(fine) * spacing / COARSE, coarse)
            for fine, coarse in zip(self.size, counts, strict=True)
        ]
        self.points = tensor(np.stack([*np.indices(counts)], axis=-1) * COARSE + self.origin)

    def volume(self, voxels: Tensor) -> Volume:
        return Volume.upright(voxels.numpy(), self.origin, self.spacing)

    def height(self, origin: Floats, direction: Floats) -> Tensor:
        """Return the shape of everything behind a plane."""
        return self.points @ tensor(direction) - float(origin @ direction)

    def ellipsoid(self, centre: Floats, semi_axes: Floats | tuple[float, ...]) -> Tensor:
        return (_length((self.points - tensor(centre)) / tensor(np.asarray(semi_axes))) - 1) * float(min(semi_axes))

    def rod(self, corners: Sequence[Floats], radii: float | list[float]) -> Tensor:
        """Return a thick, bent, tapering tube."""
        shape = torch.full(self.points.shape[:3], torch.inf)
        for start, end in pairwise(tensor(np.c_[corners, np.broadcast_to(radii, len(corners))])):
            offsets, step = self.points - start[:3], end[:3] - start[:3]
            along = (offsets @ step / (step @ step)).clamp_(0, 1)
            distances = _length(offsets - along[..., None] * step)
            shape = torch.minimum(shape, distances - start[3] - along * (end[3] - start[3]))
        return shape

    def hull(self, points: Floats) -> Tensor:
        """Return the rounded convex hull."""
        shape = torch.full(self.points.shape[:3], -torch.inf)
        for planes in tensor(ConvexHull(points).equations).split(16):
            shape = torch.maximum(shape, (self.points @ planes[:, :3].T + planes[:, 3]).amax(dim=-1))
        return blur(shape, 1.5)

    def around(self, rows: Floats) -> Tensor:
        """Return the rough shape of closely sampled tubes, given as (x, y, z, radius) rows."""
        row_at = np.full(self.points.shape[:3], -1)
        cells = np.rint((rows[:, :3] - self.origin) / COARSE).astype(int).clip(0, np.array(row_at.shape) - 1)
        row_at[tuple(cells.T)] = np.arange(len(rows))
        nearest = tensor(rows)[row_at[tuple(distance_transform_edt(row_at < 0, None, False, True))]]
        return _length(self.points - nearest[..., :3]) - nearest[..., 3]

    def ripple(self, grain: float) -> Tensor:
        """Return smooth noise of unit deviation on the coarse grid, with features ``grain`` mm wide."""
        return smooth_noise(self.points.shape[:3], np.full(3, grain / COARSE), self.rng)

    def texture(self, grain: float | Floats) -> Tensor:
        """Return smooth noise of unit deviation on the image's grid."""
        return smooth_noise(self.size, np.broadcast_to(grain, 3) / self.spacing, self.rng)

    def refined(self, coarse: Tensor) -> Tensor:
        return apply_per_axis(coarse, self._refine)

    def read(self, shape: Tensor, points: Floats) -> Floats:
        return Volume.upright(shape.numpy(), self.origin, COARSE).sample(points, outside=np.inf)

    def paint(self, shape: Tensor, value: float | Tensor, roughness: Tensor | None = None) -> None:
        """Fill a shape with a value or an image. ``roughness`` is an image of millimetres added to its distance."""
        near = shape < (COARSE if roughness is None else 3 * COARSE)
        if not near.any():
            return
        box, weights = [], []
        for axis, refine in enumerate(self._refine):
            used = near.any(dim=tuple({0, 1, 2} - {axis})).numpy()
            rows = np.flatnonzero(refine[:, used].any(axis=1))
            if not len(rows):
                return
            box.append(slice(rows[0], rows[-1] + 1))
            weights.append(refine[box[-1]])
        distances = apply_per_axis(shape, weights)
        if roughness is not None:
            distances += roughness[tuple(box)]
        cover = distances.mul_(-1 / self.spacing).add_(0.5).clamp_(0, 1)
        self.image[tuple(box)].lerp_(
            value[tuple(box)] if isinstance(value, Tensor) else torch.tensor(float(value)), cover
        )

    def stroke(self, starts: Floats, ends: Floats, margin: float | None = None) -> Stroke:
        """Return the voxels within ``margin`` of short cones, given by (x, y, z, radius) rows at their two ends."""
        margin = self.spacing / 2 if margin is None else margin
        middles = ((starts + ends)[:, :3] / 2 - self.origin) / self.spacing
        lengths = np.linalg.norm((ends - starts)[:, :3], axis=1)
        reach = np.hypot(np.maximum(starts[:, 3], ends[:, 3]) + margin, lengths / 2) / self.spacing + 0.7
        reach = np.where(((middles > -reach[:, None]) & (middles < self.size + reach[:, None])).all(axis=1), reach, 0)
        limits, strides = torch.tensor(self.size), torch.tensor(self.image.stride())
        parts = [(torch.empty(0, dtype=torch.long), torch.empty(0), torch.empty(0, dtype=torch.long))]
        for radius in np.unique(np.ceil(2 * reach[reach > 0])) / 2:
            ball = torch.cartesian_prod(*[torch.arange(-int(radius), int(radius) + 1)] * 3)
            ball = ball[ball.float().norm(dim=1) <= radius]
            chosen = np.flatnonzero(np.ceil(2 * reach) / 2 == radius)
            cells = np.rint(middles[chosen])
            offsets = tensor(cells * self.spacing + self.origin - starts[chosen, :3])
            distances = _cone_distances(ball * self.spacing, offsets, tensor(starts[chosen]), tensor(ends[chosen]))
            row, column = torch.nonzero(distances < margin, as_tuple=True)
            voxels = torch.from_numpy(cells).long()[row] + ball[column]
            inside = ((voxels >= 0) & (voxels < limits)).all(dim=1)
            flat = (voxels * strides).sum(dim=1)
            parts.append((flat[inside], distances[row, column][inside], torch.from_numpy(chosen)[row[inside]]))
        flat, distances, edges = (torch.cat(part) for part in zip(*parts, strict=True))
        self._nearest.scatter_reduce_(0, flat, distances, "amin")
        best = distances == self._nearest[flat]
        self._nearest[flat] = torch.inf
        return Stroke(flat[best], distances[best], edges[best])

    def cover(self, stroke: Stroke) -> Tensor:
        """Return how much of each of a stroke's voxels is inside the tubes."""
        return (0.5 - stroke.distances / self.spacing).clamp(0, 1)

    def paint_stroke(self, stroke: Stroke, values: float | Floats, opacity: float | Tensor = 1.0) -> None:
        """Fill tubes with one value, or with a value per edge."""
        flat = self.image.view(-1)
        paint = tensor(values)[stroke.edges] if np.ndim(values) else tensor(values)
        flat[stroke.voxels] = flat[stroke.voxels].lerp(paint, self.cover(stroke) * opacity)


def tensor(values: float | Floats) -> Tensor:
    return torch.tensor(np.asarray(values, np.float32))


def smooth_noise(size: tuple[int, ...], grain: Floats, rng: np.random.Generator) -> Tensor:
    """Return noise of unit deviation whose features are ``grain`` (3,) voxels wide."""
    counts = [int(side / width) + 3 for side, width in zip(size, grain, strict=True)]
    weights = [
        gaussian_weights(np.arange(side) / width + 1, count, 0.6)
        for side, width, count in zip(size, grain, counts, strict=True)
    ]
    weights = [matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for matrix in weights]
    return apply_per_axis(torch.from_numpy(rng.standard_normal(counts, np.float32)), weights)


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square() @ torch.ones(3)).sqrt_()  # several times faster than norm() over an axis of 3


def _cone_distances(ball: Tensor, offsets: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Return (n, k) distances from n cones of the k points ``ball + offsets``, given relative to each start."""
    steps = ends[:, :3] - starts[:, :3]
    lengths = steps.norm(dim=1, keepdim=True).clamp(1e-6)
    along = (steps @ ball.T + (steps * offsets).sum(dim=1, keepdim=True)) / lengths
    squares = (ball**2).sum(dim=1) + 2 * offsets @ ball.T + (offsets**2).sum(dim=1, keepdim=True)
    within = torch.minimum(along.clamp(0), lengths)
    # The ends are flattened, because round ones would fill in a short stenosis.
    distances = (squares - along**2 + 2.5 * (along - within) ** 2).clamp_(0).sqrt_()
    return distances - starts[:, 3:] - within / lengths * (ends[:, 3:] - starts[:, 3:])
