import numpy as np

from dvasmesh.anatomy.catalogue import CEREBRAL, CORONARY
from dvasmesh.anatomy.template import Layout, build_template, mean_distance
from dvasmesh.graph import polyline
from dvasmesh.simulation.sample import sample_case


def test_layouts_have_the_papers_sizes():
    assert Layout.of(CEREBRAL).count == 24
    coronary = Layout.of(CORONARY)
    assert (coronary.count, len(coronary.branches["RCA"])) == (33, 12)
    assert coronary.split().split().count == 126


def test_splitting_puts_each_new_vertex_between_the_ends_of_its_edge():
    layout = Layout.of(CORONARY)
    halves = layout.split().edges.reshape(-1, 2, 2)
    assert np.array_equal(halves[:, 0, 1], layout.count + np.arange(len(layout.edges)))
    assert np.array_equal(np.c_[halves[:, 0, 0], halves[:, 1, 1]], layout.edges)


def test_the_template_is_nearer_to_the_cases_than_they_are_to_each_other():
    trees = [sample_case(np.random.default_rng(seed)).arteries for seed in range(8)]
    template = build_template(trees, CORONARY)
    assert np.bincount(template.pieces).tolist() == [21, 12]

    def centred(line):
        line = polyline.resample(line, 80)[:, :3]
        return line - line.mean(axis=0)

    rca = centred(template.points[Layout.of(CORONARY).branches["RCA"]])
    examples = [centred(tree.line("RCA")) for tree in trees]
    between = np.mean([mean_distance(one, other) for one in examples for other in examples if one is not other])
    assert np.mean([mean_distance(rca, example) for example in examples]) < 0.85 * between
