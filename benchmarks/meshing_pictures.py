"""Draw cut-open junctions for the docs, coloured by scaled Jacobian. Needs matplotlib.

python benchmarks/meshing_pictures.py docs/images/junctions.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from PIL import Image
from scipy.spatial.transform import Rotation

from dvasmesh.graph.polyline import unit
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.hex_mesh import HexMesh
from dvasmesh.meshing.mesher import mesh_graph
from dvasmesh.meshing.options import MeshOptions

SIDES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
COLOURS = ScalarMappable(Normalize(0.5, 1.05), "RdYlBu")


def star(*arms: tuple[float, float, float, float]) -> VesselGraph:
    """Return arms from the origin, each given by its angle from y, its turn about y, its length and its radius."""
    lines = []
    for polar, turn, length, radius in arms:
        tip = Rotation.from_euler("zy", [-polar, turn], degrees=True).apply([0, length, 0])
        lines.append(("", np.c_[np.linspace([0, 0, 0], tip, 40), np.full(40, radius)]))
    return VesselGraph.from_branches(lines)


CASES = {
    "70° bifurcation": star((180, 0, 6, 2), (35, 0, 8, 1.6), (-35, 0, 8, 1.6)),
    "20° bifurcation": star((180, 0, 4.5, 2), (10, 0, 17, 1.6), (-10, 0, 17, 1.6)),
    "6:1 side branch": star((180, 0, 14, 6), (0, 0, 14, 6), (75, 0, 13, 1)),
    "Trifurcation": star((180, 0, 6, 2), (55, 0, 7, 1.4), (0, 0, 7, 1.4), (-55, 0, 7, 1.4)),
    "Tripod, uncut": star((180, 0, 6, 2), (45, -30, 7, 1.4), (45, 90, 7, 1.4), (45, 210, 7, 1.4)),
    "30° hairpin, opened": VesselGraph.from_branches([("", np.array([[-2.4, 9, 0, 1], [0, 0, 0, 1], [2.4, 9, 0, 1]]))]),
}


def draw(axes: plt.Axes, mesh: HexMesh, cut: float) -> None:
    behind = mesh.points[mesh.cells, 2].mean(axis=1) < cut
    quads, quality = mesh.cells[behind][:, SIDES].reshape(-1, 4), np.repeat(mesh.scaled_jacobian[behind], 6)
    _, first, uses = np.unique(np.sort(quads, axis=1), axis=0, return_index=True, return_counts=True)
    corners = Rotation.from_euler("x", 25, degrees=True).apply(mesh.points)[quads[first[uses == 1]]]
    normals = unit(np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]))
    order = np.argsort(corners[..., 2].mean(axis=1))
    order = order[normals[order, 2] > 0]
    colours = COLOURS.to_rgba(quality[first[uses == 1]])[:, :3] * (0.65 + 0.35 * normals[:, 2:].clip(0))
    axes.add_collection(
        PolyCollection(corners[order, :, :2], facecolors=colours[order], edgecolors="k", linewidths=0.2)
    )
    axes.autoscale()
    axes.set_aspect(1)
    axes.set_axis_off()


def main(path: str) -> None:
    figure, panels = plt.subplots(2, 3, figsize=(12, 8.4), dpi=110, layout="constrained")
    for axes, (title, graph) in zip(panels.flat, CASES.items(), strict=True):
        mesh = mesh_graph(graph, MeshOptions(around=32, boundary_layers=3))
        draw(axes, mesh, np.inf if "uncut" in title else 0)
        axes.set_title(f"{title}: least {mesh.scaled_jacobian.min():.2f}")
    figure.colorbar(COLOURS, ax=panels, shrink=0.5, label="scaled Jacobian").ax.set_ylim(0.5, 1)
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
