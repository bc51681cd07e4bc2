"""The voxels along predicted centerlines, as a graph for minimal paths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices
from dvasmesh.deformation.maps import Maps
from dvasmesh.graph.voxel_links import touching_pairs

_FAINTEST = 0.06
_LONGEST_GAP = 12.0
_GAP_COST = 300.0


@dataclass(frozen=True, eq=False)
class Ridges:
    """Nodes in LPS millimetres, with each one's evidence.

    Attributes:
        strength: the centre map.
        calibre: about the radius of the vessel there.
        ostium: the ostium map.
        costs: symmetric costs of moving between nodes, low along strong ridges and high across gaps.
    """

    points: Floats
    strength: Floats
    calibre: Floats
    ostium: Floats
    costs: csr_matrix

    @classmethod
    def of(cls, maps: Maps) -> Ridges:
        centre = maps.centre.voxels
        flat = np.flatnonzero(centre > _FAINTEST)
        voxels = np.stack(np.unravel_index(flat, centre.shape), axis=1)
        points, strength = maps.centre.to_points(voxels), centre.ravel()[flat].astype(float)
        pairs = touching_pairs(voxels)
        slowness = 1 / (strength**2 + 0.003)
        costs = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) * slowness[pairs].mean(axis=1)
        bridges, lengths = _bridges(points, strength, pairs)
        pairs, costs = np.r_[pairs, bridges], np.r_[costs, _GAP_COST * lengths]
        matrix = csr_matrix((costs, tuple(pairs.T)), shape=(len(points),) * 2)
        return cls(points, strength, maps.calibre(points), maps.ostium.voxels.ravel()[flat], matrix + matrix.T)


def _bridges(points: Floats, strength: Floats, pairs: Indices) -> tuple[Indices, Floats]:
    """Return the shortest link between every two nearby pieces, and its length."""
    touching = csr_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(points),) * 2)
    pieces = connected_components(touching, directed=False)[1]
    strong = np.flatnonzero(strength > 0.25)
    strong = strong[np.argsort(-strength[strong], kind="stable")]
    cells = ((points[strong] - points.min(axis=0, initial=np.inf)) / 2.5).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    posts = strong[np.unique(cells, return_index=True)[1]]
    links = posts[KDTree(points[posts]).query_pairs(_LONGEST_GAP, output_type="ndarray")]
    links = links[pieces[links[:, 0]] != pieces[links[:, 1]]]
    lengths = np.linalg.norm(points[links[:, 0]] - points[links[:, 1]], axis=1)
    order = np.argsort(lengths)
    between = np.sort(pieces[links[order]], axis=1).astype(np.int64) @ (len(points), 1)
    shortest = order[np.unique(between, return_index=True)[1]]
    return links[shortest], lengths[shortest]
