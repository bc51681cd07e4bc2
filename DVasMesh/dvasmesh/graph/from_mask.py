"""From a label mask to centerlines with radii."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.errors import InputError
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_paths
from dvasmesh.graph.inlets import with_default_inlets
from dvasmesh.graph.pruning import without_false_loops
from dvasmesh.graph.skeleton import skeleton_of
from dvasmesh.graph.skeleton_pruning import vessels_only
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.sections import measure_sections
from dvasmesh.imaging.volume import Volume

_MOST_VOXELS = 1_500_000  # a larger mask is traced on a coarser grid, and still measured on its own
_CRACK_WINDOW, _CRACK_SHARE = 7, 0.72
_BLUR = 0.25  # in square voxels: the variance that voxels and their interpolation add, which shrinks a round section


def graph_from_mask(mask: Volume, *, warn: Callable[[str], None] = lambda _: None) -> VesselGraph:
    """Return the unnamed graph of the mask's non-zero voxels, with centres and radii below voxel size.

    ``warn`` hears of each place where the graph parts what the mask joins.
    """
    mask = _cropped(mask)
    traced = _without_cracks(_coarsened(mask))
    voxel = float(traced.spacing.mean())
    lumen = Volume((traced if traced.voxels.shape == mask.voxels.shape else mask).voxels.view(np.uint8), mask.affine)
    graph = skeleton_of(traced)
    if len(graph.edges):
        graph = without_false_loops(graph, 2 * voxel)[0]
    if not len(graph.edges):
        raise InputError("the mask holds nothing shaped like a vessel")
    graph = with_default_inlets(vessels_only(graph, lumen, voxel, warn))

    # Each path is measured whole, so that a parent runs smoothly through its junctions.
    paths = [path.vertices for path in branch_paths(graph)]
    measured = [_measured(graph, path, lumen, voxel) for path in paths]
    junctions: dict[int, Floats] = {}
    for part in (slice(1, -1), slice(None)):  # a path that runs through a junction places it; failing that, any
        for path, (line, rows) in zip(paths, measured, strict=True):
            for vertex, row in zip(path[part].tolist(), rows[part], strict=True):
                if graph.degrees[vertex] > 2 or path[0] == path[-1] == vertex:
                    junctions.setdefault(vertex, line[row].copy())
    lines = [_joined(line, rows, path, junctions, lumen) for path, (line, rows) in zip(paths, measured, strict=True)]
    return replace(VesselGraph.from_branches(("", line) for line in lines), inlets=np.empty(0, np.int64))


def _cropped(mask: Volume) -> Volume:
    inside = mask.voxels.astype(bool, copy=False)
    flat = inside.max(axis=0)
    spans = [np.flatnonzero(used) for used in (inside.any(axis=(1, 2)), flat.any(axis=1), flat.any(axis=0))]
    if not len(spans[0]):
        raise InputError("the mask is empty")
    affine = mask.affine.copy()
    affine[:3, 3] = mask.to_points(np.array([span[0] - 2 for span in spans]))
    box = tuple(slice(span[0], span[-1] + 1) for span in spans)
    return Volume(np.ascontiguousarray(np.pad(inside[box], 2)), affine)


def _coarsened(mask: Volume) -> Volume:
    while np.count_nonzero(mask.voxels) > _MOST_VOXELS:
        halved = np.where(mask.spacing < 1.5 * mask.spacing.min(), 2, 1)
        padded = np.pad(mask.voxels, [(0, -size % step) for size, step in zip(mask.voxels.shape, halved, strict=True)])
        counts = sum(
            padded[a :: halved[0], b :: halved[1], c :: halved[2]].view(np.uint8) for a, b, c in np.ndindex(*halved)
        )
        affine = mask.affine * np.r_[halved, 1]
        affine[:3, 3] = mask.to_points((halved - 1) / 2)
        mask = _cropped(Volume(counts > halved.prod() // 4, affine))
    return mask


def _without_cracks(mask: Volume) -> Volume:
    """Fill the pinholes and thin slits that segmentations leave in thick vessels, which would read as loops."""
    share = ndimage.uniform_filter(mask.voxels.view(np.uint8) * np.uint8(255), _CRACK_WINDOW, mode="constant")
    return Volume(mask.voxels | (share > 255 * _CRACK_SHARE), mask.affine)


def _measured(graph: VesselGraph, path: Indices, lumen: Volume, voxel: float) -> tuple[Floats, Indices]:
    """Return rows (x, y, z, radius) along the middle of the lumen, and the row that stands for each vertex."""
    along = polyline.arc_lengths(graph.points[path])
    line = polyline.respace(np.c_[graph.points[path], graph.radii[path]], voxel)
    places, depth = np.linspace(0, along[-1], len(line)), line[:, 3].copy()
    # Inside a parent, a section shows the parent and not this vessel.
    first, last = np.where(graph.degrees[path[[0, -1]]] > 2, graph.radii[path[[0, -1]]], 0)
    own: Mask = (places >= first) & (places <= along[-1] - last)
    if not own.any():
        own[len(own) // 2 if first and last else -1 if first else 0] = True

    widths = ndimage.gaussian_filter1d(np.interp(places, places[own], depth[own]), 3).clip(1.5 * voxel) / voxel
    centres = line[:, :3]
    for _ in range(2):
        centres = polyline.smooth_unevenly(centres, 0.6 * widths)
        directions = polyline.tangents(polyline.smooth_unevenly(centres, widths))
        centres[own], radii = measure_sections(lumen, centres[own], directions[own], 2 * depth[own] + voxel)
    radii = np.minimum(np.sqrt(radii**2 + _BLUR * lumen.spacing.mean() ** 2), 1.5 * depth[own] + voxel / 2)
    smooth = polyline.smooth_unevenly(centres, 0.9 * widths)
    centres = smooth + polyline.smooth_unevenly(
        centres - smooth, 0.9 * widths
    )  # gives back what smoothing cuts from a bend
    radii = polyline.smooth_unevenly(np.interp(places, places[own], radii)[:, None], (widths / 4).clip(1))
    return np.c_[centres, radii], np.rint(along / along[-1] * (len(line) - 1)).astype(int)


def _joined(line: Floats, rows: Indices, path: Indices, junctions: dict[int, Floats], lumen: Volume) -> Floats:
    """Bend the line's ends onto their junctions, or carry them on to the end of the lumen."""
    line = line.copy()
    for vertex, view in ((path[0], line), (path[-1], line[::-1])):
        if vertex in junctions:
            along = polyline.arc_lengths(view)
            weights = (1 - along / min(2 * junctions[vertex][3], along[-1] + 1e-9)).clip(0)
            view[:, :3] += weights[:, None] * (junctions[vertex][:3] - view[0, :3])
    for vertex, row in zip(path.tolist(), rows, strict=True):
        if vertex in junctions:
            line[row] = junctions[vertex]
    ahead, behind = (
        np.empty((0, 4)) if vertex in junctions else _beyond(view, lumen)
        for vertex, view in ((path[0], line), (path[-1], line[::-1]))
    )
    return np.r_[ahead[::-1], line, behind]


def _beyond(line: Floats, lumen: Volume) -> Floats:
    """Return rows that go straight on from the first one for as long as the lumen keeps most of its width."""
    end, radius = line[0, :3], line[0, 3]
    direction = polyline.unit(end - polyline.rows_at(line[:, :3], np.array(1.5 * radius)))
    centres = end + np.linspace(0, 3 * radius, 13)[1:, None] * direction
    widths = measure_sections(lumen, centres, np.tile(direction, (len(centres), 1)), np.full(len(centres), 2 * radius))[
        1
    ]
    kept = np.logical_and.accumulate((lumen.sample(centres) > 0.5) & (widths > 0.8 * radius))
    return np.c_[centres, np.full(len(centres), radius)][kept]
