import numpy as np

from dvasmesh.graph.vessel_graph import VesselGraph
from small_vessels import fork, line, topology, unnamed


def test_branches_join_at_shared_points_and_start_at_the_inlet():
    graph = fork()
    assert topology(graph) == (1, 3, 0)
    assert graph.points[graph.inlets].tolist() == [[5, 7, -20]]
    assert graph.radii[graph.degrees == 3].tolist() == [2.0]
    assert np.isclose(graph.edge_lengths[graph.edge_branches == 0].sum(), 20)


def test_segments_hold_every_edge_once_and_in_order():
    graph = fork()
    segments = graph.segments()
    assert len(segments) == 3
    assert sorted(np.concatenate([segment.edges for segment in segments])) == list(range(len(graph.edges)))
    for segment in segments:
        walked = np.c_[segment.vertices[:-1], segment.vertices[1:]]
        assert np.array_equal(np.sort(walked), np.sort(graph.edges[segment.edges]))


def test_a_change_of_name_splits_a_segment_on_request():
    graph = VesselGraph.from_branches([("a", line((0, 0, 0), (5, 0, 0), 1)), ("b", line((5, 0, 0), (9, 0, 0), 1))])
    assert (len(graph.segments()), len(graph.segments(split_at_names=True))) == (1, 2)


def test_a_bare_ring_is_one_closed_segment():
    (ring,) = VesselGraph.from_edges(np.eye(3), np.ones(3), [[0, 1], [2, 1], [2, 0]]).segments()
    assert ring.vertices[0] == ring.vertices[-1]
    assert len(ring.edges) == 3


def test_a_part_keeps_its_names_and_inlets():
    graph = fork()
    part = graph.with_edges(graph.edge_branches != 1)
    assert part.branch_names == ("trunk", "right")
    assert part.points[part.inlets].tolist() == [[5, 7, -20]]
    assert not len(graph.with_edges(graph.edge_branches != 0).inlets)


def test_combined_graphs_stay_separate_pieces():
    graph = VesselGraph.combined([unnamed(line((50, 0, 0), (60, 0, 0), 1)), fork()])
    assert topology(graph) == (2, 5, 0)
    assert graph.branch_names == ("", "trunk", "left", "right")
    assert graph.points[graph.inlets].tolist() == [[5, 7, -20]]
