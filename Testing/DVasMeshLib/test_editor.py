"""Edits by mouse, by button and in other modules, and what the scene does meanwhile."""

import re
import threading
import zipfile

import numpy as np
import pytest
import slicer
import slicer.util
from scipy.spatial import KDTree
from vtkmodules.util.numpy_support import vtk_to_numpy

import dvasmesh
from dvasmesh.editing.branches import renamed, split
from dvasmesh.editing.points import with_radius
from dvasmesh.errors import InputError
from DVasMeshLib import editors, mesh_keeper
from DVasMeshLib.curves import curves_by_branch
from DVasMeshLib.navigation import show_whole
from DVasMeshLib.result import Role
from DVasMeshLib.volumes import between, parent_of, to_ras
from stand_ins import python_qt
from stand_ins.launcher import wait_until


def curve(editor, branch):
    return curves_by_branch(editor.result)[branch]


def shown(editor, branch):
    return slicer.util.arrayFromMarkupsControlPoints(curve(editor, branch), world=True)


def wall_gap(editor, ras):
    """Return the distance from a point to the wall on show."""
    return KDTree(slicer.util.arrayFromModelPoints(editor.result.wall)).query(ras)[0]


def assert_in_step(editor):
    """The curves, their radii, the stored graph and the mesh all say the same."""
    editable, result = editor.editable, editor.result
    assert result.editable.digest == editable.digest
    assert curves_by_branch(result).keys() == editable.branches.keys()
    for branch in editable.branches:
        handles = editable.handles_of(branch)
        expected = between(parent_of(result.volume), None, to_ras(editable.graph.points[handles]))
        np.testing.assert_allclose(shown(editor, branch), expected, atol=1e-4)
        radii = curve(editor, branch).GetMeasurement("Radius").GetControlPointValues()
        np.testing.assert_array_equal(vtk_to_numpy(radii), editable.graph.radii[handles])
    assert editor.is_current
    nodes = KDTree(slicer.util.arrayFromModelPoints(result.model))
    assert (nodes.query(to_ras(editable.graph.points))[0] < editable.graph.radii).all()


@pytest.fixture
def held_mesher(monkeypatch):
    """An event that each meshing waits for."""
    go, real = threading.Event(), mesh_keeper.mesh_edited
    monkeypatch.setattr(mesh_keeper, "mesh_edited", lambda *arguments: go.wait(60) and real(*arguments))
    yield go
    go.set()


def test_the_wall_follows_a_drag_in_3d_and_undo_is_exact(module, editor, views):
    show_whole(editor.result)
    before, start, gaps = editor.editable, shown(editor, "LM")[0], []

    views.three_d.drag(start, (60, 0), 3, lambda: gaps.append(wall_gap(editor, shown(editor, "LM")[0])))

    end = shown(editor, "LM")[0]
    assert np.linalg.norm(end - start) > 6
    assert end[1] == pytest.approx(start[1], abs=0.01), "the point stays at its depth, and does not jump to the wall"
    assert gaps == pytest.approx([2.0] * 3, abs=0.05)
    assert (module.ui.branchSelector.currentText, module.ui.pointNumber.value) == ("LM", 1)
    assert module.ui.resultLabel.text.startswith("Updating")
    module.wait()
    assert_in_step(editor)
    after = editor.editable
    module.ui.undoButton.click()
    assert editor.editable is before
    assert not module.ui.undoButton.enabled, "a drag is one step"
    module.wait()
    assert_in_step(editor)
    module.ui.redoButton.click()
    assert editor.editable is after


def test_a_junction_dragged_in_a_slice_moves_as_one_point(module, editor, views):
    junction, spreads = shown(editor, "LAD")[0], []
    views.red.centre_on(junction, 52)

    def measure():
        ends = [shown(editor, "LM")[-1], shown(editor, "LAD")[0], shown(editor, "LCX")[0]]
        spreads.append(np.ptp(ends, axis=0).max())

    views.red.drag(junction, (0, 20), 2, measure)
    module.wait()

    assert spreads == [0, 0]
    np.testing.assert_allclose(shown(editor, "LCX")[0] - junction, [0, 2, 0], atol=0.15)
    assert_in_step(editor)


