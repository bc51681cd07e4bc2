"""Arteries as scans show them: uneven contrast, stenoses, plaque, stents and gaps."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats, Mask
from dvasmesh.deformation.maps import Map
from dvasmesh.graph import polyline
from dvasmesh.simulation.canvas import Canvas, tensor
from dvasmesh.simulation.phantom import Targets
from dvasmesh.simulation.shapes import edges_of


def with_random_calibre(tree: NamedTree, rng: np.random.Generator) -> NamedTree:
    """Return the tree with another size and taper. Masks draw thin vessels too wide, so these shrink most."""
    radii = 2.5 * rng.uniform(0.65, 1.12) * (tree.rows[:, 3] / 2.5) ** rng.uniform(0.85, 1.3)
    return replace(tree, rows=np.c_[tree.rows[:, :3], radii.clip(0.4, 3.2)])


def bumps(
    tree: NamedTree, rng: np.random.Generator, count: int, lengths: tuple[float, float], among: Mask | bool = True
) -> list[Floats]:
    """Return profiles over the vertices that rise from 0 to 1 round random places, mostly in wide vessels."""
    weights = tree.step_lengths * tree.rows[:, 3] ** 2 * among
    profiles = []
    for place in rng.choice(len(weights), count, p=weights / weights.sum()):
        distances = np.linalg.norm(tree.rows[:, :3] - tree.rows[place, :3], axis=1)
        profiles.append(np.cos(np.pi * (distances / rng.uniform(*lengths)).clip(0, 0.5)) ** 2)
    return profiles


def with_stenoses(tree: NamedTree, rng: np.random.Generator, count: int, among: Mask | bool = True) -> NamedTree:
    rows = tree.rows.copy()
    for profile in bumps(tree, rng, count, (4, 20), among):
        lost = rng.uniform(0.2, 0.8) * profile * rows[:, 3]
        rows[:, :3] += lost[:, None] * rng.uniform(-0.5, 0.5, 3)
        rows[:, 3] = (rows[:, 3] - lost).clip(np.minimum(rows[:, 3], 0.3))
    return replace(tree, rows=rows)


def paint_arteries(
    canvas: Canvas,
    targets: Targets,
    healthy: NamedTree,
    blood: float,
    visibility: Tensor | None = None,
    fading: float = 1.0,
    sickness: float | None = None,
) -> NamedTree:
    """Paint a diseased copy of the tree, where ``visibility`` allows, and return it.

    ``fading`` scales how much contrast is lost, both downstream and in short stretches. ``sickness`` scales how
    many lesions there are, from 0 to about 2.
    """
    rng = canvas.rng
    if sickness is None:
        sickness = rng.choice([0.0, 0.5, 1.0, 2.0], p=[0.2, 0.25, 0.3, 0.25])
    tree = with_stenoses(healthy, rng, rng.poisson(4 * sickness))

    def paint(starts: Floats, ends: Floats, values: float | Floats) -> None:
        stroke = canvas.stroke(starts, ends)
        canvas.paint_stroke(stroke, values, 1.0 if visibility is None else visibility.view(-1)[stroke.voxels])

    wall = healthy.rows + np.outer(rng.uniform(0.1, 0.45) * healthy.rows[:, 3] ** 0.5, (0, 0, 0, 1))
    if rng.random() < 0.8:
        paint(wall[tree.parents], wall, rng.uniform(10, 90))
    for profile in bumps(healthy, rng, rng.poisson(2 * sickness), (8, 25)):
        soft = wall + np.outer(profile, np.r_[rng.uniform(-0.6, 0.6, 3), rng.uniform(0.4, 1.2)])
        paint(soft[tree.parents][profile > 0.01], soft[profile > 0.01], rng.uniform(20, 130))
    for profile in bumps(healthy, rng, rng.poisson(4 * sickness), (4, 30)):
        paint(*edges_of(_calcium(healthy, tree, profile, rng)), max(rng.uniform(500, 1700), blood + 200))
    for profile in bumps(healthy, rng, rng.poisson(0.7 * sickness), (5, 16)):  # calcium all round the lumen
        ring = tree.rows + np.outer(profile, np.r_[rng.uniform(-0.5, 0.5, 3), rng.uniform(0.5, 1.2)])
        paint(ring[tree.parents][profile > 0.1], ring[profile > 0.1], max(rng.uniform(700, 1800), blood + 300))
    if rng.random() < 0.2 * sickness:
        stent = bumps(healthy, rng, 1, (15, 45))[0] > 0.3
        struts = healthy.rows + np.array([0, 0, 0, 0.3])
        metal = rng.uniform(900, 2200) * (1 + rng.uniform(0, 0.6) * np.sin(struts[stent, :3] @ rng.normal(0, 2, 3)))
        paint(struts[tree.parents][stent], struts[stent], metal)

    along = tree.routes.sums(tree.step_lengths)
    enhancement = (blood - 60) * np.exp(-along * rng.uniform(0, 0.0045) * fading)
    for profile in bumps(tree, rng, rng.poisson(2), (4, 16)):
        enhancement *= 1 - rng.uniform(0.2, 0.8) * fading * profile
    lumen = canvas.stroke(tree.rows[tree.parents], tree.rows)
    canvas.paint_stroke(lumen, 60 + enhancement, 1.0 if visibility is None else visibility.view(-1)[lumen.voxels])
    targets.mark_tubes(Map.LUMEN, lumen, visibility)
    targets.mark_centres(tree.rows[tree.parents], tree.rows, visibility)
    return tree


def _calcium(healthy: NamedTree, tree: NamedTree, profile: Floats, rng: np.random.Generator) -> list[Floats]:
    """Return short thick lines that lie in the wall along one stretch."""
    stretch = np.flatnonzero(profile > 0.1)
    steps = polyline.unit(tree.routes.steps(tree.rows[:, :3]))
    side = rng.normal(size=3)
    lumps = []
    for vertex in rng.choice(stretch, rng.integers(1, 3 + len(stretch) // 5)):
        size = rng.uniform(0.3, 0.8) * healthy.rows[vertex, 3] ** 0.6
        outward = polyline.unit(np.cross(steps[vertex], side + rng.normal(0, 0.7, 3)))
        centre = tree.rows[vertex, :3] + outward * (tree.rows[vertex, 3] + size * rng.uniform(0, 0.7))
        run = np.outer(np.linspace(-1, 1, 4), steps[vertex] * rng.uniform(0.3, 2.5))
        lumps.append(np.c_[centre + run, size * np.array([0.6, 1, 1, 0.6])])
    return lumps


def paint_flowing_blood(canvas: Canvas, targets: Targets, tree: NamedTree, feeders: list[Floats]) -> None:
    """Paint the tree and some more lines as MR shows them, with wide arteries at about 1."""
    rng = canvas.rng
    feeder_starts, feeder_ends = edges_of(feeders)
    starts, ends = np.r_[tree.rows[tree.parents], feeder_starts], np.r_[tree.rows, feeder_ends]
    # Blood loses signal as it lingers in the slab, and where it swirls.
    signal = np.exp(-tree.routes.sums(tree.step_lengths) * rng.uniform(0, 0.003))
    for profile in bumps(tree, rng, rng.poisson(min(8, len(signal) / 300)), (4, 18)):
        signal *= 1 - rng.uniform(0.2, 0.75) * profile
    signal = np.r_[signal, np.full(len(feeder_ends), rng.uniform(0.7, 1.1))]
    signal *= (ends[:, 3] / 2).clip(max=1) ** rng.uniform(0, 0.35)
    lumen = canvas.stroke(starts, ends)
    depth = (-lumen.distances / tensor(ends[:, 3])[lumen.edges]).clamp(0, 1)
    across = 1 - rng.uniform(0, 0.4) * (1 - depth) ** 2
    swirl = 1 + rng.uniform(0.02, 0.16) * canvas.texture(rng.uniform(2, 6, 3)).view(-1)[lumen.voxels]
    canvas.paint_stroke(lumen, 1.1 * signal, across * swirl)
    targets.mark_tubes(Map.LUMEN, lumen)
    targets.mark_centres(starts, ends)


def paint_veins(canvas: Canvas, targets: Targets, starts: Floats, ends: Floats, value: float) -> None:
    stroke = canvas.stroke(starts, ends)
    canvas.paint_stroke(stroke, value * (1 + 0.15 * np.sin(ends[:, :3] @ canvas.rng.normal(0, 0.05, 3))))
    targets.mark_tubes(Map.VEIN, stroke)


def outside(canvas: Canvas, shape: Tensor) -> Tensor:
    """Return an image that is 1 outside a shape and 0 inside."""
    return torch.clamp_(canvas.refined(shape).div_(canvas.spacing).add_(0.5), 0, 1)
