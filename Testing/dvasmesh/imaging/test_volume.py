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
