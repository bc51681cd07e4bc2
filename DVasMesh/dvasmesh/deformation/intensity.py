"""Brings scan values to the range that the networks are trained on."""

import numpy as np
import torch
from torch import Tensor

from dvasmesh.imaging.volume import Volume

# In time-of-flight MRA the wide arteries are the brightest few millilitres.
_ARTERY_MILLILITRES = 3.0
# What files that hold only positive numbers add to Hounsfield units.
CT_OFFSET = 1024


def possible_modalities(scan: Volume) -> list[str]:
    """Return what the scan may be, the likeliest first.

    Much lung or fat proves a CT. Other negative values may be a tightly cropped CT, or an MRA's padding or ringing.
    """
    values = _sample_of(scan)
    lung, fat = _share(values, -950, -600), _share(values, -150, -50)
    if lung > 0.005 or fat > 0.05:
        return ["CT"]
    # In a CT that is stored 1024 too high, little lies between lung and fat, and there is much fat and flesh.
    fat_and_flesh = min(4 * _share(values, 880, 980), _share(values, 1030, 1130))
    if fat_and_flesh > max(0.02, _share(values, 450, 750)):
        return ["CT", "MR"]
    return ["MR", "CT"] if fat > 0.002 else ["MR"]


def without_offset(scan: Volume, modality: str) -> Volume:
    """Return a CT in Hounsfield units. It is the scan itself unless its soft tissue lies about 1024 too high."""
    if modality != "CT" or np.quantile(_sample_of(scan), 0.8) < 800:
        return scan
    return Volume(np.subtract(scan.voxels, CT_OFFSET, dtype=np.float32), scan.affine)


def _sample_of(scan: Volume) -> np.ndarray:
    return scan.voxels[::3, ::3, ::3].ravel(order="K")


def _share(values: np.ndarray, low: float, high: float) -> float:
    return float(((values > low) & (values < high)).mean())


def signal_range(scan: Volume) -> tuple[float, float]:
    """Return an MRA's level of no signal and the level of its wide arteries."""
    values = scan.voxels[::2, ::2, ::2]
    arteries = 1000 * _ARTERY_MILLILITRES / (scan.voxels.size * scan.spacing.prod())
    floor, level = np.quantile(values, [0.02, 1 - min(arteries, 0.02)])
    if floor < 0 and level > floor:  # the lowest value may be padding, far below the air
        floor = np.quantile(values[values > floor], 0.02)
    return float(floor), float(level)


def network_input(values: Tensor, modality: str) -> Tensor:
    """Compress Hounsfield units, or MR signal with the wide arteries at 1, to about -2 to 2.5."""
    if modality == "CT":
        return torch.asinh((values.clamp(-1000, 2500) - 100) / 250)
    return 2 * torch.asinh(2 * values.clamp(0, 3)) - 1.5


def scan_input(values: Tensor, signal: tuple[float, float] | None) -> Tensor:
    """The same for a scan's own values. ``signal`` is an MRA's ``signal_range``, and None for a CT."""
    if signal is None:
        return network_input(values, "CT")
    return network_input((values - signal[0]) / max(signal[1] - signal[0], 1e-30), "MR")