def test_a_drag_that_rests_is_meshed_and_stays_one_step(module, editor, views):
    start, before = shown(editor, "LM")[0], editor.editable
    views.red.centre_on(start, 52)
    seen = [before]

    def rest():
        wait_until(lambda: editor.editable is not seen[-1], 20)
        seen.append(editor.editable)

    views.red.drag(start, (20, 0), 2, rest)
    module.wait()
    assert_in_step(editor)
    editor.undo()
    assert editor.editable is before


def test_an_edit_after_the_s_key_is_a_step_of_its_own(module, editor, views):
    point, first = shown(editor, "LAD")[1], editor.editable
    views.red.centre_on(point + np.array([0, 0, 0.3]), 52)
    views.red.press_key(point, "s", "s")
    wait_until(lambda: editor.editable is not first, 5)
    snapped = editor.editable
    views.red.hover(point + np.array([15, 10, 0]))
    curve(editor, "LCX").SetName("Cx")
    wait_until(lambda: editor.editable is not snapped, 5)
    editor.undo()
    assert editor.editable is snapped


def test_ctrl_click_inserts_a_point_and_the_delete_key_removes_it(module, editor, views):
    show_whole(editor.result)
    radii, count = editor.graph.radii, len(shown(editor, "LCX"))
    middle = shown(editor, "LCX")[-2:].mean(axis=0)
    views.three_d.click(middle, ctrl=True)
    module.wait()
    assert (len(shown(editor, "LCX")), editor.undo_label) == (count + 1, "Insert a point")
    assert_in_step(editor)

    views.three_d.press_key(shown(editor, "LCX")[-2], "Delete", "\x7f")
    module.wait()
    assert (len(shown(editor, "LCX")), editor.undo_label) == (count, "Delete a point")
    np.testing.assert_array_equal(editor.graph.radii, radii)
    assert_in_step(editor)


MARKUPS_EDITS = {
    "move": lambda lad: lad.SetNthControlPointPosition(1, -9, -9, 8),
    "insert": lambda lad: lad.InsertControlPoint(1, [-7, -10, 4]),
    "append": lambda lad: lad.AddControlPoint([-19, -7, 30]),
    "delete": lambda lad: lad.RemoveNthControlPoint(1),
    "resample": lambda lad: lad.ResampleCurveWorld(2.0),
    "rename": lambda lad: lad.SetName("Ramus ü; 50%"),
}


@pytest.mark.parametrize("edit", MARKUPS_EDITS)
def test_the_stenosis_survives_an_edit_in_the_markups_module(module, editor, edit):
    before, lad = editor.editable, curve(editor, "LAD")
    MARKUPS_EDITS[edit](lad)
    module.wait()
    assert editor.editable is not before
    assert lad in editor.result.curves
    assert lad.GetName() in editor.editable.branches
    np.testing.assert_array_equal(editor.graph.radii[: len(before.graph.radii)], before.graph.radii)
    assert [place.kind for place in editor.places] == ["stenosis"]
    assert_in_step(editor)
    editor.undo()
    assert (editor.editable, lad.GetName(), editor.undo_label) == (before, "LAD", "")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda editor: curve(editor, "LAD").RemoveNthControlPoint(0), "where branches meet"),
        (lambda editor: curve(editor, "LAD").SetName("LCX"), "named LCX already"),
        (lambda editor: curve(editor, "LAD").SetNthControlPointPosition(1, 1e9, 0, 0), "past the limit"),
        (lambda editor: curve(editor, "LAD").SwapControlPoints(1, 2), "keep their order"),
        (lambda editor: editor.result.node.SetText("{"), "not valid JSON"),
    ],
)
def test_what_cannot_be_an_edit_is_put_back(module, editor, spoil, reason):
    before = editor.editable
    spoil(editor)
    module.wait()
    assert editor.editable is before
    assert reason in module.ui.noticeLabel.text
    assert curve(editor, "LAD").GetName() == "LAD"
    assert_in_step(editor)


def test_resampling_a_curve_leaves_the_stenosis_where_it_is(module, editor):
    digest = editor.editable.digest
    curve(editor, "LAD").ResampleCurveWorld(2.0)
    module.wait()
    assert (editor.editable.digest, editor.undo_label) == (digest, "Resample LAD")
    assert len(shown(editor, "LAD")) > 10


