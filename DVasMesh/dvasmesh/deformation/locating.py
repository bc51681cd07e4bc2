"""A cheap first look, which finds the parts of a scan that are worth the network's time."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.arrays import Floats
from dvasmesh.deformation.intensity import network_input, signal_range
from dvasmesh.deformation.unet import STRIDE
from dvasmesh.imaging.resampling import apply_per_axis, linear_weights
from dvasmesh.imaging.volume import Volume

_MOST_REGIONS = 3
_SLAB = 32


def wide_blood(scan: Volume, modality: str) -> Volume:
    """Return a coarse map from 0 to 1 of bright regions that are too thick to be bone or scalp."""
    strides = np.rint((3.0 if modality == "CT" else 1.5) / scan.spacing).astype(int).clip(1)
    coarse = scan.voxels[tuple(slice(None, None, stride) for stride in strides)].astype(np.float32)
    if modality == "CT":
        blood = (ndimage.minimum_filter(ndimage.uniform_filter(coarse.clip(-200, 600), 2), 3) - 110) / 120
    else:
        floor, level = signal_range(scan)
        blood = (ndimage.minimum_filter(coarse, 2) - floor) / max(level - floor, 1e-30) * 3 - 1.7
    return Volume(blood.clip(0, 1), scan.affine @ np.diag([*strides, 1]))


def candidate_regions(scan: Volume, blood: Volume, anatomy: Anatomy) -> Iterator[Floats]:
    """Yield the likeliest regions first, each as (2, 3) least and greatest voxel indices of the scan."""
    last = np.array(scan.voxels.shape) - 1.0
    sides = np.minimum(anatomy.field / scan.spacing, last)
    thinned = ndimage.uniform_filter(blood.voxels, 3)[::3, ::3, ::3]
    density = ndimage.gaussian_filter(thinned, 25 / (3 * blood.spacing), mode="constant")
    peaks = np.argwhere((density == ndimage.maximum_filter(density, 5)) & (density > 0.1 * density.max()))
    tried: list[Floats] = []
    for peak in peaks[np.argsort(-density[tuple(peaks.T)])]:
        first = (scan.to_indices(blood.to_points(3 * peak)) - sides / 2).clip(0, last - sides)
        if all(np.abs((first - other) * scan.spacing).max() > anatomy.field / 4 for other in tried):
            yield np.array([first, first + sides])
            tried.append(first)
            if len(tried) == _MOST_REGIONS:
                return


def network_image(
    scan: Volume, region: Floats, modality: str, spacing: float, device: torch.device
) -> tuple[Tensor, Floats]:
    """Return a region as the U-Net's input, and its affine.

    The grid keeps the scan's own axes, turned to run nearest to L, P and S, so every axis order gives the same image.
    """
    steps = spacing / scan.spacing
    counts = np.ceil((region[1] - region[0]) / steps / STRIDE).astype(int).clip(1) * STRIDE
    order = linear_sum_assignment(-np.abs(scan.affine[:3, :3] / scan.spacing))[1]
    steps[order] *= np.sign(scan.affine[np.arange(3), order])
    firsts = region.mean(axis=0) - steps * (counts - 1) / 2
    crop = tuple(slice(max(int(low) - 3, 0), int(high) + 5) for low, high in region.T)
    voxels = scan.voxels[crop]
    weights = [
        linear_weights(first - side.start + step * np.arange(count), size, abs(step))
        for first, side, step, count, size in zip(firsts, crop, steps, counts, voxels.shape, strict=True)
    ]
    floor, level = (0.0, 1.0) if modality == "CT" else signal_range(Volume(voxels, scan.affine))
    image = torch.zeros(counts.tolist(), device=device)
    for start in range(0, len(voxels), _SLAB):  # a whole scan as floats would double the peak memory
        slab = torch.from_numpy(voxels[start : start + _SLAB].astype(np.float32, order="C")).to(device)
        slab = slab.clamp_(min=-1024) if modality == "CT" else slab.sub_(floor).div_(max(level - floor, 1e-30))
        across = weights[0][:, start : start + _SLAB]
        if len(rows := np.flatnonzero(across.any(axis=1))):
            image[rows[0] : rows[-1] + 1] += apply_per_axis(slab, [across[rows[0] : rows[-1] + 1], *weights[1:]])
    to_scan = np.diag([*steps, 1])
    to_scan[:3, 3] = firsts
    return network_input(image, modality).permute(order.tolist()).contiguous(), (scan.affine @ to_scan)[:, [*order, 3]]
