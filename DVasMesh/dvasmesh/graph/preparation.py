"""Makes any graph ready for the mesher."""

from collections.abc import Sequence

import numpy as np

from dvasmesh.graph.branches import with_names
from dvasmesh.graph.inlets import with_default_inlets, with_inlets_near
from dvasmesh.graph.repair import repair
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.wording import place


def prepare(graph: VesselGraph, inlets: Sequence[Sequence[float]] = ()) -> tuple[VesselGraph, list[str]]:
    """Return the graph repaired, with an inlet for each piece and a name for each branch, and what was changed.

    The free end near each of ``inlets`` (LPS mm) takes the place of its piece's own inlets.
    """
    graph, changes = repair(graph)
    graph = with_names(with_default_inlets(with_inlets_near(graph, inlets)))
    for piece in np.setdiff1d(graph.pieces, graph.pieces[graph.inlets]):
        changes.append(f"the piece through {place(graph.points[graph.pieces == piece][0])} has no end, so no inlet")
    return graph, changes
