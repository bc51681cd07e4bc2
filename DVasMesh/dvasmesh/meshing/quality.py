"""The strict validity check and the scaled Jacobian of trilinear hexahedra."""

from __future__ import annotations

from itertools import product

import numpy as np

from dvasmesh.arrays import Floats, Indices, Mask

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
"""VTK's corner order on the unit cube."""

_CHUNK = 1024  # cells whose 27 samples fit the processor's cache
_SPLITS = 3
_LERP = np.array([[1, 0], [0.5, 0.5], [0, 1]])
_LATTICE_ORDER = np.lexsort(CORNERS.T[::-1])
_EDGES_TO_LATTICE = np.kron(_LERP, _LERP).astype(np.float32)
_TO_BEZIER_1D = np.array([[1, 0, 0], [-0.5, 2, -0.5], [0, 0, 1]])
_TO_BEZIER = np.kron(np.kron(_TO_BEZIER_1D, _TO_BEZIER_1D), _TO_BEZIER_1D).astype(np.float32)
_HALVES = np.array([[[1, 0, 0], [0.5, 0.5, 0], [0.25, 0.5, 0.25]], [[0.25, 0.5, 0.25], [0, 0.5, 0.5], [0, 0, 1]]])
_TO_OCTANTS = np.stack([np.kron(np.kron(a, b), c) for a, b, c in product(_HALVES, repeat=3)])
_BEZIER_CORNERS = [0, 2, 6, 8, 18, 20, 24, 26]


def scaled_jacobians(points: Floats, cells: Indices) -> Floats:
    """Return each cell's least scaled Jacobian over its corners, edge and face midpoints and centre.

    The value is positive only if the Jacobian is proved positive all through the cell (Johnen et al. 2017): its
    determinant is quadratic along each axis, so it lies within the hull of 27 Bezier coefficients.
    """
    least = np.empty(len(cells), np.float32)
    for first in range(0, len(cells), _CHUNK):
        corners = points.take(cells[first : first + _CHUNK].T[_LATTICE_ORDER], axis=0)
        least[first : first + _CHUNK] = _least(corners.reshape(2, 2, 2, -1, 3))
    return least


def _least(corners: Floats) -> Floats:
    count = corners.shape[3]
    edges = np.empty((3, 3, 2, 2, count), np.float32)
    edges[0] = np.moveaxis(corners[1] - corners[0], -1, 0)
    edges[1] = np.moveaxis(corners[:, 1] - corners[:, 0], -1, 0)
    edges[2] = np.moveaxis(corners[:, :, 1] - corners[:, :, 0], -1, 0)
    slopes = (_EDGES_TO_LATTICE @ edges.reshape(3, 3, 4, count)).reshape(3, 3, 3, 3, count)
    inverse = 1 / np.sqrt(np.einsum("acijn,acijn->aijn", slopes, slopes) + np.float32(1e-36))
    u, v, w = slopes[0][:, None], slopes[1][:, :, None], slopes[2][:, :, :, None]
    volume = u[0] * (v[1] * w[2] - v[2] * w[1])
    volume += u[1] * (v[2] * w[0] - v[0] * w[2])
    volume += u[2] * (v[0] * w[1] - v[1] * w[0])
    bezier = _TO_BEZIER @ volume.reshape(27, count)
    volume *= inverse[0][None]
    volume *= inverse[1][:, None]
    volume *= inverse[2][:, :, None]
    least = np.nan_to_num(volume.reshape(27, count).min(axis=0), nan=-1)
    doubtful = np.flatnonzero((bezier.min(axis=0) <= 0) & (least > 0))
    if len(doubtful):
        least[doubtful[~_is_positive(bezier[:, doubtful].T, _SPLITS)]] = 0
    return least


def _is_positive(bezier: Floats, splits: int) -> Mask:
    """Tell which polynomials (n, 27) are proved positive, halving the undecided ones up to ``splits`` times."""
    proved = bezier.min(axis=1) > 0
    undecided = ~proved & (bezier[:, _BEZIER_CORNERS].min(axis=1) > 0)
    if splits and undecided.any():
        octants = np.einsum("oij,nj->noi", _TO_OCTANTS, bezier[undecided])
        proved[undecided] = _is_positive(octants.reshape(-1, 27), splits - 1).reshape(-1, 8).all(axis=1)
    return proved