def test_a_scene_with_odd_branch_names_opens_again(module, scene, editor, tmp_path):
    names = {"LM": "LM & <b>左</b>", "LAD": "lcx", "LCX": "LCX"}
    for old, new in names.items():
        curve(editor, old).SetName(new)
        module.wait()
    editor.edit("Split", lambda editable: split(editable, "lcx", editable.handles_of("lcx")[1]))
    editor.edit("Rename", lambda editable: renamed(editable, "lcx_2", 'a\\b/c;"%3A'))
    module.wait()
    digest = editor.editable.digest
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    with zipfile.ZipFile(tmp_path / "scene.mrb") as saved:
        files = [name.casefold() for name in saved.namelist() if name.endswith(".mrk.json")]
    assert len(set(files)) == len(files), "Windows and macOS ignore case"
    assert not set("".join(files)) & set('<>:"\\|?*')
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    module.wait()
    assert list(module.editor.editable.branches)[:3] == list(names.values())
    assert (module.editor.editable.digest, module.editor.undo_label) == (digest, "")


def test_placing_points_lengthens_a_curve_and_logs_no_errors(module, editor, views, capfd):
    lad, application = curve(editor, "LAD"), slicer.app.applicationLogic()
    application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(lad.GetClassName())
    application.GetSelectionNode().SetActivePlaceNodeID(lad.GetID())
    interaction = application.GetInteractionNode()
    interaction.SetCurrentInteractionMode(interaction.Place)
    views.red.centre_on([-19, -7, 30], 60)
    for x in (-19, -20):
        views.red.hover([x, -7, 30])
        module.wait()
    assert not editor.undo_label, "a point under the mouse is not placed yet"
    views.red.click([-21, -7, 30])
    interaction.SetCurrentInteractionMode(interaction.ViewTransform)
    module.wait()
    np.testing.assert_allclose(shown(editor, "LAD")[-1], [-21, -7, 30], atol=0.15)
    assert_in_step(editor)
    assert "Radius" not in capfd.readouterr().err


def test_a_mesh_that_arrives_leaves_the_radius_that_is_being_typed(module, editor):
    module.ui.widenButton.click()
    typed = python_qt.unwrap(module.ui.radiusBox).lineEdit()
    typed.setText("radius 1.7 mm")
    module.wait()
    assert typed.text() == "radius 1.7 mm"


def test_a_point_being_placed_again_keeps_its_radius(module, editor):
    radii, lad = editor.graph.radii, curve(editor, "LAD")
    lad.UnsetNthControlPointPosition(2)
    module.wait()
    assert not editor.undo_label
    lad.SetNthControlPointPosition(2, -12, -8, 14)
    module.wait()
    np.testing.assert_array_equal(editor.graph.radii[: len(radii)], radii)
    np.testing.assert_allclose(shown(editor, "LAD")[2], [-12, -8, 14])


def test_the_buttons_make_each_edit_and_undo_takes_all_back(module, editor):
    ui, first = module.ui, editor.editable

    def choose(branch, point):
        ui.branchSelector.setCurrentText(branch)
        ui.pointNumber.setValue(point)

    choose("LCX", 1)
    ui.insertPointButton.click()
    choose("LCX", 2)
    ui.radiusBox.setValue(0.9)
    assert editor.graph.radii[editor.handle] == 0.9
    ui.widenButton.click()
    assert editor.graph.radii[editor.handle] == pytest.approx(0.945)
    ui.splitButton.click()
    choose("LCX_2", 99)
    ui.nameEdit.setText("OM1")
    ui.renameButton.click()
    assert ui.branchSelector.currentText == "OM1"
    ui.inletButton.click()
    module.wait()
    assert [face["name"] for face in editor.result.report["faces"] if face["kind"] == "inlet"] == ["inlet_OM1"]
    assert curve(editor, "OM1").GetNthControlPointLabel(0) == "OM1 inlet"
    ui.joinSelector.setCurrentText("LCX")
    ui.joinButton.click()
    choose("LAD", 2)
    ui.inletButton.click()
    assert "free end" in ui.noticeLabel.text
    ui.trimAfterButton.click()
    assert len(shown(editor, "LAD")) == 2
    choose("LM", 1)
    ui.deleteBranchButton.click()
    module.wait()
    assert list(editor.editable.branches) == ["LAD", "LCX"]
    assert_in_step(editor)

    while ui.undoButton.enabled:
        ui.undoButton.click()
    module.wait()
    assert editor.editable is first
    assert_in_step(editor)


