"""Converts between volume nodes (RAS) and the engine's volumes (LPS)."""

from __future__ import annotations

import numpy as np
import slicer
import slicer.util
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from dvasmesh.imaging.volume import Volume

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse
_KJI = [2, 1, 0, 3]  # Slicer's arrays are indexed [k, j, i], and its matrices take (i, j, k)


def to_ras(points: Floats) -> Floats:
    return points @ LPS_TO_RAS[:3, :3]


def affine_of(node: slicer.vtkMRMLScalarVolumeNode) -> Floats:
    """Return the matrix from the node's array indices to LPS, before any parent transform."""
    ijk_to_ras = vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    return (LPS_TO_RAS @ slicer.util.arrayFromVTKMatrix(ijk_to_ras))[:, _KJI]


def scan_of(node: slicer.vtkMRMLScalarVolumeNode) -> Volume:
    """Return the node's voxels, not copied, where the scanner put them: a parent transform is left out."""
    image = node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None:
        raise InputError("The volume holds no image. Load a scan and choose it.")
    if node.GetClassName() != "vtkMRMLScalarVolumeNode" or image.GetNumberOfScalarComponents() != 1:
        raise InputError("The volume is a label map or has several values per voxel. Choose the angiogram itself.")
    return Volume(slicer.util.arrayFromVolume(node), affine_of(node))


def add_volume(scan: Volume, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    return slicer.util.addVolumeFromArray(scan.voxels, (LPS_TO_RAS @ scan.affine)[:, _KJI], name)
