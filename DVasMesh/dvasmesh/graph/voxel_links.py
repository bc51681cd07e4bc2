"""Sparse graphs over chosen voxels."""

import itertools

import numpy as np

from dvasmesh.arrays import Indices

_FORWARD_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def touching_pairs(voxels: Indices) -> Indices:
    """Return (m, 2) pairs of rows that share a face, edge or corner. Rows are in ``np.argwhere`` order."""
    size = voxels.max(axis=0, initial=0) + 2  # the spare layer stops rows from wrapping round
    strides = np.array([size[1] * size[2], size[2], 1])
    keys = voxels @ strides
    pairs = []
    for step in _FORWARD_STEPS @ strides:
        found = np.searchsorted(keys, keys + step).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[found] == keys + step)
        pairs.append(np.c_[rows, found[rows]])
    return np.concatenate(pairs)
