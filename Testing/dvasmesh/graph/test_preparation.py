import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvasmesh.errors import InputError
from dvasmesh.graph.measurements import measure_branches
from dvasmesh.graph.preparation import prepare
from dvasmesh.graph.vessel_graph import VesselGraph
from small_vessels import fork, fork_lines, line, unnamed


@pytest.mark.parametrize("seed", range(4))
def test_names_and_inlets_do_not_depend_on_pose_or_numbering(seed):
    rng, source = np.random.default_rng(seed), unnamed(*fork_lines().values())
    turn, order = Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.permutation(len(source.points))
    edges = rng.permuted(rng.permutation(np.argsort(order)[source.edges]), axis=1)
    graph, _ = prepare(VesselGraph.from_edges(source.points[order] @ turn, source.radii[order], edges))
    assert np.allclose(graph.points[graph.inlets] @ turn.T, [[5, 7, -20]])
    main, side = measure_branches(graph)
    assert (main.name, main.parent, side.name, side.parent) == ("branch_1", None, "branch_2", "branch_1")
    assert np.allclose([main.end, side.end] @ turn.T, [[17, 7, 24], [-8, 9, 14]])


def test_each_piece_gets_its_widest_end_despite_a_rounded_tip():
    tapering = line((0, 0, 0), (0, 0, 30), 1.0, 2.0)
    tapering[-1, 3] = 0.3
    graph, _ = prepare(unnamed(tapering, line((20, 0, 0), (20, 0, 30), 2.0, 1.0)))
    assert graph.points[graph.inlets].tolist() == [[0, 0, 30], [20, 0, 0]]


def test_chosen_inlets_replace_those_of_their_piece_only():
    both = VesselGraph.combined([fork(), VesselGraph.from_branches([("x", line((50, 0, 0), (50, 0, 30), 1.0, 2.0))])])
    graph, _ = prepare(both, [(17, 7, 23), (-8, 9, 15)])
    assert sorted(graph.points[graph.inlets].tolist()) == [[-8, 9, 14], [17, 7, 24], [50, 0, 0]]
    assert graph.branch_names == ("trunk", "left", "right", "x")


def test_an_inlet_far_from_any_end_is_refused():
    with pytest.raises(InputError, match=r"nearest end is 30 mm away, at \(5.0, 7.0, -20.0\)"):
        prepare(fork(), [(5, 7, -50)])


def test_a_new_name_never_repeats_a_given_one():
    trunk, left, right = fork_lines().values()
    graph, _ = prepare(VesselGraph.from_branches([("branch_1", trunk), ("", left), ("", right)]))
    assert graph.branch_names == ("branch_1", "branch_2", "branch_3")


def test_branches_are_measured_without_their_parents_radius():
    measures = {branch.name: branch for branch in measure_branches(fork())}
    right = measures["right"]
    assert (right.length, right.tortuosity) == pytest.approx((np.sqrt(13**2 + 2**2 + 14**2), 1))
    assert (right.min_radius, right.mean_radius, right.max_radius) == pytest.approx((1.2, 1.2, 1.2))
    assert right.parent == "trunk"
