"""Runs the U-Net over a large image in bounded memory, and only as far as the arteries go."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, product

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.deformation.devices import fast_precision
from dvasmesh.deformation.maps import Map
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.regridding import Grid
from dvasmesh.deformation.unet import STRIDE

# All in cells, which are STRIDE voxels a side.
_TILE = 36
_HALO = 3  # with 2, a faint vessel can break at a seam
_STEP = 9  # the side of the tiles with which a vessel is followed
_LEAST_VESSEL = 16
_CLEARANCE = 2
_GAP = 5  # as far as a route is bridged
_Tile = tuple[Indices, list[Tensor]]  # the first and last corner, and the volumes between them


class Segmentation:
    """The U-Net's view of the parts of a grid that have been asked for. The rest counts as empty."""

    def __init__(self, network: Network, grid: Grid) -> None:
        self.network, self.grid = network, grid
        self._is_done = np.zeros(grid.shape // STRIDE, bool)
        self._has_ridge = np.zeros_like(self._is_done)
        self._anchor = np.zeros(3, np.int64)
        self._tiles: list[_Tile] = []

    @property
    def is_whole(self) -> bool:
        return bool(self._is_done.all())

    def volumes(self) -> tuple[list[Tensor], Floats]:
        """Return ``network.volumes`` of the least block that holds all that is done, and that block's affine."""
        if len(self._tiles) > 1:
            corners = np.concatenate([block for block, _ in self._tiles])
            self._tiles = [_joined(np.array([corners.min(axis=0), corners.max(axis=0)]), self._tiles)]
        ((block, volumes),) = self._tiles
        return volumes, np.c_[self.grid.affine[:, :3], self.grid.affine @ np.r_[block[0] * STRIDE, 1]]

    def cover_all(self) -> None:
        self._tiles = []
        cuts = [np.linspace(0, side, -(-side // _TILE) + 1).round().astype(int) for side in self._is_done.shape]
        tiles = (self._segmented(np.array(tile).T) for tile in product(*map(pairwise, cuts)))
        self._tiles = [_joined(np.outer((0, 1), self._is_done.shape), tiles)]

    def cover_vessels(self, points: Floats) -> bool:
        """Cover the surroundings of some LPS points, and of every vessel that is met, to its end.

        The first call starts with a large tile round them. Return whether more of a vessel was found near the points.
        """
        shape = np.array(self._is_done.shape)
        cells = np.linalg.solve(self.grid.affine, np.c_[points, np.ones(len(points))].T)[:3].T // STRIDE
        cells = cells.astype(int).clip(0, shape - 1)
        near = np.zeros_like(self._is_done)
        for cell in cells:
            near[box((cell - _GAP).clip(0), cell + _GAP + 1)] = True
        unseen = ~self._is_done
        if not self._tiles:
            self._anchor = np.minimum(cells.mean(axis=0).astype(int) - _TILE // 2, shape - _TILE).clip(0)
            self._tiles.append(self._segmented(np.array([self._anchor, self._anchor + _TILE]).clip(0, shape)))
        while len(wanted := np.argwhere((near | self._around_vessels(near)) & ~self._is_done)):
            for block in _merged(np.unique((wanted - self._anchor) // _STEP, axis=0)):
                self._tiles.append(self._segmented((block * _STEP + self._anchor).clip(0, shape)))
        pieces = self._pieces()
        return bool(np.isin(pieces[unseen & self._has_ridge], pieces[near]).any())

    def _around_vessels(self, near: Mask) -> Mask:
        """Return the surroundings of the ridges that are long, or that reach ``near``."""
        pieces = self._pieces()
        is_vessel = np.bincount(pieces.ravel()) >= _LEAST_VESSEL
        is_vessel[pieces[near]] = True
        return ndimage.maximum_filter(is_vessel[pieces] & self._has_ridge, 2 * _CLEARANCE + 1)

    def _pieces(self) -> Indices:
        return ndimage.label(self._has_ridge, np.ones((3, 3, 3)))[0]

    @torch.no_grad()
    def _segmented(self, block: Indices) -> _Tile:
        first = (block[0] - _HALO).clip(0)
        image = self.grid.image(first * STRIDE, (block[1] + _HALO) * STRIDE)
        with fast_precision(image.device):
            volumes = self.network.volumes(image)
        volumes = [each[box(*(block - first) * (STRIDE * each.shape[1] // len(image)))] for each in volumes]
        self._is_done[box(*block)] = True
        ridges = functional.max_pool3d(volumes[1][None, Map.CENTRE], STRIDE // 2)[0]
        self._has_ridge[box(*block)] = (ridges > 0.25).cpu().numpy()
        return block, volumes


def _merged(places: Indices) -> Iterator[Indices]:
    """Yield blocks that cover some sorted places on a lattice. Neighbours that share a block need no halo between."""
    left = dict.fromkeys(map(tuple, places.tolist()))
    while left:
        block = np.array(next(iter(left))) + np.array([[0], [1]])
        for step in np.eye(3, dtype=int):
            if left.keys() >= set(product(*map(range, block[0], block[1] + step))):
                block[1] += step
        for place in product(*map(range, *block)):
            del left[place]
        yield block


def _joined(whole: Indices, tiles: Iterable[_Tile]) -> _Tile:
    wholes: list[Tensor] = []
    for block, volumes in tiles:
        sides = [each.shape[1] // np.ptp(block[:, 0]) for each in volumes]
        wholes = wholes or [
            each.new_zeros((len(each), *np.ptp(whole, axis=0) * side))
            for each, side in zip(volumes, sides, strict=True)
        ]
        for joined, volume, side in zip(wholes, volumes, sides, strict=True):
            joined[box(*(block - whole[0]) * side)] = volume
    return whole, wholes


def predict_volumes(network: Network, grid: Grid) -> list[Tensor]:
    """Return ``network.volumes`` of the whole grid."""
    seen = Segmentation(network, grid)
    seen.cover_all()
    return seen.volumes()[0]


def box(starts: np.ndarray, stops: np.ndarray) -> tuple:
    """Return the index of a block within the last three axes."""
    return (..., *map(slice, starts.tolist(), stops.tolist()))
