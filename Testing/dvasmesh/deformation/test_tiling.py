import numpy as np
import pytest
import torch

from dvasmesh.deformation import tiling
from dvasmesh.deformation.maps import Map
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.regridding import Grid
from dvasmesh.imaging.volume import Volume
from dvasmesh.models import SHIPPED

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def shipped():
    return Network.load(SHIPPED / "coronary")


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setenv("DVASMESH_FP32", "1")
    monkeypatch.setattr(tiling, "_TILE", 12)
    monkeypatch.setattr(tiling, "_STEP", 6)


def grid_with(*stretches):
    """Return a long block of fat with a vessel along each stretch of its first axis."""
    voxels = np.full((289, 49, 49), -80.0)
    section = np.hypot(*(np.indices((49, 49)) - 24)) * 0.6
    for start, stop in stretches:
        voxels[start:stop] += 480 / (1 + np.exp((section - 1.5) / 0.3))
    return Grid(Volume.upright(voxels, np.zeros(3), 0.6), None, "CT", 0.6, CPU)


def along_axis(seen, first, last):
    volumes, affine = seen.volumes()
    points = 0.6 * np.linspace((first, 24, 24), (last, 24, 24), 40)
    return Volume(volumes[0][Map.CENTRE].numpy(), affine).sample(points)


def test_tiles_join_without_seams(shipped):
    grid = grid_with((0, 289))
    with torch.no_grad():
        whole = shipped.volumes(grid.image())
    for one, other in zip(whole, tiling.predict_volumes(shipped, grid), strict=True):
        assert one.max() > 0.5
        assert (one - other).abs().max() < 0.1


def test_a_vessel_is_followed_to_its_end_and_no_farther(shipped):
    seen = tiling.Segmentation(shipped, grid_with((0, 150), (230, 289)))
    seen.cover_vessels(0.6 * np.array([[100.0, 24, 24]]))
    assert along_axis(seen, 10, 140).min() > 0.5
    assert along_axis(seen, 240, 280).max() == 0

    assert not seen.is_whole
    seen.cover_all()
    assert along_axis(seen, 240, 280).min() > 0.5
    assert seen.is_whole


def test_a_vessel_is_found_again_beyond_a_gap_at_its_end(shipped):
    seen = tiling.Segmentation(shipped, grid_with((0, 34), (50, 200)))
    seen.cover_vessels(0.6 * np.array([[10.0, 24, 24]]))
    assert along_axis(seen, 60, 190).max() == 0

    end = 0.6 * np.array([[33.0, 24, 24]])
    assert seen.cover_vessels(end)
    assert along_axis(seen, 60, 190).min() > 0.5
    assert not seen.cover_vessels(end)


def test_a_block_of_the_grid_is_that_part_of_the_whole_in_any_axis_order():
    affine = np.array([[0, 0, -0.4, 5], [0.9, 0, 0, -3], [0, 0.5, 0, 7], [0, 0, 0, 1]])
    grid = Grid(Volume(np.random.default_rng(0).normal(0, 300, (40, 50, 60)), affine), None, "CT", 0.6, CPU)
    starts, stops = np.array([4, 8, 12]), np.array([20, 52, 99])
    assert np.allclose(grid.affine[:3, :3], 0.6 * np.eye(3))
    assert torch.allclose(grid.image(starts, stops), grid.image()[tiling.box(starts, stops)], atol=1e-5)
