"""The course of the vessels in a mask, from voxel to voxel.

Thinning eats thick ends away, ostia among them, and depends on the order of the axes. This follows the deepest route
from the thickest voxel to each far tip instead, and then closes the loops that pass round a real hole.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph import polyline
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.graph.voxel_links import touching_pairs
from dvasmesh.imaging.volume import Volume

_DEPTH_POWER = 4  # how strongly routes keep to the middle
_COVER = 1.5  # in depths: a flat end's rim lies sqrt(2) depths from the last centre
# Ways along the skeleton between the owners of touching voxels, in local diameters. Round a hole it is at least pi.
_APART, _ROUND_A_HOLE = 1.5, 2.3


@dataclass(frozen=True, eq=False)
class _Voxels:
    """The mask's voxels as a graph: places, distances to the outside, touching pairs and their lengths."""

    points: Floats
    depth: Floats
    pairs: Indices
    lengths: Floats
    size: float

    @classmethod
    def of(cls, mask: Volume) -> _Voxels:
        indices = np.argwhere(mask.voxels)
        points = mask.to_points(indices)
        if 40 * len(points) > mask.voxels.size:
            depth = ndimage.distance_transform_edt(mask.voxels, mask.spacing)[mask.voxels]
        else:  # a tree fills so little of its box that searching the rim is quicker
            beside = indices[:, None] + np.r_[np.eye(3, dtype=int), -np.eye(3, dtype=int)]
            flat = np.ravel_multi_index(tuple(beside.reshape(-1, 3).T), mask.voxels.shape)
            rim = np.unravel_index(np.unique(flat[~mask.voxels.ravel()[flat]]), mask.voxels.shape)
            depth = KDTree(mask.to_points(np.column_stack(rim)), balanced_tree=False).query(points)[0]
        pairs = touching_pairs(indices).astype(np.int32)
        lengths = np.sqrt(sum((axis[pairs[:, 0]] - axis[pairs[:, 1]]) ** 2 for axis in points.T.astype(np.float32)))
        return cls(points, depth, pairs, lengths, float(mask.spacing.mean()))

    def matrix(self, weights: Floats) -> csr_matrix:
        """Return the pairs' weights, each stored once, for undirected searches."""
        return csr_matrix((weights, self.pairs.T), shape=(len(self.points),) * 2)

    def routes(self, roots: Indices, weights: Floats) -> Routes:
        matrix = self.matrix(weights)
        return Routes.from_roots(matrix + matrix.T, roots)


def skeleton_of(mask: Volume) -> VesselGraph:
    """Return the skeleton of a boolean mask with an empty border. Each radius is the distance to the outside."""
    voxels = _Voxels.of(mask)
    tree = _grow_tree(voxels)
    edges = np.r_[tree, _loop_links(voxels, tree)] if len(tree) else tree
    return VesselGraph.from_edges(voxels.points, voxels.depth, edges).with_edges(np.arange(len(edges)))


def _grow_tree(voxels: _Voxels) -> Indices:
    """Return (child, parent) pairs. The farthest voxel that no route so far explains is the next tip."""
    points, depth = voxels.points, voxels.depth
    piece = connected_components(voxels.matrix(voxels.lengths), directed=False)[1]
    deepest_first = np.argsort(-depth, kind="stable")
    roots = deepest_first[np.unique(piece[deepest_first], return_index=True)[1]]
    routes = voxels.routes(roots, voxels.lengths * (depth**-_DEPTH_POWER)[voxels.pairs].sum(axis=1))
    farthest_first = np.argsort(-routes.sums(routes.step_lengths(points)))

    search = KDTree(points, balanced_tree=False)

    def around(vertices: Indices, reach: Floats) -> Indices:
        balls = search.query_ball_point(points[vertices], reach, return_sorted=False)
        found = np.fromiter(itertools.chain.from_iterable(balls), np.int64)
        return found[piece[found] == piece[vertices[0]]]

    paths = list(roots[:, None])
    core_of = np.full(len(points), -1)  # the path along whose middle each voxel lies
    core_of[roots] = np.arange(len(roots))
    covered = np.zeros(len(points), bool)
    edges = [np.empty((0, 2), np.int64)]
    for tip in farthest_first.tolist():
        if covered[tip] or core_of[tip] >= 0:
            continue
        route = [tip]
        while core_of[route[-1]] < 0:
            route.append(routes.parents[route[-1]])
        parent = paths[core_of[route[-1]]]
        route[-1] = parent[np.linalg.norm(points[parent] - points[route[-1]], axis=1).argmin()]
        path = np.array(route)
        steps = np.diff(polyline.arc_lengths(points[path]), prepend=0)
        spaced = path[np.unique(np.cumsum(2.5 * steps / depth[path]).astype(int), return_index=True)[1]]
        covered[around(spaced, _COVER * depth[spaced] + 1.5 * voxels.size)] = True

        least = 0.0 if len(parent) == 1 and core_of[route[-1]] < len(roots) else depth[path[-1]] + 2 * voxels.size
        if len(path := _without_tail(voxels, path, least)) > 1:
            core = around(path, np.maximum(0.4 * depth[path], 1.1 * voxels.size))
            core_of[core[core_of[core] < len(roots)]] = len(paths)
            paths.append(path)
            edges.append(np.c_[path[:-1], path[1:]])
    return np.concatenate(edges)


