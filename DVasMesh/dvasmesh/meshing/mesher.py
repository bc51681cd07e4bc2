"""The mesher's entry point."""

from __future__ import annotations

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.hex_mesh import HexMesh
from dvasmesh.meshing.options import MeshOptions


def mesh_graph(graph: VesselGraph, options: MeshOptions | None = None) -> HexMesh:
    """Return the mesh of a repaired graph. Look at ``HexMesh.invalid`` before using it.

    Raises:
        InputError: the graph has no vessel, an extension names no cap, or the mesh would pass the cell limit.
    """
    raise NotImplementedError("the sweep is being written")
