import numpy as np
import pytest

from dvasmesh.evaluation.overlap import overlap


def line(length, offset=0.0, radius=1.0):
    return np.array([[0, offset, 0, radius], [length, offset, 0, radius]])


def test_a_line_inside_the_true_lumen_overlaps_fully():
    figures = overlap(line(100, 0.4, 1.2), line(100))
    assert (figures.share, figures.distance, figures.radius_error) == pytest.approx((1, 0.4, 0.2))


def test_half_a_line_counts_on_both_sides():
    assert overlap(line(50), line(100)).share == pytest.approx((50 + 51) / 150, abs=0.002)


def test_a_line_outside_the_true_lumen_does_not_overlap_however_wide():
    assert overlap(line(100, 1.1, 5), line(100)).share == 0