def test_the_wall_takes_the_colours_of_a_split_and_of_its_undoing(module, editor):
    module.ui.branchSelector.setCurrentText("LAD")
    module.ui.pointNumber.setValue(2)
    for button, branches in ((module.ui.splitButton, 4), (module.ui.undoButton, 3)):
        button.click()
        module.wait()
        assert len(np.unique(slicer.util.arrayFromModelPointData(editor.result.wall, "Colour"))) == branches


def test_deleting_nodes_leaves_everything_usable(module, scene, editor, volume):
    first, result = editor.editable, editor.result
    for node in (result.model, result.wall, result.part(Role.PLACES)):
        scene.RemoveNode(node)
    module.wait()
    assert "has been deleted" in module.ui.resultLabel.text
    module.ui.updateButton.click()
    module.wait()
    assert_in_step(editor)
    assert result.wall

    for node in result.curves:
        scene.RemoveNode(node)
    module.wait()
    assert (editor.editable.branches, result.model, result.wall) == ({}, None, None)
    assert not module.ui.exportButton.enabled
    module.ui.undoButton.click()
    module.wait()
    assert editor.editable is first

    scene.RemoveNode(volume)
    module.wait()
    assert not module.ui.snapPointButton.enabled
    module.ui.widenButton.click()
    module.wait()
    assert_in_step(editor)

    scene.RemoveNode(result.node)
    module.wait()
    assert not editor.is_open
    assert not module.ui.branchSelector.enabled


def test_new_curves_do_not_take_over_the_users_placing_and_old_ones_leave_nothing(module, scene, editor):
    own = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    module.ui.branchSelector.setCurrentText("LAD")
    nodes = scene.GetNumberOfNodes()
    module.ui.deleteBranchButton.click()
    module.wait()
    module.ui.undoButton.click()
    module.wait()
    assert slicer.app.applicationLogic().GetSelectionNode().GetActivePlaceNodeID() == own.GetID()
    assert scene.GetNumberOfNodes() == nodes


def test_a_mesh_that_an_edit_overtakes_is_never_shown(module, editor, held_mesher):
    cells = []
    editors.changed.connect(note := lambda: cells.append(editor.result.report["cells"]))
    module.ui.aroundBox.setValue(24)
    module.ui.aroundBox.setValue(8)
    slicer.app.processEvents()
    assert editor.is_meshing, "and the event loop is free"
    held_mesher.set()
    module.wait()
    editors.changed.disconnect(note)
    assert len(set(cells)) == 2
    assert editor.result.report["options"]["around"] == 8


def test_a_scene_saved_before_the_mesh_is_ready_gets_it_on_opening(module, scene, editor, held_mesher, tmp_path):
    curve(editor, "LAD").AddControlPoint([-19, -7, 40])
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    held_mesher.set()
    module.wait()
    assert not editor.is_open
    np.testing.assert_allclose(shown(module.editor, "LAD")[-1], [-19, -7, 40])
    assert_in_step(module.editor)


def test_a_new_stenosis_shows_at_once_and_then_gets_sections_of_its_own(module, editor):
    before, seen = editor.result.report["cells"], []
    editors.changed.connect(
        note := lambda: editor.is_current and seen.append((editor.result.report["cells"], editor.meshed))
    )
    editor.edit("Narrow", lambda editable: with_radius(editable, editable.handles_of("LAD")[-2], 0.3))
    module.wait()
    editors.changed.disconnect(note)
    assert seen[0] == (before, None), "the moved cells are shown, but would not be exported"
    np.testing.assert_array_equal(
        editor.meshed.mesh.points, dvasmesh.mesh(editor.graph, options=editor.result.options).mesh.points
    )


