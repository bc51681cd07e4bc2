"""The voxels along predicted centerlines, as a graph for minimal paths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices
from dvasmesh.deformation.maps import Maps
from dvasmesh.graph.voxel_links import touching_pairs

_FAINTEST = 0.025
_REACH = 40.0
_BLOCK = 8
_ASTRAY = 10.0
_DISLIKE = 2.0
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
    def of(cls, maps: Maps, template: Floats) -> Ridges:
        """Return the ridges within reach of the template's points."""
        centre = maps.centre.voxels
        voxels = np.stack(np.unravel_index(np.flatnonzero(centre > _FAINTEST), centre.shape), axis=1)
        far = np.ones(np.array(centre.shape) // _BLOCK + 1, bool)
        far[tuple((maps.centre.to_indices(template) // _BLOCK).astype(int).clip(0, np.array(far.shape) - 1).T)] = False
        near = distance_transform_edt(far, _BLOCK * maps.centre.spacing) < _REACH
        voxels = voxels[near[tuple(voxels.T // _BLOCK)]]
        points, strength = maps.centre.to_points(voxels), centre[tuple(voxels.T)].astype(float)
        pairs = touching_pairs(voxels)
        calibre = maps.calibre(points)
        astray = KDTree(template).query(points, distance_upper_bound=_ASTRAY)[0].clip(max=_ASTRAY) / _ASTRAY
        # Where there are two ways, the wider vessel and the one nearer the template are taken.
        dislike = (1 + _DISLIKE * astray) / calibre.clip(0.6, 2.5)
        slowness = dislike / (strength**3 + 0.003)
        bridges = _bridges(points, strength, pairs)
        per_millimetre = np.r_[slowness[pairs].mean(axis=1), _GAP_COST * dislike[bridges].mean(axis=1)]
        pairs = np.r_[pairs, bridges]
        costs = per_millimetre * np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
        matrix = csr_matrix((costs, tuple(pairs.T)), shape=(len(points),) * 2)
        return cls(points, strength, calibre, maps.ostium.voxels[tuple(voxels.T)], matrix + matrix.T)


def _bridges(points: Floats, strength: Floats, pairs: Indices) -> Indices:
    """Return links across the gaps between nearby pieces."""
    touching = csr_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(points),) * 2)
    pieces = connected_components(touching, directed=False)[1]
    strong = np.flatnonzero(strength > 0.25)
    strong = strong[np.argsort(-strength[strong], kind="stable")]
    cells = ((points[strong] - points.min(axis=0, initial=np.inf)) / 2.5).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    posts = strong[np.unique(cells, return_index=True)[1]]
    links = posts[KDTree(points[posts]).query_pairs(_LONGEST_GAP, output_type="ndarray")]
    return links[pieces[links[:, 0]] != pieces[links[:, 1]]]
