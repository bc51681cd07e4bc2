import numpy as np
from numpy.testing import assert_allclose

from dvasmesh.graph import polyline

BENT = np.array([[0, 0, 0, 1.0], [3, 0, 0, 2.0], [3, 4, 0, 4.0]])


def test_values_travel_with_the_distance():
    assert polyline.arc_lengths(BENT).tolist() == [0, 3, 7]
    assert_allclose(polyline.rows_at(BENT, np.array([1.5, 5])), [[1.5, 0, 0, 1.5], [3, 2, 0, 3]])


def test_respacing_keeps_the_ends():
    even = polyline.respace(BENT, 1.1)
    assert len(even) == 8
    assert np.array_equal(even[[0, -1]], BENT[[0, -1]])


def test_subdividing_keeps_every_row():
    dense = polyline.subdivide(BENT, np.array([3, 2]))
    assert np.array_equal(dense[[0, 3, 5]], BENT)
    assert_allclose(dense[4], [3, 2, 0, 3])


def test_smoothing_removes_noise_and_leaves_a_straight_line():
    straight = np.linspace([0, 0, 0], [9, 5, 1], 60)
    assert_allclose(polyline.smooth(straight, 4), straight, atol=1e-9)
    zigzag = straight + np.resize([0.3, -0.3], 60)[:, None]
    assert np.abs(polyline.smooth(zigzag, 2) - straight)[10:-10].max() < 0.01
    uneven = np.abs(polyline.smooth_unevenly(zigzag, np.repeat([0.25, 3.0], 30)) - straight)
    assert uneven[10].min() > 0.25
    assert uneven[45].max() < 0.01


def test_frames_are_orthonormal_and_right_handed():
    directions = polyline.unit(np.r_[np.eye(3), np.random.default_rng(0).normal(size=(20, 3))])
    frames = np.stack([*polyline.normals(directions), directions], axis=1)
    assert_allclose(frames @ frames.transpose(0, 2, 1), np.broadcast_to(np.eye(3), frames.shape), atol=1e-12)
    assert_allclose(np.linalg.det(frames), 1)
    assert_allclose(polyline.tangents(BENT)[[0, -1]], [[1, 0, 0], [0, 1, 0]])
    assert not polyline.unit(np.zeros(3)).any()


def test_a_spline_through_sparse_points_follows_their_circle():
    angles = np.linspace(0, np.pi, 9)
    curve = polyline.spline_through(np.c_[20 * np.cos(angles), 20 * np.sin(angles), np.zeros(9), np.ones(9)])
    assert len(curve) > 50
    assert np.abs(np.linalg.norm(curve[16:-16, :3], axis=1) - 20).max() < 0.05  # chords would be off by 0.38