def test_a_failed_meshing_leaves_no_old_mesh(module, editor, monkeypatch):
    def refuse(*_):
        raise InputError("the mesh would have too many cells")

    monkeypatch.setattr(mesh_keeper, "mesh_edited", refuse)
    module.ui.widenButton.click()
    module.wait()
    assert editor.result.model is None
    assert "too many cells" in module.ui.resultLabel.text


def test_without_automatic_updates_the_mesh_is_called_out_of_date(module, editor):
    module.ui.automaticTick.click()
    module.ui.plotButton.click()
    module.ui.widenButton.click()
    assert not editor.is_meshing
    assert editor.result.part(Role.RADIUS_TABLE).GetTable().GetColumnByName("radius_mm").GetValue(0) == 2.1
    assert "out of date" in module.ui.resultLabel.text
    module.ui.updateButton.click()
    module.wait()
    assert_in_step(editor)


@pytest.mark.parametrize("hardened", ["nothing", "the volume", "everything", "a curve"])
def test_the_vessels_stay_on_a_transformed_volume(module, scene, editor, volume, hardened):
    transform, turned = turn(scene)
    expected = turned(shown(editor, "LAD"))
    volume.SetAndObserveTransformNodeID(transform.GetID())
    module.wait()
    curve(editor, "LAD").SetNthControlPointPositionWorld(1, expected[1] + 1)
    module.wait()

    nodes = {
        "the volume": [volume],
        "everything": [volume, *editor.result.displayed_nodes],
        "a curve": [curve(editor, "LAD")],
    }
    for node in nodes.get(hardened, ()):
        node.HardenTransform()
    module.wait()

    assert_in_step(editor)
    np.testing.assert_allclose(shown(editor, "LAD")[1], expected[1] + 1, atol=1e-6)
    assert editor.graph.radii.max() == pytest.approx(2 if volume.GetTransformNodeID() else 2.4)
    editor.undo()
    np.testing.assert_allclose(shown(editor, "LAD"), expected, atol=1e-6)


def turn(scene):
    """Return a new transform, and a function that does the same to points."""
    matrix = np.array([[0, -1.2, 0, 30], [1.2, 0, 0, -5], [0, 0, 1.2, 8], [0, 0, 0, 1]])
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    return transform, lambda points: points @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.mark.parametrize("has_volume", [True, False])
@pytest.mark.parametrize("is_at_once", [True, False])
def test_a_transform_that_is_applied_and_hardened_takes_every_vertex(
    module, scene, editor, volume, has_volume, is_at_once
):
    transform, turned = turn(scene)
    expected = turned(to_ras(editor.graph.points))
    if not has_volume:
        scene.RemoveNode(volume)
    nodes = [volume] if has_volume else editor.result.displayed_nodes
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    if not is_at_once:
        module.wait()
    for node in nodes:
        node.HardenTransform()
    module.wait()
    np.testing.assert_allclose(to_ras(editor.graph.points), expected, atol=1e-6)
    assert (editor.graph.radii.max(), editor.undo_label) == (pytest.approx(2.4), "")
    assert_in_step(editor)


@pytest.mark.parametrize("how", ["take off", "delete"])
def test_new_voxels_under_a_transform_do_not_pass_for_its_hardening(module, scene, editor, volume, how):
    transform, before = turn(scene)[0], editor.editable.digest
    volume.SetAndObserveTransformNodeID(transform.GetID())
    module.wait()
    slicer.util.updateVolumeFromArray(volume, slicer.util.arrayFromVolume(volume) + 1)  # as a sequence's next frame
    module.wait()
    volume.SetAndObserveTransformNodeID(None) if how == "take off" else scene.RemoveNode(transform)
    module.wait()
    assert editor.editable.digest == before
    assert_in_step(editor)


def test_a_place_to_check_takes_the_views_there(module, editor, views):
    assert module.ui.placesList.item(0).text().startswith("LAD, stenosis: 50% by diameter")
    module.ui.placesList.setCurrentRow(0)
    throat = to_ras(editor.graph.points[editor.graph.radii.argmin()])
    np.testing.assert_allclose(views.red.pixel(throat), [260, 150], atol=1)
    np.testing.assert_allclose(views.three_d.pixel(throat), [260, 190], atol=1)
    assert views.red.node.GetSliceOffset() == pytest.approx(throat[2])
    assert module.ui.radiusBox.value == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("is_reopened", [False, True])
