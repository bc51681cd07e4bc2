"""What a run leaves in the scene."""

from ctypes.util import find_library
from dataclasses import replace

import numpy as np
import pytest
import slicer
import slicer.util
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import VTK_HEXAHEDRON
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

from dvasmesh.graph.vessel_graph import VesselGraph
from DVasMeshLib.curves import BRANCH_ATTRIBUTE, add_curves
from DVasMeshLib.result import VesselResult
from stand_ins.launcher import MARKS_IJK, marked_voxels
from stand_ins.views import ThreeDView


def pose(degrees, scales, shift):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * scales
    matrix[:3, 3] = shift
    return matrix


def world_points(curve):
    return slicer.util.arrayFromMarkupsControlPoints(curve, world=True)


def radii(curve):
    return vtk_to_numpy(curve.GetMeasurement("Radius").GetControlPointValues()).copy()


def snapshot(result):
    """Everything about a result that must last."""
    mesh = result.model.GetMesh()
    return {
        "summary": result.summary,
        "graph": [result.graph.points, result.graph.radii, result.graph.edges, result.graph.branch_names],
        "curves": [
            (curve.GetName(), curve.GetAttribute(BRANCH_ATTRIBUTE), curve.GetLocked()) for curve in result.curves
        ],
        "points": [np.c_[world_points(curve), radii(curve)].round(6) for curve in result.curves],
        "nodes": vtk_to_numpy(mesh.GetPoints().GetData()).copy(),
        "cells": vtk_to_numpy(mesh.GetCells().GetConnectivityArray()).copy(),
        "quality": vtk_to_numpy(mesh.GetCellData().GetArray("ScaledJacobian")).copy(),
    }


@pytest.mark.parametrize(
    ("ijk_to_ras", "parent"),
    [
        pytest.param(pose([0, 0, 0], [-0.9, -1.0, 1.1], [40, -20, 300]), None, id="axial"),
        pytest.param(pose([20, -35, 50], [0.9, 1.0, -1.1], [-70, 15, 9]), None, id="left-handed and oblique"),
        pytest.param(
            pose([10, 0, 0], [0.9, 1.0, 1.1], [5, 6, 7]), pose([70, 10, -40], 1, [90, -30, 12]), id="transformed"
        ),
    ],
)
def test_the_result_lies_on_the_vessels(module, scene, ijk_to_ras, parent):
    volume = slicer.util.addVolumeFromArray(marked_voxels(), ijk_to_ras)
    if parent is not None:
        transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        slicer.util.updateTransformMatrixFromArray(transform, parent)
        volume.SetAndObserveTransformNodeID(transform.GetID())
        ijk_to_ras = parent @ ijk_to_ras
    ostium, fork, lad, lcx = MARKS_IJK @ ijk_to_ras[:3, :3].T + ijk_to_ras[:3, 3]

    module.generate()

    (result,) = VesselResult.of_volume(volume)
    curves = {curve.GetName(): curve for curve in result.curves}
    expected = {"LM": ([ostium, fork], [2.0, 1.8]), "LAD": ([fork, lad], [1.8, 1.2]), "LCX": ([fork, lcx], [1.8, 1.4])}
    assert curves.keys() == expected.keys()
    for name, (ends, end_radii) in expected.items():
        np.testing.assert_allclose(world_points(curves[name])[[0, -1]], ends, atol=1e-3)
        np.testing.assert_allclose(radii(curves[name])[[0, -1]], end_radii, atol=1e-3)

    to_world = vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(result.model.GetParentTransformNode(), None, to_world)
    nodes = np.array([to_world.TransformPoint(node) for node in slicer.util.arrayFromModelPoints(result.model)[::7]])
    for mark in (ostium, fork, lad, lcx):
        assert np.linalg.norm(nodes - mark, axis=1).min() < 0.7
    sizes = vtkCellSizeFilter()
    sizes.SetInputData(result.model.GetMesh())
    sizes.Update()
    assert result.model.GetMesh().IsHomogeneous()
    assert result.model.GetMesh().GetCellType(0) == VTK_HEXAHEDRON
    assert vtk_to_numpy(sizes.GetOutput().GetCellData().GetArray("Volume")).min() > 0, "no cell is turned inside out"


