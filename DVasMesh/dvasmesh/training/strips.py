"""Short scanned stretches of vessel, on which the gauge learns."""

import numpy as np
import torch
from scipy.ndimage import grey_closing
from torch import Tensor

from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats
from dvasmesh.deformation.gauge import STEP, WIDEST, cast_rays, section_axes
from dvasmesh.graph import polyline
from dvasmesh.simulation.phantom import Phantom
from dvasmesh.training.patches import scanned

_SECTIONS = 56
_MARGIN = 7.5
_TRIES = 3  # wrong centerlines for each scan of a stretch
_SIDE_ROUTES = 8


def cut_strips(phantom: Phantom, modality: str, count: int, rng: np.random.Generator) -> list[tuple[Tensor, Tensor]]:
    """Return the gauge's inputs for ``count`` stretches, each with its targets (sections, 4).

    These are the way to the centre, the radius, and the weight in the loss, which is more where the vessel narrows.
    """
    assert phantom.tree is not None
    lines = [line for line in _routes(phantom.tree, rng) if len(line) > _SECTIONS]
    narrowings = [1 - line[:, 3] / grey_closing(line[:, 3], 31, mode="nearest") for line in lines]
    places = np.array([(number, row) for number, line in enumerate(lines) for row in range(len(line))]).reshape(-1, 2)
    rows = np.concatenate([np.empty((0, 4)), *lines])
    chances = phantom.image.holds(rows[:, :3], -4) * np.sqrt(rows[:, 3])
    chances *= 1 + 30 * (np.concatenate([[], *narrowings]) - 0.15).clip(0, 0.3)
    strips = []
    for number, row in places[rng.choice(len(places), count, p=chances / chances.sum())] if chances.any() else ():
        first = np.clip(row - rng.integers(8, _SECTIONS - 8), 0, len(lines[number]) - _SECTIONS)
        truth, narrowing = (each[number][first : first + _SECTIONS] for each in (lines, narrowings))
        around = np.array([truth[:, :3].min(axis=0) - _MARGIN, truth[:, :3].max(axis=0) + _MARGIN])
        scan = scanned(phantom.image.cropped(around), modality, phantom.is_real, rng)
        weights = (1 + 4 * narrowing) * phantom.image.holds(truth[:, :3], -2)
        for _ in range(_TRIES):
            line = _as_found(truth, rng)
            zoom = _zoom(rng)
            axes = _squeezed(section_axes(line), rng) / zoom[:, None, None]
            shifts = np.einsum("ijk,ik->ij", axes, truth[:, :3] - line) / (axes**2).sum(axis=2)
            targets = np.c_[shifts, truth[:, 3] * zoom, weights * (truth[:, 3] * zoom < WIDEST)]
            values = cast_rays(scan, (0.0, 1.0) if modality == "MR" else None, line, axes)
            strips.append((values.half(), torch.from_numpy(targets).float()))
    return strips


def gauge_loss(found: Tensor, targets: Tensor) -> Tensor:
    """Return the errors of radius and centre as shares of a usual radius, and that of the predicted error."""
    misses = (found[..., 2] - targets[..., 2]).abs()
    off_centre = (found[..., :2] - targets[..., :2]).square().sum(dim=-1).add(1e-3).sqrt()
    losses = (misses + 0.3 * off_centre) / targets[..., 2].sqrt() + (found[..., 3] - misses.detach()).square()
    return (losses * targets[..., 3]).mean()


def _routes(tree: NamedTree, rng: np.random.Generator) -> list[Floats]:
    """Return evenly spaced lines from the inlets to the main branches' ends, and to a few other ends."""
    ends = np.setdiff1d(np.arange(len(tree.rows)), tree.parents)
    main = np.flatnonzero(tree.names != "")
    tips = np.r_[np.setdiff1d(main, tree.parents[main]), rng.permutation(ends)[:_SIDE_ROUTES]]
    lines, is_used = [], np.zeros(len(tree.rows), bool)
    for route in map(tree.routes.to, tips):
        start = max(is_used[route].sum() - 1, 0)
        lines.append(polyline.respace(tree.rows[route[start:]], STEP))
        is_used[route] = True
    return lines


def _zoom(rng: np.random.Generator) -> Floats:
    """Return how much wider each section is made to look. The trees have no ectasia, and few wide trunks."""
    bulge = np.exp(-(((np.arange(_SECTIONS) - rng.uniform(0, _SECTIONS)) / rng.choice([rng.uniform(8, 30), 200])) ** 2))
    return 1 + (rng.random() < 0.15) * rng.uniform(0.2, 0.8) * bulge


def _squeezed(axes: Floats, rng: np.random.Generator) -> Floats:
    """Return axes that make a round section look oval, as real ones are, and keep its area."""
    angle = rng.uniform(0, np.pi)
    turned = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) @ axes
    waves = np.sin(np.arange(len(axes)) * rng.uniform(0, 0.25) + rng.uniform(0, 2 * np.pi))
    return turned * np.exp(np.outer(max(0, rng.uniform(-0.15, 0.25)) * waves, (1, -1)))[..., None]


def _as_found(truth: Floats, rng: np.random.Generator) -> Floats:
    """Return the line with the errors of a first guess: its bends are cut, and it wanders."""
    grain = rng.uniform(2, 8)
    drift = polyline.smooth(rng.standard_normal((3 * len(truth), 3)), grain)[len(truth) : -len(truth)]
    size = rng.uniform(0.1, 0.6) ** 2 + 0.04
    return polyline.smooth(truth[:, :3], rng.uniform(0.5, 3)) + 1.9 * np.sqrt(grain) * size * drift