def _without_tail(voxels: _Voxels, path: Indices, least: float) -> Indices:
    """Cut off the last stretch, which leaves the middle for the wall. Return nothing for a mere bump."""
    points, depth = voxels.points[path], voxels.depth[path]
    from_tip = np.linalg.norm(points - points[0], axis=1)
    along = polyline.arc_lengths(points)
    if least and along[-1] < least + depth[-1] / 2:
        return path[:0]
    holds_tip = (from_tip <= _COVER * depth) & (along <= 3 * depth) & (along[-1] - along >= max(least, 1e-9))
    return path[np.flatnonzero(holds_tip).max(initial=0) :]


def _loop_links(voxels: _Voxels, tree: Indices) -> Indices:
    """Return edges across each patch of contact between distant parts of the tree.

    The crotch of a fork is such a patch too, but it reaches right down to the junction.
    """
    _, parents, owner = dijkstra(
        voxels.matrix(voxels.lengths), False, np.unique(tree), return_predecessors=True, min_only=True
    )
    pairs = voxels.pairs[owner[voxels.pairs[:, 0]] != owner[voxels.pairs[:, 1]]]
    keys, which = np.unique(owner[pairs].astype(np.int64) @ [len(owner), 1], return_inverse=True)
    owners = np.column_stack(np.divmod(keys, len(owner)))
    diameters = voxels.depth[owners].sum(axis=1) + voxels.size
    apart = (_tree_distances(voxels.points, tree, owners, _ROUND_A_HOLE * diameters) / diameters)[which]
    pairs, apart = pairs[apart > _APART], apart[apart > _APART]

    contacts = csr_matrix((np.ones(len(pairs)), pairs.T), shape=(len(owner),) * 2)
    patch = connected_components(contacts, directed=False)[1][pairs[:, 0]]
    is_loop = ~np.isin(patch, patch[apart < _ROUND_A_HOLE])
    pairs, patch = pairs[is_loop], patch[is_loop]
    deepest_first = np.argsort(-voxels.depth[pairs].sum(axis=1), kind="stable")
    home = Routes(np.where(parents < 0, np.arange(len(parents)), parents), np.zeros(len(parents)))
    links = [np.empty((0, 2), np.int64)]
    for one, other in pairs[deepest_first[np.unique(patch[deepest_first], return_index=True)[1]]]:
        link = np.r_[home.to(one), home.to(other)[::-1]]
        links.append(np.c_[link[:-1], link[1:]])
    return np.unique(np.sort(np.concatenate(links), axis=1), axis=0)


def _tree_distances(points: Floats, tree: Indices, pairs: Indices, limits: Floats) -> Floats:
    """Return the way through the tree between each pair of vertices, or some length past the pair's limit."""
    parents = np.arange(len(points))
    parents[tree[:, 0]] = tree[:, 1]
    routes = Routes(parents, np.zeros(len(points)))
    steps = routes.step_lengths(points)
    height, pairs, distances = routes.sums(steps), pairs.copy(), np.zeros(len(pairs))
    climbing = np.arange(len(pairs))
    while len(climbing):
        side = height[pairs[climbing]].argmax(axis=1)
        distances[climbing] += steps[pairs[climbing, side]]
        pairs[climbing, side] = parents[pairs[climbing, side]]
        climbing = climbing[(pairs[climbing, 0] != pairs[climbing, 1]) & (distances[climbing] <= limits[climbing])]
    return distances
