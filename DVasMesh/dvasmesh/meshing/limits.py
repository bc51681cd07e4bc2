"""What the mesher refuses, before it allocates anything large."""

from __future__ import annotations

import numpy as np

from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.section import section_for

MOST_CELLS = 150_000_000
MOST_BRANCHES = 32
"""At one vertex."""

_LEAST_RADIUS = 1e-4  # mm


def check_graph(graph: VesselGraph) -> None:
    if not len(graph.edges):
        raise InputError("the graph has no vessel to mesh")
    used = graph.degrees > 0
    if not (np.isfinite(graph.points).all() and np.isfinite(graph.radii).all()):
        raise InputError("the graph holds a coordinate or radius that is not a number")
    if graph.radii[used].min() < _LEAST_RADIUS:
        raise InputError(f"every radius must be at least {_LEAST_RADIUS} mm, but one is {graph.radii[used].min():g}")
    if graph.degrees.max() > MOST_BRANCHES:
        raise InputError(f"{graph.degrees.max()} branches meet at one point; at most {MOST_BRANCHES} may")
    if (np.bincount(graph.pieces[graph.edges[:, 0]], graph.edge_lengths)[graph.pieces[used]] < _LEAST_RADIUS).any():
        raise InputError("the graph has a piece without any length")


def check_size(graph: VesselGraph, options: MeshOptions) -> None:
    radii = graph.radii[graph.edges].mean(axis=1)
    sections = (graph.edge_lengths / radii).sum() / min(options.spacing, 1)
    diameters = options.extension * len(graph.ends) + sum(options.extensions.values())
    cells = (sections + diameters / options.spacing) * len(section_for(options).quads)
    if cells > MOST_CELLS:
        raise InputError(
            f"the mesh would have about {cells:,.0f} cells, and the limit is {MOST_CELLS:,}: "
            "use fewer points around or a wider spacing, and check the units of the radii"
        )
