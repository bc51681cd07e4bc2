"""Starting from a segmentation, from curves or from a file."""

import threading

import numpy as np
import pytest
import slicer
import slicer.util
from scipy.spatial import KDTree

from dvasmesh.exporting.options import TARGETS
from dvasmesh.formats.graph_json import write_graph
from DVasMeshLib import sources
from DVasMeshLib.result import VesselResult
from DVasMeshLib.volumes import add_volume, between, parent_of, to_ras
from small_vessels import fork, fork_lines, line, mask_of, topology


@pytest.fixture(autouse=True)
def _coarse(module):
    module.ui.aroundBox.setValue(16)


def shifted(scene, node, shift):
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.r_[np.c_[np.eye(3), shift], [[0, 0, 0, 1.0]]])
    node.SetAndObserveTransformNodeID(transform.GetID())


def assert_is_the_fork(editor, shift=0, tolerance=0.5):
    graph = editor.graph
    distances, nearest = KDTree(to_ras(fork().points) + shift).query(
        between(parent_of(editor.result.volume), None, to_ras(graph.points))
    )
    assert topology(graph) == (1, 3, 0)
    assert np.median(distances) < tolerance
    assert np.median(np.abs(graph.radii - fork().radii[nearest])) < 0.15
    assert editor.result.model
    assert editor.result.report["options"]["around"] == 16
    assert not editor.undo_label


@pytest.mark.parametrize("kind", ["label map", "segmentation"])
def test_from_a_segmentation_under_its_own_transform(module, scene, volume, kind):
    mask = mask_of(*fork_lines().values())
    if kind == "segmentation":
        mask.voxels[:12, :6, :12] = 2
    scan = add_volume(mask, "mask")
    node = slicer.app.applicationLogic().GetModuleLogic("Volumes").CreateAndAddLabelVolume(scan, "labels")
    slicer.util.updateVolumeFromArray(node, mask.voxels)
    if kind == "segmentation":
        labels, node = node, scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.CreateDefaultDisplayNodes()
        slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labels, node)
        node.GetDisplayNode().SetSegmentVisibility(node.GetSegmentation().GetNthSegmentID(1), False)
    shifted(scene, node, [10, 20, 30])
    volume.SetOrigin(-5, 0, 10)
    shifted(scene, volume, [-5, 0, 7])
    module.ui.segmentationSelector.setCurrentNode(node)
    module.ui.fromSegmentationButton.click()
    module.wait()
    assert module.editor.result.volume is volume
    assert_is_the_fork(module.editor, [10, 20, 30])


def test_from_curves_with_their_radii_or_a_given_one(module, scene, editor):
    own = editor.result.curves
    scene.RemoveNode(editor.result.node)  # its curves are now anybody's
    plain = scene.AddNewNodeByClass("vtkMRMLMarkupsCurveNode", "RCA")
    slicer.util.updateMarkupsControlPointsFromArray(plain, line((40, 0, 0), (40, 0, 30), 1, step=15)[:, :3])
    module.ui.curveRadius.setValue(1.1)
    module.ui.aroundBox.setValue(16)
    module.ui.fromCurvesButton.click()
    module.wait()
    editable = module.editor.editable
    radii = {name: editable.graph.radii[path.vertices] for name, path in editable.branches.items()}
    assert topology(editable.graph) == (2, 5, 0)
    assert {name: round(values.min(), 1) for name, values in radii.items()} == {
        "LM": 2,
        "LAD": 0.8,
        "LCX": 1.2,
        "RCA": 1.1,
    }
    assert not any(curve.GetDisplayVisibility() for curve in (*own, plain))


def test_from_a_file_with_no_volume(module, tmp_path):
    write_graph(fork(), tmp_path / "graph.json")
    module.ui.vesselFile.setCurrentPath(str(tmp_path / "graph.json"))
    module.ui.fromFileButton.click()
    module.wait()
    assert_is_the_fork(module.editor, tolerance=1e-9)


def test_vessels_of_another_scan_do_not_belong_to_the_volume(module, volume, dialogs, tmp_path):
    write_graph(fork(), tmp_path / "graph.json")
    module.ui.vesselFile.setCurrentPath(str(tmp_path / "graph.json"))
    module.ui.fromFileButton.click()
    module.wait()
    assert module.editor.result.volume is None
    assert "outside the volume" in module.ui.statusLabel.text
    module.ui.targetSelector.setCurrentText(TARGETS["simvascular"])
    module.ui.exportFolder.setCurrentPath(str(tmp_path / "case"))
    module.ui.exportButton.click()
    module.wait()
    assert (dialogs.errors, (tmp_path / "case").is_dir()) == ([], True)


@pytest.mark.parametrize(
    ("button", "advice"),
    [
        ("fromSegmentationButton", "no visible segment"),
        ("fromCurvesButton", "draw open curves"),
        ("fromFileButton", "no such file"),
    ],
)
def test_a_source_with_no_vessel_is_explained(module, scene, dialogs, tmp_path, button, advice):
    scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    module.ui.vesselFile.setCurrentPath(str(tmp_path / "absent.swc"))
    getattr(module.ui, button).click()
    module.wait()
    assert advice in dialogs.errors[0]
    assert VesselResult.in_scene() == []
    assert getattr(module.ui, button).enabled


@pytest.mark.parametrize("how", ["cancel", "close the scene"])
def test_an_interrupted_reading_adds_nothing(module, scene, monkeypatch, how):
    go, earlier = threading.Event(), set(threading.enumerate())
    monkeypatch.setattr(sources, "read_vessels", lambda *_, **__: go.wait(60) and fork())
    module.ui.vesselFile.setCurrentPath("tree.swc")
    module.ui.fromFileButton.click()
    assert module.ui.cancelButton.visible
    module.ui.cancelButton.click() if how == "cancel" else scene.Clear(0)
    go.set()
    for thread in set(threading.enumerate()) - earlier:
        thread.join()
    module.wait()
    assert module.ui.statusLabel.text.startswith("Cancelled")
    assert VesselResult.in_scene() == []
    assert module.ui.fromFileButton.enabled
