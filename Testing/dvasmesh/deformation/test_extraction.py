"""The shipped models, end to end."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from dvasmesh import MeshOptions, mesh
from dvasmesh.anatomy.catalogue import CORONARY
from dvasmesh.deformation.extraction import extract_graph
from dvasmesh.errors import InputError
from dvasmesh.evaluation.overlap import overlap
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_lines
from dvasmesh.imaging.reading import read_scan
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.sample import sample_case
from dvasmesh.simulation.scanner import Scanner
from dvasmesh.simulation.scans import simulate_scan
from dvasmesh.tracing.completion import complete
from small_vessels import topology

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(5)
    scanner = Scanner(np.array([0.5, 0.5, 0.7]), np.full(3, 0.45), 0.0, 20.0, 1.5, is_magnitude=False)
    return simulate_scan(sample_case(rng), CORONARY, rng, scanner)


@pytest.fixture(scope="module")
def found(simulated):
    return extract_graph(simulated[0])


def slab(scan, slices):
    affine = scan.affine.copy()
    affine[:, 3] += slices.start * affine[:, 0]
    return Volume(scan.voxels[slices], affine)


def erased(scan, rows, value=-70):
    """Return the scan with fat in place of a stretch of artery."""
    voxels = scan.voxels.copy()
    offsets = np.argwhere(np.ones((17, 17, 17))) - 8
    for row in rows:
        near = np.rint(scan.to_indices(row[:3])).astype(int) + offsets
        voxels[tuple(near[np.linalg.norm(scan.to_points(near) - row[:3], axis=1) < row[3] + 1.5].T)] = value
    return Volume(voxels, scan.affine)


def test_the_main_branches_are_found_named_and_joined(simulated, found):
    graph, truth = found.graph, simulated[1]
    assert (found.anatomy, graph.branch_names) == ("coronary", ("LM", "LAD", "LCX", "RCA"))
    assert np.bincount(graph.degrees)[[1, 3]].tolist() == [5, 1]
    for name in ("LAD", "LCX", "RCA"):
        figures = overlap(branch_lines(graph)[name], truth.line(name))
        assert figures.share > 0.9, name
        assert max(figures.distance, figures.radius_error) < 0.25, name
    ostia = np.array([truth.line(name)[0, :3] for name in ("LM", "RCA")])
    assert np.linalg.norm(graph.points[graph.inlets] - ostia, axis=1).max() < 4


def test_side_branches_are_added_and_named_and_make_no_loop(simulated, found):
    graph, truth = complete(found, side_branches=True, aorta=False).graph, simulated[1]
    wide = truth.rows[(truth.names == "") & (truth.rows[:, 3] > 0.75) & (truth.routes.sums(truth.step_lengths) > 10)]
    assert (KDTree(graph.points).query(wide[:, :3])[0] < 1).mean() > 0.85
    assert (KDTree(truth.rows[:, :3]).query(graph.points)[0] < 1).mean() > 0.95
    assert {"LAD_1", "LCX_1", "RCA_1"} < set(graph.branch_names)
    assert topology(graph)[::2] == (2, 0)
    assert np.array_equal(graph.points[graph.inlets], found.graph.points[found.graph.inlets])


@pytest.mark.parametrize("can_step", [True, False])
def test_the_aorta_joins_both_trees_in_one_valid_mesh(simulated, found, can_step, monkeypatch):
    if not can_step:
        monkeypatch.setattr("dvasmesh.tracing.tracer.assemble", lambda *_: None)
    graph = complete(found, side_branches=False, aorta=True).graph
    aorta = branch_lines(graph)["Aorta"]
    assert topology(graph) == (1, 5, 0)
    assert np.array_equal(graph.points[graph.inlets], aorta[:1, :3])
    assert aorta[0, 2] < found.graph.points[found.graph.inlets, 2].min() < aorta[-1, 2] - 15
    assert np.median(simulated[0].sample(aorta[:, :3])) > 200
    assert 9 < np.median(aorta[:, 3]) < 20
    assert mesh(graph, options=MeshOptions(around=16)).is_valid


def test_axis_order_flips_and_an_offset_of_1024_change_nothing(simulated, found):
    scan = simulated[0]
    affine = scan.affine[:, [2, 0, 1, 3]]
    affine[:, 3] += (scan.voxels.shape[2] - 1) * affine[:, 0]
    affine[:, 0] *= -1
    lines = branch_lines(extract_graph(Volume(scan.voxels.transpose(2, 0, 1)[::-1] + 1024, affine)).graph)
    for name, line in branch_lines(found.graph).items():
        figures = overlap(lines[name], line)
        assert figures.share > 0.98, name
        assert figures.distance < 0.05, name


def test_a_gap_is_flagged_and_a_missing_end_is_cut(simulated):
    scan, truth = simulated
    gap = polyline.rows_at(truth.line("RCA"), np.arange(50.0, 52))
    lost = polyline.rows_at(truth.line("LAD"), np.arange(80.0, 200))
    result = extract_graph(erased(scan, np.r_[gap, lost]))
    graph, lines = result.graph, branch_lines(result.graph)

    assert graph.confidence[np.linalg.norm(graph.points - gap[0, :3], axis=1) < 2].max() < 0.5
    assert any(warning.startswith("RCA has little support") for warning in result.warnings)
    assert polyline.arc_lengths(lines["RCA"])[-1] > 100
    assert np.linalg.norm(lines["LAD"][:, None, :3] - lost[5:, :3], axis=2).min() > 2


def test_a_ct_with_no_lung_and_little_fat_is_still_taken_for_one(simulated):
    scan, truth = simulated
    voxels = scan.voxels.clip(0)
    voxels[:3] = -90
    graph = extract_graph(Volume(voxels, scan.affine)).graph
    assert overlap(branch_lines(graph)["LAD"], truth.line("LAD")).share > 0.8


def test_a_heart_without_contrast_is_refused(simulated):
    scan = simulated[0]
    noise = np.random.default_rng(0).normal(0, 15, scan.voxels.shape)
    with pytest.raises(InputError, match="no coronary arteries"):
        extract_graph(Volume(np.where(scan.voxels > 60, 50 + noise, scan.voxels), scan.affine))


@pytest.mark.parametrize(("mean", "anatomy"), [(100, "coronary"), (2000, "cerebral")])
def test_noise_is_refused(mean, anatomy):
    noise = np.random.default_rng(0).normal(mean, 300, (90, 90, 90))
    with pytest.raises(InputError, match=f"no {anatomy} arteries"):
        extract_graph(Volume.upright(noise, np.zeros(3), 1.0))


def test_a_scan_measured_in_metres_is_refused_for_its_size():
    with pytest.raises(InputError, match=r"covers only 0\.04"):
        extract_graph(Volume.upright(np.zeros((80, 80, 80)), np.zeros(3), 0.0005))


@pytest.mark.parametrize(("anatomy", "message"), [("cerebral", "is a CT"), ("renal", "choose from")])
def test_the_wrong_anatomy_is_refused(simulated, anatomy, message):
    with pytest.raises(InputError, match=message):
        extract_graph(simulated[0], anatomy=anatomy)


def test_a_real_mra_gives_both_sides(shared_data):
    scan = read_scan(shared_data / "cerebral-mra" / "icbm_0643_image.nii.gz")
    graph = extract_graph(scan).graph
    lines = branch_lines(graph)
    assert set(lines) == {"L-ICA", "L-MCA", "R-ICA", "R-MCA"}
    assert lines["L-MCA"][:, 0].min() > lines["R-MCA"][:, 0].max()
    assert min(polyline.arc_lengths(line)[-1] for line in lines.values()) > 60
    assert (scan.sample(graph.points) > 200).mean() > 0.97


def test_a_real_chest_cta_gives_trees_that_start_at_the_aorta(shared_data):
    graph = extract_graph(read_scan(shared_data / "chest-cta" / "image.nii.gz")).graph
    aorta = read_scan(shared_data / "chest-cta" / "aorta.nii.gz")
    wall = aorta.to_points(np.argwhere(aorta.voxels))
    assert graph.branch_names == ("LM", "LAD", "LCX", "RCA")
    assert np.linalg.norm(graph.points[graph.inlets, None] - wall, axis=2).min(axis=1).max() < 5


@pytest.mark.parametrize("slices", [slice(0, 36), slice(104, 164)], ids=["abdomen", "arch"])
def test_real_ct_below_or_above_the_heart_is_refused(shared_data, slices):
    with pytest.raises(InputError, match="no coronary arteries"):
        extract_graph(slab(read_scan(shared_data / "chest-cta" / "image.nii.gz"), slices))


def test_a_padded_thin_slab_of_mra_gives_carotids_that_come_from_below(shared_data):
    scan = slab(read_scan(shared_data / "cerebral-mra" / "icbm_0643_image.nii.gz"), slice(28, 110))
    voxels = scan.voxels.astype(np.int16)
    voxels[..., :30] = -1024
    lines = branch_lines(extract_graph(Volume(voxels, scan.affine)).graph)
    assert max(lines[name][0, 2] for name in ("L-ICA", "R-ICA")) < scan.bounds[0, 2] + 5
    assert lines["L-ICA"][:, 0].min() > lines["R-ICA"][:, 0].max()


def test_a_real_mra_of_the_aorta_is_refused(shared_data):
    with pytest.raises(InputError, match="no cerebral arteries"):
        extract_graph(read_scan(shared_data / "aorta-mra" / "aorta.mha"))
