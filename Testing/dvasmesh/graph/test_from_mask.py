import itertools

import numpy as np
import pytest
from scipy.spatial import KDTree

from dvasmesh.errors import InputError
from dvasmesh.formats.inputs import read_vessels
from dvasmesh.graph import from_mask, polyline
from dvasmesh.graph.from_mask import graph_from_mask
from dvasmesh.graph.preparation import prepare
from dvasmesh.imaging.volume import Volume
from small_vessels import fork_lines, line, mask_of, narrowed, topology


def errors(graph, lines):
    """Return the mean distance from the lines in mm, and the mean relative error of the radius."""
    truth = np.concatenate([polyline.respace(rows, 0.05) for rows in lines])
    distance, nearest = KDTree(truth[:, :3]).query(graph.points)
    return distance.mean(), np.abs(graph.radii / truth[nearest, 3] - 1).mean()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_fork_is_found_below_voxel_size_in_any_axis_order(order):
    lines = fork_lines().values()
    mask = mask_of(*lines)
    graph = graph_from_mask(Volume(mask.voxels.transpose(order), mask.affine[:, [*order, 3]]))
    assert topology(graph) == (1, 3, 0)
    distance, radius = errors(graph, lines)
    assert distance < 0.15
    assert radius < 0.04


def test_a_tube_of_even_width_along_an_axis_reaches_its_flat_ends():
    y, x = np.ogrid[-7.5:8, -7.5:8]
    graph = graph_from_mask(Volume.upright(np.broadcast_to(x**2 + y**2 < 36, (60, 16, 16)), np.zeros(3), 1.0))
    assert topology(graph) == (1, 2, 0)
    assert np.ptp(graph.points[:, 0]) > 56
    assert np.abs(graph.points[:, 1:] - 7.5).max() < 0.5
    assert np.abs(graph.radii - 6).max() < 0.25


def test_a_loop_stays_and_a_narrow_fork_makes_none():
    sides = [np.r_[line((0, 0, 10), (x, 1, 20), 1.2), line((x, 1, 20), (0, 0, 30), 1.2)] for x in (-6, 6)]
    ends = line((0, 0, 0), (0, 0, 10), 1.5), line((0, 0, 30), (0, 0, 40), 1.5)
    assert topology(graph_from_mask(mask_of(*sides, *ends))) == (1, 2, 1)
    arms = [line((0, 0, 10), (x, 1, 50), 1.5) for x in (-6, 6)]
    assert topology(graph_from_mask(mask_of(ends[0], *arms))) == (1, 3, 0)


def test_pinholes_in_a_thick_vessel_change_nothing():
    tube = line((0, 0, 0), (8, 5, 70), 10.0, step=2)
    mask = mask_of(tube, spacing=(1, 1, 1))
    mask.voxels[:, 14, 45] = 0
    mask.voxels[np.random.default_rng(0).random(mask.voxels.shape) < 0.01] = 0
    graph = graph_from_mask(mask)
    assert topology(graph) == (1, 2, 0)
    assert np.median(graph.radii) == pytest.approx(10, rel=0.02)


def test_a_large_mask_is_traced_coarsely_and_measured_finely(monkeypatch):
    monkeypatch.setattr(from_mask, "_MOST_VOXELS", 20_000)
    lines = fork_lines().values()
    graph = graph_from_mask(mask_of(*lines, spacing=(0.2, 0.2, 0.2)))
    assert topology(graph) == (1, 3, 0)
    assert errors(graph, lines)[1] < 0.04


def test_a_stenosis_and_an_aneurysm_neither_vanish_nor_cut_the_vessel():
    tube = line((0, 0, 0), (5, 3, 50), 2.0, step=0.25)
    tight = graph_from_mask(mask_of(narrowed(tube, 25, 60, 10)))
    wide = graph_from_mask(mask_of(narrowed(tube, 25, -130, 16)))
    assert topology(tight) == topology(wide) == (1, 2, 0)
    assert min(tight.edge_lengths.sum(), wide.edge_lengths.sum()) > 48
    assert (tight.radii.min(), wide.radii.max()) == pytest.approx((0.8, 4.6), abs=0.2)


@pytest.mark.parametrize("length", [90, 150, 200])
def test_a_long_aneurysm_is_not_taken_for_an_ostium(length):
    rows = line((0, 0, 0), (10, 6, length + 60), 8.0, step=2)
    rows[:, 3] = np.interp(rows[:, 2], [25, 45, length + 15, length + 35], [8, 24, 24, 8])
    graph = graph_from_mask(mask_of(rows, spacing=(2, 2, 2)))
    assert topology(graph) == (1, 2, 0)
    assert graph.edge_lengths.sum() > length + 55


def test_a_twig_on_the_rim_does_not_hide_the_ostium():
    told = []
    mask = mask_of(line((0, 0, 0), (0, 0, 70), 2.5, 0.8), line((0, 0, 0), (15, 3, 0), 0.6))
    graph, _ = prepare(graph_from_mask(mask, warn=told.append))
    assert np.linalg.norm(graph.points[graph.inlets], axis=1).min() < 3
    assert graph.radii[graph.inlets].max() > 2
    assert "ostium" in told[0]


@pytest.mark.parametrize(("count", "cause"), [(0, "empty"), (1, "nothing shaped like a vessel")])
def test_a_mask_without_a_vessel_is_refused(count, cause):
    voxels = np.zeros((9, 9, 9), bool)
    voxels[4, 4, 4 : 4 + count] = True
    with pytest.raises(InputError, match=cause):
        graph_from_mask(Volume(voxels, np.eye(4)))


def test_real_masks(shared_data):
    aorta = read_vessels(shared_data / "chest-cta/aorta.nii.gz")
    assert topology(aorta) == (1, 2, 0)
    coronaries, _ = prepare(read_vessels(shared_data / "coronary-masks/asoca_00.nii.gz", label=1))
    assert len(coronaries.inlets) == 2
    assert coronaries.radii[coronaries.inlets].min() > 2
