import numpy as np
import pytest

from dvasmesh.anatomy.catalogue import CEREBRAL, CORONARY
from dvasmesh.anatomy.naming import name_main_branches
from dvasmesh.errors import InputError
from dvasmesh.evaluation.overlap import overlap
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.simulation.sample import sample_case
from dvasmesh.training.dataset import read_case


def unnamed_graph(tree):
    children = np.setdiff1d(np.arange(len(tree.rows)), tree.roots)
    return VesselGraph.from_edges(tree.rows[:, :3], tree.rows[:, 3], np.c_[tree.parents[children], children])


def shuffled_without_names(tree, rng):
    graph = unnamed_graph(tree)
    order = rng.permutation(len(graph.points))
    return VesselGraph.from_edges(graph.points[order], graph.radii[order], np.argsort(order)[graph.edges])


@pytest.mark.parametrize("seed", range(3))
def test_coronary_names_are_found_whatever_the_point_order(seed):
    rng = np.random.default_rng(seed)
    truth = sample_case(rng).arteries
    named = name_main_branches(shuffled_without_names(truth, rng), CORONARY)
    for branch in CORONARY.branches:
        assert overlap(named.line(branch.name), truth.line(branch.name)).share > 0.95, branch.name


def test_one_coronary_tree_is_refused():
    graph = unnamed_graph(sample_case(np.random.default_rng(0)).arteries)
    left = graph.with_edges(graph.pieces[graph.edges[:, 0]] == 0)
    with pytest.raises(InputError, match="one piece"):
        name_main_branches(left, CORONARY)


def test_the_middle_cerebral_branch_is_one_that_the_tracers_typed_so(shared_data):
    file = shared_data / "cerebral-trees" / "BG04.swc"
    tree, table = read_case(file, CEREBRAL, "LSP").arteries, np.loadtxt(file)

    def types_along(name):
        distances = np.linalg.norm(tree.line(name)[:, None, :3] - table[:, [2, 4, 3]], axis=2)
        return table[distances.argmin(axis=1), 1]

    for side in "LR":
        assert np.isin(types_along(f"{side}-MCA"), (3, 4)).mean() > 0.9
        assert (types_along(f"{side}-ICA") == 0).mean() > 0.9
    assert tree.line("L-MCA")[-1, 0] > tree.line("R-MCA")[-1, 0]