def test_results_outlast_another_run_and_a_saved_scene(module, scene, volume, tmp_path):
    module.generate()
    (first,) = VesselResult.of_volume(volume)
    before = snapshot(first)

    module.generate()

    first, second = VesselResult.of_volume(volume)
    np.testing.assert_equal(snapshot(first), before)
    assert (first.model.GetDisplayVisibility(), second.model.GetDisplayVisibility()) == (0, 1)
    names = [node.GetName() for result in (first, second) for node in (result.node, result.model, *result.curves)]
    assert len(set(names)) == len(names), "nodes of one name would be saved to one file"
    assert not any("Doe" in name for name in names)

    saved = [snapshot(first), snapshot(second)]
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(0)
    assert not module.ui.resultBox.visible
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)

    reopened = VesselResult.of_volume(module.ui.volumeSelector.currentNode())
    np.testing.assert_equal([snapshot(result) for result in reopened], saved)
    assert module.ui.resultLabel.text == saved[1]["summary"]
    hierarchy = scene.GetSubjectHierarchyNode()
    folders = [
        {hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)) for node in (each.node, each.model, *each.curves)}
        for each in reopened
    ]
    assert [len(folder) for folder in folders] == [1, 1]
    assert folders[0] != folders[1]


def test_an_invalid_mesh_is_not_shown_and_its_place_is_marked(module, scene, volume, launcher):
    launcher.behave("invalid")
    module.generate()
    (result,) = VesselResult.of_volume(volume)
    assert result.model is None
    assert scene.GetNumberOfNodesByClass("vtkMRMLModelNode") == 0
    assert len(result.curves) == 3
    (places,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    np.testing.assert_allclose(world_points(places), [MARKS_IJK[1] * volume.GetSpacing()], atol=0.01)
    assert "No valid mesh" in module.ui.statusLabel.text
    assert "cells fold at the fork" in module.ui.resultLabel.text
    assert module.ui.generateButton.enabled


def test_deleting_parts_of_a_result_leaves_the_panel_true(module, scene, volume):
    module.generate()
    (result,) = VesselResult.of_volume(volume)
    scene.RemoveNode(result.curves[0])
    scene.RemoveNode(result.model)
    assert len(result.curves) == 2
    assert "hexahedra" not in module.ui.resultLabel.text
    scene.RemoveNode(result.node)
    assert not module.ui.resultBox.visible


@pytest.mark.skipif(not find_library("EGL"), reason="a view needs EGL (Debian: libegl1 and libgl1-mesa-dri)")
def test_a_curve_cannot_be_dragged():
    line = np.linspace([0, 0, 0, 1], [20, 0, 10, 1], 3)
    view = ThreeDView()
    try:
        (curve,) = add_curves(VesselGraph.from_branches([("LM", line)]))
        before = world_points(curve)
        view.drag(before[1], (30, 40))
        np.testing.assert_array_equal(world_points(curve), before)

        curve.SetLocked(False)
        curve.SetNthControlPointLocked(1, False)
        view.drag(before[1], (30, 40))
        assert np.linalg.norm(world_points(curve)[1] - before[1]) > 1, "the same drag moves an unlocked point"
    finally:
        view.close()


def test_a_branch_stays_one_curve_past_its_side_branches():
    trunk = np.linspace([0, 0, 0, 2], [0, 0, 40, 1], 5)
    side = np.linspace(trunk[2], [15, 0, 30, 1], 3)
    graph = VesselGraph.from_branches([("LAD", trunk[::-1]), ("D1", side[::-1])])
    graph = replace(graph, inlets=np.array([4]))  # the lines were given against the flow
    lad, diagonal = add_curves(graph)
    np.testing.assert_array_equal(world_points(lad), trunk[:, :3] * [-1, -1, 1])
    np.testing.assert_array_equal(world_points(diagonal), side[:, :3] * [-1, -1, 1])
