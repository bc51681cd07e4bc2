"""From a label mask to centerlines with radii."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from dvasmesh.graph import polyline
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.graph.voxel_links import touching_pairs
from dvasmesh.imaging.sections import measure_sections
from dvasmesh.imaging.volume import Volume


def graph_from_mask(mask: Volume) -> VesselGraph:
    """Return the unnamed graph of the mask's non-zero voxels, with centres and radii below voxel size."""
    from skimage.morphology import skeletonize

    mask = _cropped(mask)
    voxel = float(mask.spacing.mean())
    skeleton = np.argwhere(skeletonize(mask.voxels))
    points = mask.to_points(skeleton)
    rim = ndimage.binary_dilation(mask.voxels) & ~mask.voxels
    depth = KDTree(mask.to_points(np.argwhere(rim))).query(points)[0]
    graph = VesselGraph.from_edges(points, depth, touching_pairs(skeleton))
    if not len(graph.edges):
        raise InputError("the mask holds nothing shaped like a vessel")
    graph = _without_spurs(_without_false_loops(graph), voxel)
    lumen = Volume(ndimage.gaussian_filter(mask.voxels, 0.5, output=np.float32), mask.affine)
    lines = [_centred(graph, segment.vertices, lumen, voxel) for segment in graph.segments()]
    return replace(VesselGraph.from_branches(("", line) for line in lines), inlets=graph.inlets)


def _cropped(mask: Volume) -> Volume:
    inside = mask.voxels != 0
    boxes = ndimage.find_objects(inside.view(np.uint8))
    if not boxes:
        raise InputError("the mask is empty")
    affine = mask.affine.copy()
    affine[:3, 3] = mask.to_points(np.array([side.start - 2 for side in boxes[0]]))
    return Volume(np.pad(inside[boxes[0]], 2), affine)


def _without_false_loops(graph: VesselGraph) -> VesselGraph:
    """Open every loop that is too short to pass round a hole."""
    tree = minimum_spanning_tree(graph.adjacency)
    tree = (tree + tree.T).tolil()
    for (one, other), length in zip(graph.edges, graph.edge_lengths, strict=True):
        if not tree[one, other]:
            shortest = 2 * np.pi * graph.radii[[one, other]].max() + 4 * length
            if np.isinf(dijkstra(tree.tocsr(), indices=one, limit=shortest)[other]):
                tree[one, other] = tree[other, one] = length
    return graph.with_edges(np.flatnonzero(np.asarray(tree.tocsr()[graph.edges[:, 0], graph.edges[:, 1]])))


def _without_spurs(graph: VesselGraph, voxel: float) -> VesselGraph:
    """Drop twigs that barely leave their parent, the shortest at each junction first."""
    while True:
        shortest: dict[int, tuple[float, np.ndarray]] = {}
        for segment in graph.segments():
            tip, junction = sorted(segment.vertices[[0, -1]], key=graph.degrees.__getitem__)
            length = graph.edge_lengths[segment.edges].sum()
            is_twig = graph.degrees[tip] == 1 and graph.degrees[junction] > 2
            if is_twig and length < shortest.get(junction, (1.5 * graph.radii[junction] + 2 * voxel,))[0]:
                shortest[junction] = length, segment.edges
        if not shortest:
            return graph
        dropped = np.concatenate([edges for _, edges in shortest.values()])
        graph = graph.with_edges(np.setdiff1d(np.arange(len(graph.edges)), dropped))


def _centred(graph: VesselGraph, vertices: np.ndarray, lumen: Volume, voxel: float) -> Floats:
    """Return one segment moved to the middle of the lumen. Junctions stay, so that segments still meet."""
    line = polyline.respace(np.c_[graph.points, graph.radii][vertices], voxel)
    depth = line[:, 3].copy()
    width = max(float(np.median(depth)) / voxel, 1.5)
    pinned = [end for end in (0, -1) if graph.degrees[vertices[end]] > 1]
    for _ in range(2):
        line = polyline.smooth(line, 0.6 * width)
        directions = polyline.tangents(polyline.smooth(line, width))
        centres, radii = measure_sections(lumen, line[:, :3], directions, 2 * depth + voxel)
        centres[pinned] = line[pinned, :3]
        line = np.c_[centres, np.minimum(radii, 1.3 * depth + voxel / 2)]
    return np.c_[polyline.smooth(line[:, :3], 0.7 * width), polyline.smooth(line[:, 3:], 1.0)]
