"""Choosing the vessel's voxels in a label mask."""

from collections.abc import Callable, Sequence

import numpy as np

from dvasmesh.errors import InputError
from dvasmesh.imaging.volume import Volume

MOST_LABELS = 128
_NO_MASK = "so it is no label mask; use dvasmesh generate for a scan, or threshold it first"


def select_labels(mask: Volume, label: int | Sequence[int] | None, warn: Callable[[str], None]) -> Volume:
    """Return True at the given label or labels, or wherever the mask is not 0."""
    if label is not None:
        wanted = np.atleast_1d(label).tolist()
        inside = np.zeros(mask.voxels.shape, bool)
        for value in wanted:
            if not (found := mask.voxels == value).any():
                raise InputError(f"the mask has no label {value}; it has {_listed(_labels(mask))}")
            inside |= found
        return Volume(inside, mask.affine)
    inside = mask.voxels != 0
    if np.count_nonzero(inside) > 0.75 * inside.size:
        raise InputError(f"most of the image is not 0, {_NO_MASK}")
    labels = _labels(mask)
    if len(labels) > MOST_LABELS or (len(labels) > 1 and any(value != round(value) for value in labels)):
        raise InputError(f"the image has {len(labels):,} grey values, {_NO_MASK}")
    if len(labels) > 1:
        warn(f"took all of the labels {_listed(labels)} as vessel; --label chooses among them")
    return Volume(inside, mask.affine)


def _labels(mask: Volume) -> list[float]:
    return np.unique(mask.voxels[mask.voxels != 0]).tolist()


def _listed(labels: list[float]) -> str:
    return ", ".join(f"{value:g}" for value in labels[:20]) + (" and more" if len(labels) > 20 else "") or "only 0"
