"""Runs the U-Net over a large image in bounded memory."""

from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor

from dvasmesh.deformation.devices import fast_precision
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.unet import STRIDE

_TILE = 140
_HALO = 12


@torch.no_grad()
def predict_volumes(network: Network, image: Tensor) -> list[Tensor]:
    """Return ``network.volumes`` of an image whose sides are multiples of the U-Net's stride."""
    cuts = [np.linspace(0, side // STRIDE, -(-side // _TILE) + 1).round().astype(int) * STRIDE for side in image.shape]
    wholes: list[Tensor] = []
    for tile in product(*map(pairwise, cuts)):
        starts, stops = np.array(tile).T
        firsts = (starts - _HALO).clip(0)
        part = image[box(firsts, stops + _HALO)]
        with fast_precision(image.device):
            volumes = network.volumes(part)
        strides = [len(part) // volume.shape[1] for volume in volumes]
        wholes = wholes or [
            v.new_empty((len(v), *np.array(image.shape) // s)) for v, s in zip(volumes, strides, strict=True)
        ]
        for whole, volume, stride in zip(wholes, volumes, strides, strict=True):
            whole[box(starts // stride, stops // stride)] = volume[
                box((starts - firsts) // stride, (stops - firsts) // stride)
            ]
    return wholes


def box(starts: np.ndarray, stops: np.ndarray) -> tuple:
    """Return the index of a block within the last three axes."""
    return (..., *map(slice, starts.tolist(), stops.tolist()))
