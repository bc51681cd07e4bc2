"""What a scanner does to an image: blur, motion, coarse voxels and noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dvasmesh.arrays import Floats
from dvasmesh.imaging.resampling import apply_per_axis, gaussian_weights
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.canvas import smooth_noise


@dataclass(frozen=True)
class Scanner:
    """One acquisition.

    Attributes:
        spacing: the scan's voxel size in millimetres.
        blur: the deviation of its point spread along each axis, in millimetres.
        sharpening: how much the reconstruction overshoots at edges.
        noise: the noise's deviation, in the image's units.
        noise_grain: the width of its speckle, in voxels.
        is_magnitude: whether noise is rectified, as in MR.
    """

    spacing: Floats
    blur: Floats
    sharpening: float
    noise: float
    noise_grain: float
    is_magnitude: bool

    @classmethod
    def random(cls, modality: str, rng: np.random.Generator) -> Scanner:
        pixel, thickness = rng.uniform(0.3, 0.55), rng.uniform(0.45, 0.8)
        if (kind := rng.random()) < 0.18:
            pixel, thickness = rng.uniform(0.7, 1.5), rng.uniform(1.0, 1.5)
        elif kind < 0.42:
            pixel, thickness = rng.uniform(0.35, 0.8), rng.uniform(0.8, 1.5)
        spacing = np.array([pixel, pixel, thickness])
        blur = np.hypot(rng.uniform(0.2, 0.65), spacing * rng.uniform(0.2, 0.45))
        noise = rng.triangular(8, 25, 70) if modality == "CT" else rng.triangular(0.004, 0.015, 0.07)
        noise *= min(1, 0.7 / spacing.prod() ** (1 / 3))
        return cls(spacing, blur, max(0, rng.uniform(-0.6, 0.7)), noise, rng.uniform(0.8, 2.2), modality == "MR")

    def scan(self, image: Volume, rng: np.random.Generator) -> Volume:
        """Return an upright image as this scanner sees it."""
        steps = self.spacing / image.spacing
        offsets = rng.uniform(0, np.minimum(steps, 1))
        weights = []
        for count, step, offset, sigma in zip(
            image.voxels.shape, steps, offsets, self.blur / image.spacing, strict=True
        ):
            sharp, soft = (gaussian_weights(np.arange(offset, count - 1, step), count, sigma * k) for k in (1, 2))
            weights.append(sharp + self.sharpening * (sharp - soft))
        voxels = apply_per_axis(torch.from_numpy(image.voxels).float(), weights)
        voxels += self._speckle(voxels, rng)
        if self.is_magnitude:
            voxels = torch.hypot(voxels, self._speckle(voxels, rng))
        return Volume.upright(voxels.numpy(), image.to_points(offsets), self.spacing)

    def _speckle(self, like: Tensor, rng: np.random.Generator) -> Tensor:
        grain = np.array([self.noise_grain, self.noise_grain, min(self.noise_grain, 1.2)])
        return smooth_noise(like.shape, grain, rng).mul_(self.noise)


def shaken(voxels: Tensor, rng: np.random.Generator) -> Tensor:
    """Return the image with the ghosts that motion leaves within the axial plane."""
    ghosts = [voxels.roll(rng.integers(-3, 4, 2).tolist(), (0, 1)) for _ in range(3)]
    return voxels.lerp(torch.stack(ghosts).mean(dim=0), rng.uniform(0.2, 0.6))
