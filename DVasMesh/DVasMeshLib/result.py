"""One run's nodes in the scene."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkUnstructuredGrid
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

from dvasmesh.formats.graph_json import graph_from_dict
from dvasmesh.graph.vessel_graph import VesselGraph
from DVasMeshLib.curves import add_curves, add_locked_markups
from DVasMeshLib.job import Job
from DVasMeshLib.volumes import to_ras

_VOLUME, _CURVE, _MODEL, _PLACES = (f"DVasMesh{role}" for role in ("Volume", "Curve", "Model", "Places"))
_REPORT = "DVasMesh.Report"
_MOST_WARNINGS_SHOWN = 10


@dataclass(frozen=True)
class VesselResult:
    """A view of a text node that holds graph.json and refers to everything drawn from it.

    All state is in the scene, so a saved scene brings a result back whole. The graph is the source, in the volume's
    own LPS frame; the curves and the model only show it. The user may delete any of them.
    """

    node: slicer.vtkMRMLTextNode

    @classmethod
    def of_volume(cls, volume: slicer.vtkMRMLScalarVolumeNode) -> list[VesselResult]:
        """Return the volume's results, the oldest first."""
        texts = slicer.util.getNodesByClass("vtkMRMLTextNode")
        return [cls(node) for node in texts if node.GetNodeReferenceID(_VOLUME) == volume.GetID()]

    @classmethod
    def add(cls, job: Job, volume: slicer.vtkMRMLScalarVolumeNode) -> VesselResult:
        """Add a finished job's result under the volume's transform, and hide the volume's earlier results."""
        graph_text, report_text = (path.read_text(encoding="utf-8") for path in (job.graph, job.report))
        graph, report = graph_from_dict(json.loads(graph_text)), json.loads(report_text)
        grid = _read_grid(job.mesh, report["cells"]) if report["valid"] else None

        for earlier in cls.of_volume(volume):
            for shown in earlier.displayed_nodes:
                shown.SetDisplayVisibility(False)

        # No name comes from the volume's, which may be the patient's and would end up in the names of saved files.
        scene, title = slicer.mrmlScene, report["anatomy"].capitalize()
        node = scene.AddNewNodeByClass("vtkMRMLTextNode", scene.GenerateUniqueName(f"{title} graph"))
        node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
        node.SetText(graph_text)
        node.SetAttribute(_REPORT, report_text)
        node.SetNodeReferenceID(_VOLUME, volume.GetID())
        for curve in add_curves(graph):
            node.AddNodeReferenceID(_CURVE, curve.GetID())
        if grid is not None:
            node.SetNodeReferenceID(_MODEL, _add_model(grid, f"{title} mesh").GetID())
        if report["places"]:
            node.SetNodeReferenceID(_PLACES, _add_places(report["places"]).GetID())

        result = cls(node)
        for shown in result.displayed_nodes:
            shown.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        hierarchy = scene.GetSubjectHierarchyNode()
        folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), scene.GenerateUniqueName(f"{title} vessels"))
        for member in (*result.displayed_nodes, node):
            hierarchy.CreateItem(folder, member)  # moves the item if Slicer has made one already
        return result

    @property
    def graph(self) -> VesselGraph:
        return graph_from_dict(json.loads(self.node.GetText()))

    @property
    def report(self) -> dict[str, Any]:
        """The content of report.json."""
        return json.loads(self.node.GetAttribute(_REPORT))

    @property
    def curves(self) -> list[slicer.vtkMRMLMarkupsCurveNode]:
        return self._referenced(_CURVE)

    @property
    def model(self) -> slicer.vtkMRMLModelNode | None:
        """The hexahedra. An invalid mesh never enters the scene."""
        return self.node.GetNodeReference(_MODEL)

    @property
    def displayed_nodes(self) -> list[slicer.vtkMRMLDisplayableNode]:
        return [node for role in (_MODEL, _CURVE, _PLACES) for node in self._referenced(role)]

    @property
    def summary(self) -> str:
        report = self.report
        if not report["valid"]:
            mesh = (
                "No valid mesh could be made; the curves are kept and the places are marked. Look at the scan there. "
                "The dvasmesh command has mesh settings that may help."
            )
        elif self.model:
            mesh = f"{report['cells']:,} hexahedra, least scaled Jacobian {report['min_scaled_jacobian']:.2f}"
        else:
            mesh = "The mesh has been deleted."
        lines = [mesh, f"Branches: {', '.join(branch['name'] for branch in report['branches'])}"]
        lines.append(f"Computed on: {report['device']}")
        if warnings := report["warnings"]:
            lines += [
                "",
                "To check (positions are in LPS):",
                *(f"- {line}" for line in warnings[:_MOST_WARNINGS_SHOWN]),
            ]
        if len(warnings) > _MOST_WARNINGS_SHOWN:
            lines.append(f"- and {len(warnings) - _MOST_WARNINGS_SHOWN} more")
        return "\n".join(lines)

    def _referenced(self, role: str) -> list[Any]:
        count = self.node.GetNumberOfNodeReferences(role)
        return [node for index in range(count) if (node := self.node.GetNthNodeReference(role, index))]


def _read_grid(path: Path, cells: int) -> vtkUnstructuredGrid:
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    grid = reader.GetOutput()
    if grid.GetNumberOfCells() != cells:  # the reader does not raise
        raise OSError(f"{path.name} could not be read")
    points = vtk_to_numpy(grid.GetPoints().GetData())
    points[:] = to_ras(points)  # a half turn, so no cell is mirrored
    grid.GetPoints().Modified()
    grid.GetFieldData().RemoveArray("SPACE")
    return grid


def _add_model(grid: vtkUnstructuredGrid, name: str) -> slicer.vtkMRMLModelNode:
    model = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode", slicer.mrmlScene.GenerateUniqueName(name))
    model.SetAndObserveMesh(grid)
    model.CreateDefaultDisplayNodes()
    display = model.GetDisplayNode()
    display.SetColor(0.85, 0.25, 0.2)
    display.SetScalarVisibility(False)  # Slicer would colour by ScaledJacobian, with no legend
    display.SetVisibility2D(True)
    display.SetSliceIntersectionOpacity(0.35)  # a cut through cells is filled, and the lumen must show through
    return model


def _add_places(places: list[dict[str, Any]]) -> slicer.vtkMRMLMarkupsFiducialNode:
    positions = np.array([place["position"] for place in places], float)
    points = add_locked_markups("vtkMRMLMarkupsFiducialNode", "Places to check", positions)
    for index, place in enumerate(places):
        points.SetNthControlPointLabel(index, place["kind"])
        points.SetNthControlPointDescription(index, place["message"])
    return points
