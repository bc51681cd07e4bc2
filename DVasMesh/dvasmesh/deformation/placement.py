"""Puts the template on the scan, and lets the graph stages deform it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from dvasmesh.arrays import Floats
from dvasmesh.deformation.maps import Map
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.sampling import Pyramid
from dvasmesh.graph import polyline

_TURNS = Rotation.from_rotvec(18 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)], degrees=True).as_matrix()
_SCALES = (0.87, 1.0, 1.13)
_STARTS = 12
# What a fit loses for each millimetre between it and the other starts' fits.
_DISSENT = 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """The template's branches as (x, y, z, radius) rows, before and after the graph stages."""

    placed: dict[str, Floats]
    deformed: dict[str, Floats]


@torch.no_grad()
def fit_template(network: Network, maps: Pyramid, features: Pyramid) -> Fit:
    """Deform the template from several starts, and return the fit that the image supports best."""
    starts = placements(network, maps)
    layout, vertices = network.graph_stages([features], maps.levels[0].new_tensor(starts))[-1]
    points = vertices[..., :3]
    support = maps.read(0, points)[..., Map.CENTRE].mean(dim=1)
    apart = torch.cdist(points[:, None], points[None]).amin(dim=-1).mean(dim=-1)
    best = int((support / support.max().clamp(1e-6) - _DISSENT * (apart + apart.T).mean(dim=1)).argmax())
    return Fit(network.layout.lines(starts[best]), layout.lines(vertices[best].double().cpu().numpy()))


def placements(network: Network, maps: Pyramid) -> Floats:
    """Return (n, vertices, 4) turned, scaled and shifted templates that lie where vessels are densest.

    For each pose, every shift is scored at once by a correlation.
    """
    density = maps.levels[2][Map.LUMEN].sqrt().cpu().numpy()
    density = density - ndimage.gaussian_filter(density, 3.0)  # so that a large false blob attracts nothing
    affine = maps.level_affine(2)
    rows = network.template_rows
    dense = np.concatenate([polyline.respace(line, 3.0) for line in network.layout.lines(rows).values()])
    size = np.array([fft.next_fast_len(side + 16, real=True) for side in density.shape])
    spectrum = fft.rfftn(density, size)
    found = []
    for pose in (scale * turn for scale in _SCALES for turn in _TURNS):
        kernel = np.zeros(size, np.float32)
        cells = np.rint(dense[:, :3] @ (np.linalg.inv(affine[:3, :3]) @ pose).T).astype(int)
        np.add.at(kernel, tuple((cells % size).T), dense[:, 3])
        scores = fft.irfftn(spectrum * fft.rfftn(kernel).conj(), size)[tuple(map(slice, density.shape))]
        shift = affine[:3] @ np.r_[np.unravel_index(scores.argmax(), scores.shape), 1]
        found.append((scores.max(), np.c_[rows[:, :3] @ pose.T + shift, rows[:, 3]]))
    return np.array([start for _, start in sorted(found, key=lambda each: -each[0])[:_STARTS]])
