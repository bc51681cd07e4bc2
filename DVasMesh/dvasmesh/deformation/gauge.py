"""Measures the lumen along a centerline, from the scan's own voxels.

The U-Net's map is too coarse for a short or mild stenosis. This small network reads rays cast across the line. All
rays share its weights, so the answer does not depend on where the first one points.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dvasmesh.arrays import Floats
from dvasmesh.deformation.intensity import scan_input
from dvasmesh.graph import polyline
from dvasmesh.imaging.volume import Volume
from dvasmesh.models.storage import load_model, save_model

FORMAT_VERSION = 1
STEP = 0.5  # millimetres between sections
WIDEST = 4.6  # the greatest radius that the rays can measure
_DEPTHS = np.array([0, 0.3, 0.6, 0.9, 1.2, 1.5, 1.8, 2.15, 2.5, 2.9, 3.3, 3.8, 4.4, 5.2])
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_COMPASS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_RAY_WIDTH, _SECTION_WIDTH = 32, 96
_DILATIONS = (2, 4, 8, 1)


class Block(nn.Module):
    """Mixes neighbouring rays, then sections along the line, and tells each ray what its section learned."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.around = nn.Conv2d(_RAY_WIDTH, _RAY_WIDTH, 3, padding=(1, 0))
        self.gather = nn.Linear(2 * _RAY_WIDTH, _SECTION_WIDTH)
        self.along = nn.Conv1d(_SECTION_WIDTH, _SECTION_WIDTH, 3, padding=dilation, dilation=dilation)
        self.spread = nn.Linear(_SECTION_WIDTH, _RAY_WIDTH)

    def forward(self, rays: Tensor, sections: Tensor) -> tuple[Tensor, Tensor]:
        ring = torch.cat([rays[:, :, -1:], rays, rays[:, :, :1]], dim=2)
        rays = rays + (self.around(ring.movedim(-1, 1)).movedim(1, -1) + self.spread(sections)[:, :, None]).relu()
        sections = sections + self.gather(torch.cat([rays.mean(dim=2), rays.max(dim=2).values], dim=-1))
        return rays, sections + self.along(sections.mT).mT.relu()


class Gauge(nn.Module):
    """Maps rays (n, sections, angles, values) to (n, sections, 4).

    These are the way to the centre along each of the section's two axes, the radius, and the radius's likely error.
    """

    compass: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("compass", torch.tensor(_COMPASS / len(_ANGLES), dtype=torch.float32), persistent=False)
        self.entry = nn.Sequential(nn.Linear(len(_DEPTHS) + 2, 64), nn.ReLU(), nn.Linear(64, _RAY_WIDTH))
        self.blocks = nn.ModuleList(Block(dilation) for dilation in _DILATIONS)
        self.last = nn.Sequential(nn.Conv1d(_SECTION_WIDTH, _SECTION_WIDTH, 3, padding=1), nn.ReLU())
        self.ray_head, self.section_head = nn.Linear(_RAY_WIDTH, 1), nn.Linear(_SECTION_WIDTH, 2)

    def forward(self, values: Tensor) -> Tensor:
        rays = self.entry(values)
        sections = rays.new_zeros((*rays.shape[:2], _SECTION_WIDTH))
        for block in self.blocks:
            rays, sections = block(rays, sections)
        sizes = self.section_head(self.last(sections.mT).mT).float()
        shifts = (self.ray_head(rays).float() * self.compass).sum(dim=2)
        return torch.cat([shifts, functional.softplus(sizes + sizes.new_tensor([1.0, -2.0]))], dim=-1)

    @torch.no_grad()
    def measure(self, scan: Volume, signal: tuple[float, float] | None, line: Floats) -> Floats:
        """Return the (x, y, z, radius, likely error) of the lumen at each row of a line with rows ``STEP`` apart."""
        axes = section_axes(line)
        values = cast_rays(scan, signal, line, axes).to(self.compass.device)
        found = self(values[None])[0].double().cpu().numpy()
        return np.c_[line[:, :3] + np.einsum("ij,ijk->ik", found[:, :2], axes), found[:, 2:]]

    def save(self, folder: Path) -> None:
        save_model(self, folder / "gauge.json", {"version": FORMAT_VERSION})

    @classmethod
    def load(cls, folder: Path) -> Gauge:
        return load_model(folder / "gauge.json", FORMAT_VERSION, lambda _: cls())


def section_axes(line: Floats) -> Floats:
    """Return (n, 2, 3) unit vectors across a line, which turn as little as they can from one row to the next."""
    return np.stack(polyline.steady_normals(polyline.tangents(polyline.smooth(line[:, :3], 2.0))), axis=1)


def cast_rays(scan: Volume, signal: tuple[float, float] | None, line: Floats, axes: Floats) -> Tensor:
    """Return the gauge's input (n, angles, values): the scan along each ray, and the voxel's size along and across."""
    rays = _COMPASS @ axes
    points = line[:, None, None, :3] + rays[:, :, None] * _DEPTHS[:, None]
    values = scan_input(torch.from_numpy(scan.sample(points, outside=None)), signal)
    ways = np.stack(np.broadcast_arrays(rays, np.cross(axes[:, :1], axes[:, 1:])), axis=2)
    coarseness = np.linalg.norm(ways @ scan.affine[:3, :3], axis=-1).clip(0.3, 1.5) - 0.7
    return torch.cat([values, torch.from_numpy(coarseness).float()], dim=-1)
