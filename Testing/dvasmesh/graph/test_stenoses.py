import numpy as np
import pytest

from dvasmesh.graph.stenoses import find_stenoses
from dvasmesh.graph.vessel_graph import VesselGraph
from small_vessels import fork, line, narrowed


def stenoses(*lines):
    return find_stenoses(VesselGraph.from_branches(zip("abcd", lines, strict=False)))


@pytest.mark.parametrize("percent", [30, 50, 80])
@pytest.mark.parametrize("length", [3, 20])
@pytest.mark.parametrize("end_radius", [2.0, 1.2])
def test_a_narrowing_is_placed_and_graded(percent, length, end_radius):
    (found,) = stenoses(narrowed(line((0, 0, 0), (0, 0, 80), 2.0, end_radius, step=0.25), 40, percent, length))
    assert found.diameter_percent == pytest.approx(percent, abs=2)
    assert found.position == pytest.approx((0, 0, 40), abs=0.6)
    assert 0.6 * length < found.length < 1.1 * length


def test_two_narrowings_in_a_row_are_told_apart():
    found = stenoses(narrowed(narrowed(line((0, 0, 0), (0, 0, 80), 1.5), 30, 40, 6), 39, 60, 6))
    assert [round(one.diameter_percent) for one in found] == [60, 40]


def test_a_narrowing_at_a_side_branchs_mouth_is_graded_against_that_branch():
    (found,) = stenoses(line((0, 0, 0), (0, 0, 40), 4.0), narrowed(line((0, 0, 20), (40, 0, 20), 1.5), 6, 50, 4))
    assert (found.branch, found.diameter_percent) == ("b", pytest.approx(50, abs=2))


def test_taper_and_junctions_are_no_stenoses():
    assert stenoses(line((0, 0, 0), (0, 0, 60), 3.0, 0.8)) == []
    assert find_stenoses(fork()) == []
    link = line((0, 0, 20), (15, 0, 20), 1.0)
    assert stenoses(line((0, 0, 0), (0, 0, 40), 3.0), line((15, 0, 0), (15, 0, 40), 3.0), link) == []


def test_the_vessel_between_two_bulges_is_no_stenosis():
    rows = narrowed(narrowed(line((0, 0, 0), (0, 0, 80), 1.5), 30, -80, 6), 45, -80, 6)
    assert np.isclose(rows[:, 3].max(), 2.7)
    assert stenoses(rows) == []
