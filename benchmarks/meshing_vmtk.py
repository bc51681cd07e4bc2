"""Fill the wall in a dvasmesh output folder with VMTK's tetrahedra. `meshing_speed.py` runs this in VMTK's Python."""

import json
import sys
from pathlib import Path

import vtk
from vmtk import vmtkmeshgenerator
from vtk.util.numpy_support import vtk_to_numpy

EDGE_PER_RADIUS = 0.15  # about 42 edges around a vessel of the mean radius


def read(path: Path) -> vtk.vtkPolyData:
    reader = vtk.vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def open_wall(folder: Path) -> vtk.vtkPolyData:
    surface = read(folder / "surface.vtp")
    surface.BuildLinks()
    for cell, face in enumerate(vtk_to_numpy(surface.GetCellData().GetArray("ModelFaceID"))):
        if face != 1:
            surface.DeleteCell(cell)
    surface.RemoveDeletedCells()
    surface.GetCellData().Initialize()
    triangles, clean = vtk.vtkTriangleFilter(), vtk.vtkCleanPolyData()
    triangles.SetInputData(surface)
    clean.SetInputConnection(triangles.GetOutputPort())
    clean.Update()
    return clean.GetOutput()


def main(folder: Path) -> None:
    radii = vtk_to_numpy(read(folder / "centerlines.vtp").GetPointData().GetArray("Radius"))
    generator = vmtkmeshgenerator.vmtkMeshGenerator()
    generator.Surface = open_wall(folder)
    generator.TargetEdgeLength = EDGE_PER_RADIUS * float(radii.mean())
    generator.Execute()

    writer = vtk.vtkXMLUnstructuredGridWriter()
    writer.SetInputData(generator.Mesh)
    writer.SetFileName(str(folder / "tetrahedra.vtu"))
    writer.SetCompressorTypeToNone()
    writer.Write()
    quality = vtk.vtkMeshQuality()
    quality.SetInputData(generator.Mesh)
    quality.SetTetQualityMeasureToScaledJacobian()
    quality.Update()
    least, _, _, _, count = quality.GetOutput().GetFieldData().GetArray("Mesh Tetrahedron Quality").GetTuple(0)
    (folder / "report.json").write_text(json.dumps({"cells": int(count), "min_scaled_jacobian": least}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
