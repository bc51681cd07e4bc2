import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvasmesh.graph.joining import join_lines
from dvasmesh.graph.repair import repair
from small_vessels import end_rows, fork, fork_lines, line, topology

TUBE = line((0, 0, 0), (0, 0, 60), 3.0)


def joined(*lines):
    return repair(join_lines([("", rows) for rows in lines], lambda _: None))[0]


@pytest.mark.parametrize(("noise", "direction"), list(itertools.product([0, 0.05], [1, -1])))
def test_a_line_per_outlet_becomes_a_tree(noise, direction):
    trunk, left, right = fork_lines().values()
    shaken = trunk + np.random.default_rng(0).normal(0, noise, trunk.shape)
    graph = joined(np.r_[trunk, left[1:]], np.r_[shaken, right[1:]][::direction])
    assert topology(graph) == (1, 3, 0)
    assert_allclose(end_rows(graph), end_rows(fork()), atol=0.2)
    assert np.linalg.norm(graph.points[graph.degrees == 3] - [5, 7, 0]) < 0.8
    assert graph.edge_lengths.sum() == pytest.approx(fork().edge_lengths.sum(), rel=0.03)


def test_a_line_per_branch_keeps_its_exact_junction():
    for lines in itertools.permutations(fork_lines().values()):
        graph = joined(*lines)
        assert np.c_[graph.points, graph.radii][graph.degrees > 2].tolist() == [[5, 7, 0, 2]]


@pytest.mark.parametrize("start", [-2.0, 0.3, 2.5, 3.5])
def test_a_branch_that_starts_anywhere_in_its_parent_joins_the_axis(start):
    graph = joined(TUBE, line((start, 0.4, 30.2), (90, 0.4, 30.2), 1.0))
    assert topology(graph) == (1, 3, 0)
    assert np.linalg.norm(graph.points[graph.degrees == 3] - [0, 0, 30]) < 0.6


def test_separate_vessels_stay_separate_and_a_copy_vanishes():
    assert topology(joined(TUBE, line((5, 0, 30), (40, 0, 30), 1.0))) == (2, 4, 0)
    assert topology(joined(TUBE, line((-30, 1, 30), (30, 1, 30), 1.0))) == (2, 4, 0)
    assert topology(joined(TUBE, TUBE[::-1])) == (1, 2, 0)


def test_a_bypass_closes_a_loop():
    bypass = np.r_[line((0, 0, 10), (20, 0, 30), 1.5), line((20, 0, 30), (0.2, 0, 50), 1.5)[1:]]
    assert topology(joined(TUBE, bypass)) == (1, 2, 1)
