"""The paper's graph loss (its equations 2 and 3)."""

import numpy as np
import torch
from torch import Tensor

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.anatomy.template import Layout
from dvasmesh.arrays import Floats
from dvasmesh.graph import polyline

_REGULARITY = 0.01
_TARGET_POINTS = 97


def target_lines(tree: NamedTree, anatomy: Anatomy) -> Floats:
    """Return the main branches as (branches, points, 4) evenly spaced rows."""
    return np.array([polyline.resample(tree.line(branch.name), _TARGET_POINTS) for branch in anatomy.branches])


def graph_loss(layout: Layout, vertices: Tensor, targets: Tensor, *, squared: bool) -> Tensor:
    """Return the loss of graphs (n, v, 4) against their targets (n, branches, points, 4).

    Within each branch, every vertex is compared with the nearest target point and every target point with
    the nearest vertex, and edges are held to the target's mean step. Sums are taken per vertex of the
    graph, so that stages of different density weigh alike.
    """
    total = vertices.new_zeros(())
    for indices, target in zip(layout.branches.values(), targets.unbind(1), strict=True):
        line = vertices[:, indices]
        gaps = torch.cdist(line[..., :3].detach(), target[..., :3])
        to_target = line - target.take_along_dim(gaps.argmin(dim=2)[..., None], dim=1)
        to_line = target - line.take_along_dim(gaps.argmin(dim=1)[..., None], dim=1)
        distances = [each.square().sum(dim=-1) for each in (to_target, to_line)]
        if not squared:
            # Nearest points cannot tell one end of a branch from the other, so its start is also pinned.
            total = total + 2 * (line[:, 0] - target[:, 0]).square().sum(dim=-1).add(0.25).sqrt().mean()
            distances = [(each + 0.25).sqrt() for each in distances]
        steps, target_steps = line.diff(dim=1), target.diff(dim=1)
        alpha = target_steps[..., :3].norm(dim=-1).sum(dim=1, keepdim=True) / steps.shape[1]
        beta = (target[:, :1, 3] - target[:, -1:, 3]) / steps.shape[1]
        irregularity = (steps[..., :3].square().sum(dim=-1) - alpha**2).abs() + (steps[..., 3] ** 2 - beta**2).abs()
        total = total + len(indices) * (distances[0].mean() + distances[1].mean() + _REGULARITY * irregularity.mean())
    return total / layout.count
