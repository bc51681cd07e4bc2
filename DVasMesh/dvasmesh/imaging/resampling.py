"""Blurring and regridding as one small matrix per axis, which is far faster than a voxel loop."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dvasmesh.arrays import Floats


def linear_weights(targets: Floats, count: int, width: float = 1.0) -> Floats:
    """Return (len(targets), count) weights that read an axis at fractional indices.

    A ``width`` above 1 widens the tent, so that a coarser grid averages its voxels and does not skip them.
    """
    weights = (1 - np.abs(targets.clip(0, count - 1)[:, None] - np.arange(count)) / max(width, 1.0)).clip(0)
    return weights / weights.sum(axis=1, keepdims=True)


def gaussian_weights(targets: Floats, count: int, sigma: float) -> Floats:
    """Return (len(targets), count) weights that read an axis through a blur of ``sigma`` voxels."""
    exponents = ((targets[:, None] - np.arange(count)) / sigma) ** 2 / 2
    exponents -= exponents.min(axis=1, keepdims=True)
    weights = np.where(exponents < 12, np.exp(-exponents), 0)  # denormal weights would slow every product
    return weights / weights.sum(axis=1, keepdims=True)


def apply_per_axis(voxels: Tensor, weights: Sequence[Floats]) -> Tensor:
    """Return ``voxels`` (..., a, b, c) with each of its last three axes multiplied by a matrix."""
    first, second, third = (torch.as_tensor(matrix, dtype=voxels.dtype, device=voxels.device) for matrix in weights)
    voxels = second @ (voxels @ third.T)
    return (first @ voxels.flatten(-2)).unflatten(-1, voxels.shape[-2:])


def blur(voxels: Tensor, sigma: float, stride: int = 1) -> Tensor:
    """Return ``voxels`` (..., a, b, c) blurred over ``sigma`` voxels, at every ``stride``-th voxel."""
    weights = [gaussian_weights(np.arange(0.0, count, stride), count, sigma) for count in voxels.shape[-3:]]
    return apply_per_axis(voxels, weights)
