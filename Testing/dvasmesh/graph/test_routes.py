import numpy as np

from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph


def test_sums_run_from_the_root_and_toward_it():
    points = np.array([[0, 0, 0], [1, 0, 0], [3, 0, 0], [1, 4, 0], [9, 9, 9], [9, 9, 8]], float)
    graph = VesselGraph.from_edges(points, np.ones(6), [[0, 1], [2, 1], [1, 3], [4, 5]])
    routes = Routes.from_roots(graph.adjacency, 0)
    lengths = np.linalg.norm(routes.steps(points), axis=1)

    assert routes.to(3).tolist() == [0, 1, 3]
    assert routes.sums(lengths).tolist() == [0, 1, 3, 5, -np.inf, -np.inf]
    assert np.flatnonzero(routes.passing(1)).tolist() == [1, 2, 3]
    assert routes.downstream_sums(lengths).tolist() == [7, 7, 2, 4, 0, 0]
