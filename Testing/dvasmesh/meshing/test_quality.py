from itertools import product

import numpy as np
import pytest

from dvasmesh.meshing.quality import CORNERS, scaled_jacobians
from meshing_support.checks import corner_jacobians


def sampled_least(corners, count):
    grid = np.array(list(product(np.linspace(0, 1, count), repeat=3)))[:, None]
    weights = np.where(CORNERS, grid, 1 - grid)
    slopes = np.stack([np.delete(weights, axis, 2).prod(2) * (2 * CORNERS[:, axis] - 1) for axis in range(3)], axis=1)
    return np.linalg.det(slopes @ corners).min()


def test_a_sheared_cube_has_the_cosine_of_its_shear():
    points = CORNERS @ np.array([[2, 0, 0], [0, 1e-4, 0], [3, 0, 3]]) + 1e3
    assert scaled_jacobians(points, np.arange(8)[None]) == pytest.approx(np.sqrt(0.5), abs=1e-5)


@pytest.mark.parametrize("points", [CORNERS * [1.0, 1, -1], CORNERS * [1.0, 1, 0], CORNERS * np.nan])
def test_mirrored_flat_and_undefined_cells_fail(points):
    assert scaled_jacobians(points, np.arange(8)[None])[0] <= 0


def test_a_cell_that_is_inverted_only_between_its_27_samples_fails():
    points = np.array(
        [[8, -3, 5], [17, 4, 0], [13, 16, 5], [-1, 3, -5], [-6, 3, 3], [7, -10, 12], [8, 18, 19], [-12, 26, 11]], float
    )
    assert sampled_least(points, 3) > 0 > sampled_least(points, 13)
    assert scaled_jacobians(points, np.arange(8)[None])[0] == 0


def test_cells_with_good_corners_are_judged_by_their_inside():
    points = (CORNERS + np.random.default_rng(0).normal(0, 0.6, (30_000, 8, 3))).reshape(-1, 3)
    cells = np.arange(len(points)).reshape(-1, 8)
    cells = cells[corner_jacobians(points, cells) > 0]
    quality = scaled_jacobians(points, cells)
    doubtful = np.argsort(quality)[:200]
    truth = np.array([sampled_least(points[cell], 13) for cell in cells[doubtful]])
    assert (truth < 0).any()
    assert (truth[quality[doubtful] > 0] > 0).all()
    assert (quality[doubtful][truth > 0.05] > 0).all()