def test_the_slice_shows_an_outline_in_the_chosen_colouring(module, scene, editor, views, tmp_path, is_reopened):
    if is_reopened:
        assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
        assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
        module.wait()
        editor = module.editor
    views.red.centre_on([-5, -7, -12], 13)
    for node in editor.result.curves:
        node.SetDisplayVisibility(False)
    colours = set()
    for colouring in ("Branch", "Radius", "Confidence", "Cell quality"):
        module.ui.colourSelector.setCurrentText(colouring)
        picture = views.red.picture()
        rows, columns = np.nonzero(picture.any(axis=2))
        np.testing.assert_allclose(np.hypot(rows - 149.5, columns - 259.5) / 40, 2, atol=0.12)
        colours.add(tuple(picture[rows[0], columns[0]]))
    assert len(colours) >= 3  # the widest radius and full confidence are both the top of the scale


def test_a_colour_legend_stays_away_once_it_is_not_wanted(module, editor, volume):
    def legends():
        return [node.GetVisibility() for node in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode")]

    module.ui.colourSelector.setCurrentText("Radius")
    assert legends() == [1]
    module.ui.colourSelector.setCurrentText("Branch")
    editors.new_editor(volume)
    editor.result.choose()
    assert not any(legends())


def test_the_plot_and_the_tables_leave_the_3d_view_in_the_layout(module, scene, editor):
    layout = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    layout.SetViewArrangement(layout.SlicerLayoutFourUpView)
    for button, view in ((module.ui.plotButton, "Plot"), (module.ui.branchTableButton, "Table")) * 2:
        button.click()
        assert {"", view} <= set(re.findall('class="vtkMRML(\\w*)ViewNode"', layout.GetCurrentLayoutDescription()))


def test_cutting_open_bares_one_o_grid_and_leaves_the_mesh_whole(module, editor):
    result = editor.result
    cells = result.model.GetMesh().GetNumberOfCells()
    module.ui.cutTick.click()
    corners = vtk_to_numpy(result.wall.GetPolyData().GetPolys().GetConnectivityArray()).reshape(-1, 4)
    heights = slicer.util.arrayFromModelPoints(result.wall)[corners, 2]
    is_bared = (np.ptp(heights, axis=1) < 1e-6) & (np.abs(heights[:, 0] + 16) < 2)
    assert is_bared.sum() == editor.cut.layer_size == 16 + 16 * 3
    assert result.wall.GetDisplayNode().GetEdgeVisibility()
    assert result.model.GetMesh().GetNumberOfCells() == cells


def test_the_plot_and_the_tables_follow_the_edits(module, scene, editor, tmp_path):
    ui, result = module.ui, editor.result
    for button in (ui.plotButton, ui.branchTableButton, ui.stenosisTableButton):
        button.click()

    def column(role, name):
        values = result.part(role).GetTable().GetColumnByName(name)
        return [values.GetValue(row) for row in range(values.GetNumberOfValues())]

    assert (
        slicer.app.applicationLogic().GetSelectionNode().GetActivePlotChartID()
        == result.part(Role.RADIUS_CHART).GetID()
    )
    assert set(column(Role.RADIUS_TABLE, "radius_mm")) == {2.0}
    assert column(Role.BRANCH_TABLE, "branch") == ["LM", "LAD", "LCX"]
    ui.placesList.setCurrentRow(0)
    redraws = []  # the chart's own event is all that the desktop's plot view listens to
    result.part(Role.RADIUS_CHART).AddObserver("ModifiedEvent", lambda *_: redraws.append(True))
    ui.radiusBox.setValue(0.4)
    module.wait()
    assert redraws
    assert min(column(Role.RADIUS_TABLE, "radius_mm")) == 0.4
    assert result.part(Role.RADIUS_CHART).GetTitle() == "LAD"
    assert column(Role.STENOSIS_TABLE, "diameter_percent") == [pytest.approx(75, abs=3)]
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
