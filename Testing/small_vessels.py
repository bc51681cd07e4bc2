"""Small vessels for tests, as lines, graphs and masks."""

import numpy as np

from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume


def line(start, end, radius, end_radius=None, step=0.5):
    count = round(np.linalg.norm(np.subtract(end, start)) / step) + 1
    return np.linspace([*start, radius], [*end, end_radius or radius], count)


def unnamed(*lines):
    """Return the lines joined at shared points, with no names and no inlets."""
    graph = VesselGraph.from_branches(("", rows) for rows in lines)
    return VesselGraph.from_edges(graph.points, graph.radii, graph.edges)


def fork_lines():
    """Return a trunk, its long continuation and a shorter, thinner side branch."""
    return {
        "trunk": line((5, 7, -20), (5, 7, 0), 2.0),
        "left": line((5, 7, 0), (17, 7, 24), 1.6),
        "right": line((5, 7, 0), (-8, 9, 14), 1.2),
    }


def fork():
    return VesselGraph.from_branches(fork_lines().items())


def narrowed(rows, at, percent, length):
    """Return the rows with a cosine narrowing whose middle is ``at`` mm from the start."""
    away = np.linalg.norm(rows[:, :3] - rows[0, :3], axis=1) - at
    dip = np.where(np.abs(away) < length / 2, np.cos(np.pi * away / length) ** 2, 0)
    return np.c_[rows[:, :3], rows[:, 3] * (1 - percent / 100 * dip)]


def mask_of(*lines, spacing=(0.4, 0.4, 0.6)):
    """Return the voxels inside the spheres along the lines."""
    spheres = np.concatenate([np.r_[rows, (rows[1:] + rows[:-1]) / 2] for rows in lines])
    origin = (spheres[:, :3] - spheres[:, 3:]).min(axis=0) - 1.07
    inside = np.zeros(np.ceil(((spheres[:, :3] + spheres[:, 3:]).max(axis=0) + 1 - origin) / spacing).astype(int), bool)
    for *centre, radius in spheres:
        offset = centre - origin
        box = tuple(
            map(slice, ((offset - radius) / spacing).astype(int), ((offset + radius) / spacing + 1).astype(int))
        )
        inside[box] |= sum((np.ogrid[box][axis] * spacing[axis] - offset[axis]) ** 2 for axis in range(3)) <= radius**2
    return Volume.upright(inside.astype(np.uint8), origin, spacing)


def topology(graph):
    """Return the numbers of pieces, free ends and loops."""
    pieces = graph.pieces.max() + 1
    return pieces, len(graph.ends), len(graph.edges) - len(graph.points) + pieces


def end_rows(graph):
    """Return the free ends as rows (x, y, z, radius), sorted by x."""
    rows = np.c_[graph.points, graph.radii][graph.ends]
    return rows[np.argsort(rows[:, 0])]


def swc_text(graph):
    """Return a tree whose edges run from parent to child as SWC."""
    parents = np.full(len(graph.points), -1)
    parents[graph.edges[:, 1]] = graph.edges[:, 0] + 1
    rows = zip(graph.points, graph.radii, parents, strict=True)
    return "".join(
        f"{index} 0 {x:.4f} {y:.4f} {z:.4f} {radius:.4f} {parent}\n"
        for index, ((x, y, z), radius, parent) in enumerate(rows, 1)
    )
