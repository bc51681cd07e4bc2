"""Meshes and graphs as VTK objects, in LPS millimetres.

The objects share memory with their source where they can. Deep-copy one before changing it.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.util.vtkConstants import VTK_HEXAHEDRON
from vtkmodules.vtkCommonCore import VTK_TYPE_INT32, vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPointSet, vtkPolyData, vtkUnstructuredGrid
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter, vtkXMLUnstructuredGridWriter

from dvasmesh import __version__
from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.branches import downstream_segments
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.hex_mesh import HexMesh


def hex_grid(mesh: HexMesh) -> vtkUnstructuredGrid:
    """Return the hexahedra, with the cell array ``ScaledJacobian``."""
    grid = _with_points(vtkUnstructuredGrid(), mesh.points)
    grid.SetCells(VTK_HEXAHEDRON, _equal_cells(mesh.cells))
    grid.GetCellData().SetScalars(_numbers("ScaledJacobian", mesh.scaled_jacobian))
    return grid


def surface(mesh: HexMesh) -> vtkPolyData:
    """Return the boundary quads, with the cell array ``ModelFaceID``."""
    used = np.zeros(len(mesh.points), bool)
    used[mesh.quads] = True
    skin = _with_points(vtkPolyData(), mesh.points[used])
    skin.SetPolys(_equal_cells(np.cumsum(used, dtype=np.int32)[mesh.quads] - 1))
    skin.GetCellData().SetScalars(_numbers("ModelFaceID", mesh.quad_faces.astype(np.int32, copy=False)))
    return skin


def centerlines(graph: VesselGraph) -> vtkPolyData:
    """Return a polyline per segment, running downstream and sharing its junction points."""
    segments = downstream_segments(graph)
    lines = _with_points(vtkPolyData(), graph.points)
    offsets = np.cumsum([0] + [len(segment.vertices) for segment in segments])
    lines.SetLines(_cells(offsets, np.concatenate([segment.vertices for segment in segments])))
    names = [graph.branch_names[graph.edge_branches[segment.edges[0]]] for segment in segments]
    lines.GetCellData().AddArray(_strings("Branch", names))
    is_inlet = np.isin(np.arange(len(graph.points)), graph.inlets).astype(np.uint8)
    lines.GetPointData().SetScalars(_numbers("Radius", graph.radii))
    lines.GetPointData().AddArray(_numbers("Confidence", graph.confidence))
    lines.GetPointData().AddArray(_numbers("Inlet", is_inlet))
    return lines


def write_xml(data: vtkPointSet, path: Path) -> None:
    """Write a .vtu or .vtp file, tagged as LPS in the way that Slicer reads."""
    tagged = data.NewInstance()
    tagged.ShallowCopy(data)
    tagged.GetFieldData().AddArray(_strings("SPACE", ["LPS"]))
    tagged.GetFieldData().AddArray(_strings("dvasmesh", [__version__]))
    writer = vtkXMLPolyDataWriter() if isinstance(data, vtkPolyData) else vtkXMLUnstructuredGridWriter()
    writer.SetInputData(tagged)
    writer.SetFileName(str(path))
    # Packing would take longer than meshing does, and coordinates barely shrink.
    writer.SetCompressorTypeToNone()
    writer.EncodeAppendedDataOff()
    writer.SetHeaderTypeToUInt64()
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"{path.name} could not be written; the disk may be full")


def _with_points(data: vtkPointSet, coordinates: Floats) -> vtkPointSet:
    points = vtkPoints()
    points.SetData(_numbers("Points", coordinates))
    data.SetPoints(points)
    return data


def _equal_cells(corners: Indices) -> vtkCellArray:
    return _cells(np.arange(0, corners.size + 1, corners.shape[1], dtype=np.int32), corners.ravel())


def _cells(offsets: Indices, connectivity: Indices) -> vtkCellArray:
    # Copies, because a cell array may outlive the Python wrapper that keeps shared memory alive.
    arrays = [numpy_to_vtk(values, deep=True, array_type=VTK_TYPE_INT32) for values in (offsets, connectivity)]
    cells = vtkCellArray()
    cells.SetData(*arrays)
    return cells


def _numbers(name: str, values: NDArray[Any]) -> Any:
    array = numpy_to_vtk(values)
    array.SetName(name)
    return array


def _strings(name: str, values: list[str]) -> vtkStringArray:
    array = vtkStringArray()
    array.SetName(name)
    for value in values:
        array.InsertNextValue(value)
    return array
