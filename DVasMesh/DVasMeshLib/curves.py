"""Shows a vessel graph as markups curves."""

from __future__ import annotations

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import numpy_to_vtk

from dvasmesh.arrays import Floats
from dvasmesh.graph.branches import branch_paths
from dvasmesh.graph.vessel_graph import VesselGraph
from DVasMeshLib.volumes import to_ras

BRANCH_ATTRIBUTE = "DVasMesh.Branch"
"""A curve's branch in the graph. The node's own name may be numbered, or changed by the user."""

_COLOURS = ((1.0, 0.85, 0.1), (0.2, 0.9, 0.4), (0.2, 0.85, 1.0), (1.0, 0.55, 1.0), (1.0, 1.0, 1.0), (1.0, 0.6, 0.2))


def add_curves(graph: VesselGraph) -> list[slicer.vtkMRMLMarkupsCurveNode]:
    """Add a locked curve per branch, running downstream, with a control point and a ``Radius`` value per vertex."""
    curves = []
    for path in branch_paths(graph):
        branch, vertices = graph.edge_branches[path.edges[0]], path.vertices
        name = graph.branch_names[branch]
        curve = add_locked_markups("vtkMRMLMarkupsCurveNode", name, graph.points[vertices])
        curve.SetAttribute(BRANCH_ATTRIBUTE, name)
        curve.SetCurveTypeToLinear()
        curve.SetNumberOfPointsPerInterpolatingSegment(1)
        radius = slicer.vtkMRMLStaticMeasurement()
        radius.SetName("Radius")
        radius.SetUnits("mm")
        radius.SetPrintFormat("")  # keeps it out of the label in the views
        radius.SetControlPointValues(numpy_to_vtk(graph.radii[vertices].astype(np.float64), deep=True))
        curve.AddMeasurement(radius)
        display = curve.GetDisplayNode()
        display.SetSelectedColor(_COLOURS[branch % len(_COLOURS)])
        display.SetUseGlyphScale(False)
        display.SetGlyphSize(0.5)
        display.SetLineThickness(1.0)
        display.SetOccludedVisibility(True)  # the curve lies inside the mesh
        display.SetOccludedOpacity(1.0)
        curves.append(curve)
    return curves


def add_locked_markups(class_name: str, name: str, points: Floats) -> slicer.vtkMRMLMarkupsNode:
    """Add markups at LPS points. They are locked, because the mesh would not follow a point that moved."""
    node = slicer.mrmlScene.AddNewNodeByClass(class_name, slicer.mrmlScene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    with slicer.util.NodeModify(node):
        slicer.util.updateMarkupsControlPointsFromArray(node, to_ras(points))
        for index in range(len(points)):
            node.SetNthControlPointLocked(index, True)
        node.SetFixedNumberOfControlPoints(True)
        node.SetLocked(True)
    return node
