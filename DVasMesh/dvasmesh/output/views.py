"""Parallel projections of vessels and of the scan around them, computed with numpy alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume

_LIGHT = np.array([-0.4, -0.5, 0.77])
_SLAB_SAMPLES = 5


@dataclass(frozen=True, eq=False)
class View:
    """A square picture of the patient.

    Attributes:
        axes: (3, 3) the LPS directions of right, down and towards the viewer.
        centre: the LPS point in the middle.
        scale: pixels per millimetre.
        size: pixels along a side.
    """

    axes: Floats
    centre: Floats
    scale: float
    size: int

    def resized(self, factor: float) -> "View":
        return View(self.axes, self.centre, self.scale * factor, round(self.size * factor))

    def to_pixels(self, points: Floats) -> Floats:
        """Return column, row and nearness to the viewer, all in pixels."""
        return (points - self.centre) @ self.axes.T * self.scale + [self.size / 2, self.size / 2, 0]

    def to_points(self, pixels: Floats) -> Floats:
        return (pixels - [self.size / 2, self.size / 2, 0]) / self.scale @ self.axes + self.centre


def draw_tubes(view: View, graph: VesselGraph, colours: NDArray[np.uint8], background: tuple[int, ...]) -> Image.Image:
    """Return the vessels as shaded tubes, in one colour (rows of RGB) per branch."""
    fine = view.resized(2)
    centres, radii, branches = _spheres(fine, graph)
    nearest = np.full(fine.size**2, -1)
    lift = np.abs(centres[:, 2]).max()
    # Spheres of one size are stamped together. A pixel keeps the greatest of depth and sphere number packed as one.
    for reach in np.unique(np.ceil(radii)).astype(int):
        stamp = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
        alike = np.flatnonzero(np.ceil(radii) == reach)
        for some in np.array_split(alike, len(alike) * len(stamp) // 500_000 + 1):
            columns, rows = (centres[some, axis, None].round().astype(int) + stamp[:, axis] for axis in (0, 1))
            rise = radii[some, None] ** 2 - (columns - centres[some, :1]) ** 2 - (rows - centres[some, 1:2]) ** 2
            hit = np.nonzero(rise > 0)
            depth = ((centres[some, 2][hit[0]] + np.sqrt(rise[hit]) + lift) * 256).astype(np.int64)
            np.maximum.at(nearest, rows[hit] * fine.size + columns[hit], depth << 32 | some[hit[0]])

    covered = np.flatnonzero(nearest >= 0)
    sphere, depth = nearest[covered] & 0xFFFFFFFF, (nearest[covered] >> 32) / 256 - lift
    normals = (np.c_[covered % fine.size, covered // fine.size, depth] - centres[sphere]) / radii[sphere, None]
    lit = (normals @ _LIGHT).clip(0, 1)[:, None]
    haze = 0.85 + 0.15 * centres[sphere, 2:] / max(lift, fine.size / 4)
    picture = np.array(Image.new("RGB", (fine.size, fine.size), background))
    picture.reshape(-1, 3)[covered] = (colours[branches[sphere]] * (0.35 + 0.7 * lit) * haze + 50 * lit**16).clip(
        0, 255
    )
    return Image.fromarray(picture).reduce(2)


def draw_scan(view: View, graph: VesselGraph, scan: Volume, background: tuple[int, ...]) -> Image.Image:
    """Return the brightest values in a thin slab that bends to hold the vessels, fading away from them."""
    coarse = view.resized(0.6)
    centres, radii, _ = _spheres(coarse, graph)
    order = np.argsort(centres[:, 2])  # where vessels cross, the nearer one is written last
    on_line = np.full((coarse.size, coarse.size), -1)
    on_line[centres[order, 1].astype(int), centres[order, 0].astype(int)] = order
    distance, closest = distance_transform_edt(on_line < 0, return_indices=True)
    sphere = on_line[tuple(closest)]
    # The slab follows each vessel exactly, and blends from one vessel's depth to the next between them.
    away = ((distance - radii[sphere]) / (3 * coarse.scale)).clip(0, 1)
    depth = (1 - away) * centres[sphere, 2] + away * gaussian_filter(centres[sphere, 2], 3 * coarse.scale)
    fade = (2.5 - distance / (0.06 * coarse.size + radii[sphere])).clip(0, 1)

    rows, columns = np.nonzero(fade)
    middle = coarse.to_points(np.c_[columns + 0.5, rows + 0.5, depth[rows, columns]])
    across = np.linspace(-1.5, 1.5, _SLAB_SAMPLES)[:, None, None] * view.axes[2]
    brightest = np.fmax.reduce(scan.sample(middle + across, outside=np.nan))
    lumen = scan.sample(graph.points, outside=np.nan)
    grey = np.zeros(fade.shape)
    if np.isfinite(lumen).any() and np.isfinite(brightest).any():
        white, surroundings = np.nanpercentile(lumen, 90), np.nanmedian(brightest)
        black = max(np.nanpercentile(brightest, 2), surroundings - 0.7 * abs(white - surroundings))
        grey[rows, columns] = np.nan_to_num((brightest - black) / max(1.1 * (white - black), 1e-9)).clip(0, 1)
    picture = (255 * grey * fade)[..., None] + (1 - fade)[..., None] * background
    return Image.fromarray(picture.astype(np.uint8)).resize((view.size,) * 2, Image.Resampling.BICUBIC)


def _spheres(view: View, graph: VesselGraph) -> tuple[Floats, Floats, Indices]:
    """Return centres, radii (both in pixels) and branches of spheres that lie close enough to look like tubes."""
    rows = np.c_[view.to_pixels(graph.points), (graph.radii * view.scale).clip(1.0)]
    start, end = rows[graph.edges[:, 0]], rows[graph.edges[:, 1]]
    step = (0.15 * np.minimum(start[:, 3], end[:, 3])).clip(1.0)
    counts = np.ceil(graph.edge_lengths * view.scale / step).astype(int).clip(1)
    edge = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts, counts) + 0.5) / counts[edge]
    spheres = start[edge] + along[:, None] * (end - start)[edge]
    # A dense centerline has far more edges than the picture has room for spheres.
    cell = (0.15 * spheres[:, 3:]).clip(1.0).round()
    kept = np.unique((spheres[:, :3] // cell).astype(np.int64) @ [1, 2**16, 2**32], return_index=True)[1]
    return spheres[kept, :3], spheres[kept, 3], graph.edge_branches[edge[kept]]
