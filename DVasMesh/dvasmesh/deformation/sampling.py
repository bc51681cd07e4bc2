"""The sampling operator, which turns image features into vertex features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dvasmesh.arrays import Floats
from dvasmesh.imaging.resampling import blur

CIRCLES = (0.5, 1.0, 1.5)
POINTS_PER_CIRCLE = 48


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Feature volumes (channels, a, b, c), each keeping every second voxel of the one before.

    Attributes:
        affine: from the first level's indices to LPS millimetres.
    """

    levels: Sequence[Tensor]
    affine: Floats

    @classmethod
    def blurred_from(cls, finest: Tensor, affine: Floats) -> Pyramid:
        middle = blur(finest, 1.5, stride=2)
        return cls([finest, middle, blur(middle, 1.7, stride=2)], affine)

    def level_affine(self, level: int) -> Floats:
        return self.affine @ np.diag([2.0**level] * 3 + [1])

    def read(self, level: int, points: Tensor) -> Tensor:
        """Return the features (..., channels) at LPS points (..., 3), and zero outside the volume."""
        volume = self.levels[level]
        sides = np.array(volume.shape[1:])[:, None]
        to_grid = np.linalg.inv(self.level_affine(level))[:3] * 2 / sides
        to_grid[:, 3:] += 1 / sides - 1
        matrix = points.new_tensor(to_grid[::-1].copy())  # grid_sample names the last axis first
        grid = torch.addmm(matrix[:, 3], points.reshape(-1, 3), matrix[:, :3].T)
        values = functional.grid_sample(volume[None], grid[None, None, None], align_corners=False)
        return values[0, :, 0, 0].T.reshape(*points.shape[:-1], -1)


def circle_directions(tangents: Tensor) -> Tensor:
    """Return (..., 48, 3) unit vectors round each unit tangent (..., 3)."""
    helper = functional.one_hot(tangents.abs().argmin(dim=-1), 3).to(tangents)
    across = functional.normalize(torch.linalg.cross(tangents, helper), dim=-1)
    angles = torch.arange(POINTS_PER_CIRCLE).to(tangents) * (2 * torch.pi / POINTS_PER_CIRCLE)
    return torch.stack([angles.cos(), angles.sin()], dim=1) @ torch.stack(
        [across, torch.linalg.cross(tangents, across)], -2
    )


def sample_circles(
    pyramids: Sequence[Pyramid], level: int, centres: Tensor, radii: Tensor, directions: Tensor
) -> Tensor:
    """Return features (n, vertices, 3, k, channels) at 0.5, 1 and 1.5 radii in k directions.

    The n graphs are shared out evenly, in order, among the pyramids.
    """
    reaches = radii[..., None] * radii.new_tensor(CIRCLES)
    points = centres[:, :, None, None] + reaches[..., None, None] * directions[:, :, None]
    return torch.cat([each.read(level, part) for each, part in zip(pyramids, points.chunk(len(pyramids)), strict=True)])
