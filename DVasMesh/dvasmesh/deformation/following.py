"""Pulls each branch of the deformed template onto the lumen.

The image alone decides where a route can go: routes are minimal paths along the centre map's ridges. The template
decides which route is which branch: a route earns most where it advances along the template's branch, and loses
where the image shows nothing. So a branch is cut where its support ends, and runs on where the template falls short.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.anatomy.catalogue import Anatomy, Branch
from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.deformation.ridges import Ridges
from dvasmesh.graph import polyline
from dvasmesh.graph.routes import Routes

# Gains are in millimetres of well-supported advance along the template.
CORRIDOR = 5.0
OFF_TEMPLATE_GAIN = 0.3
UNSUPPORTED_LOSS = 1.0
GAP_LOSS = 2.0
OSTIUM_GAIN = 25.0
_LEAST_GAIN = 8.0
_LONGEST_TOUCH = 1.5  # a longer step between nodes is a bridge
_FORK_SLACK = 18.0


@dataclass(frozen=True, eq=False)
class Course:
    """A route from an inlet to the end of a last branch.

    Attributes:
        nodes: its ridge nodes, from the inlet.
        gain: how much it earned.
    """

    branch: Branch
    nodes: Indices
    gain: float


def follow_template(ridges: Ridges, template: dict[str, Floats], anatomy: Anatomy) -> list[list[Course]]:
    """Return the courses of each tree that the image supports. Those of one tree share their inlet."""
    trees = []
    taken = np.zeros(len(ridges.points), bool)
    for root in (branch for branch in anatomy.branches if branch.parent is None):
        last_branches = anatomy.children(root) or [root]
        guides = [
            _Guide(ridges, np.concatenate([template[each.name] for each in anatomy.lineage(b)])) for b in last_branches
        ]
        options = [
            _courses(
                ridges,
                _inlet(ridges, anchor, guides[0], anatomy),
                last_branches,
                guides,
                template[root.name][-1],
                taken,
            )
            for anchor in _anchors(ridges, guides, taken)
        ]
        if best := max(options, key=lambda courses: sum(course.gain for course in courses), default=[]):
            trees.append(best)
            taken |= _near(ridges, np.concatenate([course.nodes for course in best]))
    return trees


class _Guide:
    """How every ridge node relates to one line of the template."""

    def __init__(self, ridges: Ridges, line: Floats) -> None:
        self.ridges, self.line = ridges, polyline.respace(line, 1.0)
        distances, nearest = KDTree(self.line[:, :3]).query(ridges.points, distance_upper_bound=5 * CORRIDOR)
        self.along = nearest.clip(max=len(self.line) - 1)
        self.closeness = 1 / (1 + (distances / CORRIDOR) ** 2)
        self.heading = polyline.tangents(polyline.smooth(self.line, 2.0))[self.along]

    def gains(self, routes: Routes, sense: int = 1, off_template: float = 1.0) -> Floats:
        """Return what the route to each node earns. ``sense`` is -1 for routes that run upstream."""
        ridges = self.ridges
        steps = routes.steps(ridges.points)
        lengths = np.linalg.norm(steps, axis=1)
        support = ((ridges.strength - 0.15) / 0.3).clip(0, 1)
        advance = sense * self.closeness * np.einsum("ij,ij->i", steps, self.heading)
        earned = support * (advance + off_template * OFF_TEMPLATE_GAIN * lengths * (0.3 + 0.7 * ridges.calibre))
        lost = UNSUPPORTED_LOSS * (1 - ridges.strength / 0.3).clip(0) * lengths
        gaps = GAP_LOSS * (lengths + 2) * (3 - 2 * self.closeness)
        return routes.sums(np.where(lengths > _LONGEST_TOUCH, -gaps, earned - lost))


def _anchors(ridges: Ridges, guides: list[_Guide], taken: Mask) -> list[int]:
    """Return the likeliest node of the trunk on each of a few stretches of the template."""
    guide = guides[0]
    likelihood = guide.closeness * ridges.strength * ridges.calibre * ~taken
    stretches = (likelihood * (guide.along // 25 == k) for k in range(3))
    return [int(stretch.argmax()) for stretch in stretches if stretch.max(initial=0) > 0.05]


def _inlet(ridges: Ridges, anchor: int, guide: _Guide, anatomy: Anatomy) -> tuple[int, float]:
    """Return the node upstream of ``anchor`` where blood enters, and what starting there earns."""
    routes = Routes.from_roots(ridges.costs, anchor)
    if not anatomy.has_ostia:
        # Only a vessel as wide as the trunk may lead on from the template's start.
        narrow = routes.sums(
            np.linalg.norm(routes.steps(ridges.points), axis=1) * (ridges.calibre < 0.6 * ridges.calibre[anchor])
        )
        return int(np.where(narrow < 6, guide.gains(routes, -1), -np.inf).argmax()), 0.0
    from_start = np.linalg.norm(ridges.points - guide.line[0, :3], axis=1)
    earned = OSTIUM_GAIN * ridges.ostium * np.sqrt(ridges.strength) / (1 + (from_start / 15) ** 2)
    inlet = int((guide.gains(routes, -1, off_template=0.0) + earned - 0.4 * from_start).argmax())
    return inlet, float(earned[inlet])


def _courses(
    ridges: Ridges, start: tuple[int, float], branches: list[Branch], guides: list[_Guide], fork: Floats, taken: Mask
) -> list[Course]:
    """Return the best course of each branch. They part near the template's ``fork`` and keep off other trees."""
    inlet, bonus = start
    routes = Routes.from_roots(ridges.costs, inlet)
    courses: list[Course] = []
    for branch, guide in zip(branches, guides, strict=True):
        gains = np.where(routes.sums(taken.astype(float)) > 0, -np.inf, guide.gains(routes))
        nodes = routes.to(end := int(gains.argmax()))
        shared = max((len(np.intersect1d(nodes, course.nodes)) for course in courses), default=1)
        if (gain := gains[end] - gains[nodes[shared - 1]]) >= _LEAST_GAIN:
            courses.append(Course(branch, nodes, gain + bonus / len(branches)))
            along = polyline.arc_lengths(ridges.points[nodes])
            at_fork = along[np.linalg.norm(ridges.points[nodes] - fork[:3], axis=1).argmin()]
            taken = taken | _near(ridges, nodes[along > at_fork + _FORK_SLACK])
    return courses


def _near(ridges: Ridges, nodes: Indices) -> Mask:
    """Return which nodes lie on the same ridge as these."""
    near = np.zeros(len(ridges.points), bool)
    near[nodes] = True
    near[ridges.costs[nodes].indices] = True
    return near
