import numpy as np

from dvasmesh.deformation.gauge import STEP
from dvasmesh.deformation.refinement import without_swollen_tip


def vessel(radii):
    return np.c_[STEP * np.arange(len(radii)), np.zeros((len(radii), 2)), radii, np.ones(len(radii))]


def test_a_tip_that_swells_is_cut_at_its_neck():
    line = vessel(np.r_[np.linspace(2, 1, 150), np.full(14, 2.2)])
    assert np.array_equal(without_swollen_tip(line), line[:150])


def test_the_vessel_beyond_a_distal_stenosis_is_kept():
    line = vessel(np.r_[np.full(140, 1.5), np.full(8, 0.5), np.full(14, 1.5)])
    assert len(without_swollen_tip(line)) == len(line)
