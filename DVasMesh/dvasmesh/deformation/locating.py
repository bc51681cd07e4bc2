"""A cheap first look, which finds the parts of a scan that are worth the network's time."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.arrays import Floats
from dvasmesh.deformation.intensity import signal_range
from dvasmesh.imaging.volume import Volume

_MOST_REGIONS = 3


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


def candidate_regions(scan: Volume, blood: Volume, anatomy: Anatomy) -> Iterator[tuple[Floats, Floats]]:
    """Yield the likeliest regions first: (2, 3) least and greatest voxel indices, and the LPS point of most blood."""
    last = np.array(scan.voxels.shape) - 1.0
    sides = np.minimum(anatomy.field / scan.spacing, last)
    thinned = ndimage.uniform_filter(blood.voxels, 3)[::3, ::3, ::3]
    density = ndimage.gaussian_filter(thinned, 25 / (3 * blood.spacing), mode="constant")
    peaks = np.argwhere((density == ndimage.maximum_filter(density, 5)) & (density > 0.1 * density.max()))
    tried: list[Floats] = []
    for peak in peaks[np.argsort(-density[tuple(peaks.T)])]:
        centre = blood.to_points(3 * peak)
        first = (scan.to_indices(centre) - sides / 2).clip(0, last - sides)
        if all(np.abs((first - other) * scan.spacing).max() > anatomy.field / 4 for other in tried):
            yield np.array([first, first + sides]), centre
            tried.append(first)
            if len(tried) == _MOST_REGIONS:
                return
