"""Conversion between SimpleITK images and volumes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from dvasmesh.errors import InputError
from dvasmesh.imaging.volume import Volume

MAX_VOXELS = 2**30


def check_size(size: Sequence[int], components: int = 1) -> None:
    """Refuse what cannot be a scan or a mask. ``size`` counts voxels along x, y, z and any further axes."""
    described = " x ".join(map(str, size))
    if components > 1:
        raise InputError(f"each voxel holds {components} values (colour, layers or phases); one grey value is needed")
    if len(size) < 3 or min(size[:3]) < 2:
        raise InputError(f"the image is 2D ({described}); a 3D volume or a whole DICOM folder is needed")
    if math.prod(size[3:]) > 1:
        raise InputError(f"the image is {len(size)}D ({described}); save one phase as a 3D volume")
    if math.prod(size) > MAX_VOXELS:
        raise InputError(f"{described} voxels are past the limit of {MAX_VOXELS:,}; crop the image to the vessels")


def voxels_of(image: sitk.Image) -> NDArray[Any]:
    """Return the image's own memory as an array [z, y, x] that keeps the image alive."""
    return np.asarray(_ImageMemory(image))


def from_itk(image: sitk.Image) -> Volume:
    """Return a volume that shares the image's memory."""
    check_size(image.GetSize(), image.GetNumberOfComponentsPerPixel())
    axes = np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()
    affine = np.eye(4)
    affine[:3] = np.c_[axes[:3, 2::-1], image.GetOrigin()[:3]]
    return Volume(voxels_of(image).reshape(image.GetSize()[2::-1]), affine)


def to_itk(volume: Volume) -> sitk.Image:
    """Return a copy whose x, y and z are the volume's axes nearest to L, P and S, as viewers expect."""
    directions = volume.affine[:3, :3] / volume.spacing
    order = np.argsort(np.abs(directions).argmax(axis=0))
    voxels = volume.voxels.view(np.uint8) if volume.voxels.dtype == bool else volume.voxels
    image = sitk.GetImageFromArray(voxels.transpose(order[::-1]), isVector=False)
    image.SetOrigin(volume.affine[:3, 3].tolist())
    image.SetSpacing(volume.spacing[order].tolist())
    image.SetDirection(directions[:, order].ravel().tolist())
    return image


class _ImageMemory:
    """SimpleITK's array view dangles once its image is freed, and its array copy doubles the memory."""

    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        view = sitk.GetArrayViewFromImage(image)
        self.__array_interface__ = view.__array_interface__ | {"data": (view.ctypes.data, False)}
