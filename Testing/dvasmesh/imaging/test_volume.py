import numpy as np
from numpy.testing import assert_allclose

from dvasmesh.imaging.volume import Volume

AFFINE = np.array([[0, 0, -0.5, 10], [2, 0, 0, 20], [0, 3, 0, 30], [0, 0, 0, 1]])
VOLUME = Volume(np.arange(24, dtype=np.int16).reshape(2, 3, 4), AFFINE)


def test_indices_and_points_are_inverse():
    assert_allclose(VOLUME.to_points(np.array([1, 2, 3])), [8.5, 22, 36])
    assert_allclose(VOLUME.to_indices(np.array([8.5, 22, 36])), [1, 2, 3])


def test_spacing_and_bounds_follow_the_axes():
    assert VOLUME.spacing.tolist() == [2, 3, 0.5]
    assert VOLUME.bounds.tolist() == [[8.5, 20, 30], [10, 22, 36]]
    assert Volume.upright(VOLUME.voxels, np.ones(3), 2.0).bounds.tolist() == [[1, 1, 1], [3, 5, 7]]


def test_whole_numbers_are_sampled_without_rounding():
    assert_allclose(VOLUME.sample(np.array([[9.75, 20, 30], [0, 0, 0]]), outside=-7), [0.5, -7])


def test_a_crop_holds_its_box_and_keeps_its_place():
    affine = np.array([[0, 0.3, -0.4, 15], [0.9, 0, 0, -3], [0, 0.4, 0.3, 7], [0, 0, 0, 1]])
    volume = Volume(np.random.default_rng(0).random((40, 50, 60)), affine)
    middle = volume.to_points(np.array([20, 25, 30]))
    points = middle + np.random.default_rng(1).uniform(-4, 4, (50, 3))
    crop = volume.cropped(np.array([middle - 4, middle + 4]))
    assert crop.voxels.size < volume.voxels.size / 10
    assert np.allclose(crop.sample(points), volume.sample(points))
    assert volume.cropped([tuple(middle + 4), tuple(middle - 4)]).voxels.shape == crop.voxels.shape
    assert volume.cropped(np.array([middle - 99, middle + 99])).voxels.shape == volume.voxels.shape
