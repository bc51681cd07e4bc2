"""A voxel array with its place in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from dvasmesh.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan, a mask or a map.

    Attributes:
        voxels: a 3D array of any numeric type and memory order.
        affine: (4, 4) matrix from the array's own indices ``[a, b, c]`` to LPS millimetres.
    """

    voxels: NDArray[Any]
    affine: Floats

    @classmethod
    def upright(cls, voxels: NDArray[Any], origin: Floats, spacing: float | Floats) -> Volume:
        """Return a volume whose three array axes run along L, P and S."""
        affine = np.diag(np.r_[np.broadcast_to(spacing, 3), 1.0])
        affine[:3, 3] = origin
        return cls(voxels, affine)

    @property
    def spacing(self) -> Floats:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def bounds(self) -> Floats:
        """(2, 3) the least and greatest LPS coordinates of the voxels' centres."""
        corners = self.to_points(np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(self.voxels.shape) - 1.0))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def to_points(self, indices: NDArray[Any]) -> Floats:
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_indices(self, points: Floats) -> Floats:
        return (points - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def cropped(self, bounds: Floats) -> Volume:
        """Return a view of the least block that holds what the volume has of a box, given as (2, 3) LPS corners."""
        indices = self.to_indices(np.stack(np.meshgrid(*np.transpose(bounds)), axis=-1).reshape(-1, 3))
        first = indices.min(axis=0).astype(int).clip(0, np.array(self.voxels.shape) - 1)
        stops = np.maximum(np.ceil(indices.max(axis=0)).astype(int), first) + 1
        return Volume(
            self.voxels[tuple(map(slice, first, stops))], np.c_[self.affine[:, :3], self.affine @ [*first, 1]]
        )

    def holds(self, points: Floats, margin: float = 0.0) -> Mask:
        """Return which LPS points (..., 3) lie among the voxels' centres, or within ``margin`` voxels of them."""
        indices = self.to_indices(points)
        return ((indices >= -margin) & (indices <= np.array(self.voxels.shape) - 1 + margin)).all(axis=-1)

    def sample(self, points: Floats, outside: float | None = 0.0) -> Floats:
        """Return the values at LPS points (..., 3), interpolated linearly. With ``outside`` None the edge goes on."""
        indices = np.moveaxis(self.to_indices(points), -1, 0)
        mode = "nearest" if outside is None else "constant"
        return map_coordinates(self.voxels, indices, output=np.float32, order=1, mode=mode, cval=outside or 0.0)
