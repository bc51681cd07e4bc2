"""A region of a scan on the U-Net's grid, resampled only where it is asked for."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from dvasmesh.arrays import Floats, Indices
from dvasmesh.deformation.intensity import scan_input, signal_range
from dvasmesh.deformation.unet import STRIDE
from dvasmesh.imaging.resampling import apply_per_axis, linear_weights
from dvasmesh.imaging.volume import Volume

_SLAB = 32


class Grid:
    """It keeps the scan's own axes, turned to run nearest to L, P and S, so every axis order gives the same image.

    Args:
        region: (2, 3) the least and greatest voxel indices of the scan. The default is all of it.

    Attributes:
        signal: an MRA's levels of no signal and of wide arteries within the region, and None for a CT.
    """

    def __init__(
        self, scan: Volume, region: Floats | None, modality: str, spacing: float, device: torch.device
    ) -> None:
        region = np.outer((0, 1), np.array(scan.voxels.shape) - 1.0) if region is None else region
        steps = spacing / scan.spacing
        counts = np.ceil((region[1] - region[0]) / steps / STRIDE).astype(int).clip(1) * STRIDE
        self._order = linear_sum_assignment(-np.abs(scan.affine[:3, :3] / scan.spacing))[1]
        steps[self._order] *= np.sign(scan.affine[np.arange(3), self._order])
        firsts = region.mean(axis=0) - steps * (counts - 1) / 2
        self._weights = [
            linear_weights(first + step * np.arange(count), size, abs(step))
            for first, step, count, size in zip(firsts, steps, counts, scan.voxels.shape, strict=True)
        ]
        to_scan = np.diag([*steps, 1])
        to_scan[:3, 3] = firsts
        self.scan, self.device = scan, device
        self.shape, self.affine = counts[self._order], (scan.affine @ to_scan)[:, [*self._order, 3]]
        self.signal = None if modality == "CT" else signal_range(Volume(self._source(self._weights)[0], scan.affine))

    def image(self, starts: Indices | None = None, stops: Indices | None = None) -> Tensor:
        """Return the U-Net's input for a block of the grid, by default the whole."""
        weights = list(self._weights)
        if starts is not None and stops is not None:
            for axis, start, stop in zip(self._order, starts, stops, strict=True):
                weights[axis] = weights[axis][start:stop]
        voxels, weights = self._source(weights)
        image = torch.zeros([len(matrix) for matrix in weights], device=self.device)
        for start in range(0, len(voxels), _SLAB):  # a whole scan as floats would double the peak memory
            slab = torch.from_numpy(voxels[start : start + _SLAB].astype(np.float32, order="C")).to(self.device)
            slab = slab if self.signal else slab.clamp_(min=-1024)
            across = weights[0][:, start : start + _SLAB]
            if len(rows := np.flatnonzero(across.any(axis=1))):
                image[rows[0] : rows[-1] + 1] += apply_per_axis(slab, [across[rows[0] : rows[-1] + 1], *weights[1:]])
        return scan_input(image, self.signal).permute(self._order.tolist()).contiguous()

    def _source(self, weights: list[Floats]) -> tuple[np.ndarray, list[Floats]]:
        """Return the part of the scan that the weights read, and the weights for that part."""
        crop = tuple(slice(used[0], used[-1] + 1) for used in (np.flatnonzero(each.any(axis=0)) for each in weights))
        return self.scan.voxels[crop], [matrix[:, side] for matrix, side in zip(weights, crop, strict=True)]
