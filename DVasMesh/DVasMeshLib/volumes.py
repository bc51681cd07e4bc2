"""Converts between volume nodes (RAS) and the engine's volumes (LPS)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import slicer
import slicer.util
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse
_KJI = [2, 1, 0, 3]  # Slicer's arrays are indexed [k, j, i], and its matrices take (i, j, k)


def to_ras(points: Floats) -> Floats:
    return points @ LPS_TO_RAS[:3, :3]


def between(
    source: slicer.vtkMRMLTransformNode | None, target: slicer.vtkMRMLTransformNode | None, ras: Floats
) -> Floats:
    """Carry RAS points (n, 3) from under one transform to under another. None stands for the world."""
    transform = vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    return np.array([transform.TransformPoint(point) for point in np.reshape(ras, (-1, 3)).tolist()]).reshape(-1, 3)


def parent_of(node: slicer.vtkMRMLTransformableNode | None) -> slicer.vtkMRMLTransformNode | None:
    return node.GetParentTransformNode() if node else None


def from_world(node: slicer.vtkMRMLTransformableNode | None, ras: Floats) -> Floats:
    """Return points of the views in the node's own LPS frame."""
    return to_ras(between(None, parent_of(node), ras))


def carried(
    graph: VesselGraph, source: slicer.vtkMRMLTransformNode | None, target: slicer.vtkMRMLTransformNode | None
) -> VesselGraph:
    """Return a graph from under one transform as it lies under another. Radii grow as the space round them does."""
    if source is target:
        return graph
    offsets = np.r_[np.zeros((1, 3)), np.eye(3)] * graph.radii[:, None, None]
    moved = between(source, target, to_ras(graph.points)[:, None] + offsets).reshape(-1, 4, 3)
    radii = np.cbrt(np.abs(np.linalg.det(moved[:, 1:] - moved[:, :1])))
    return replace(graph, points=to_ras(moved[:, 0]), radii=radii)


def affine_of(node: slicer.vtkMRMLScalarVolumeNode) -> Floats:
    """Return the matrix from the node's array indices to LPS, before any parent transform."""
    ijk_to_ras = vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    return lps_affine(ijk_to_ras)


def lps_affine(ijk_to_ras: vtkMatrix4x4) -> Floats:
    return (LPS_TO_RAS @ slicer.util.arrayFromVTKMatrix(ijk_to_ras))[:, _KJI]


def scan_of(node: slicer.vtkMRMLScalarVolumeNode) -> Volume:
    """Return the node's voxels, not copied, where the scanner put them: a parent transform is left out."""
    image = node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None:
        raise InputError("The volume holds no image. Load a scan and choose it.")
    if node.GetClassName() != "vtkMRMLScalarVolumeNode" or image.GetNumberOfScalarComponents() != 1:
        raise InputError("The volume is a label map or has several values per voxel. Choose the angiogram itself.")
    return Volume(slicer.util.arrayFromVolume(node), affine_of(node))


def holds(node: slicer.vtkMRMLScalarVolumeNode, points: Floats) -> bool:
    """Tell whether most of some points, in the node's own LPS frame, lie within its image."""
    if node.GetImageData() is None:
        return False
    indices = np.c_[points, np.ones(len(points))] @ np.linalg.inv(affine_of(node))[:3].T
    return bool(((indices > -1) & (indices < node.GetImageData().GetDimensions()[::-1])).all(axis=1).mean() >= 0.5)


def add_volume(scan: Volume, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    return slicer.util.addVolumeFromArray(scan.voxels, (LPS_TO_RAS @ scan.affine)[:, _KJI], name)
