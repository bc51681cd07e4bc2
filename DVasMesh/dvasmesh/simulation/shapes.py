"""New vessel trees from real ones, and made-up vessels to put around them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats
from dvasmesh.graph import polyline

Warp = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class TreeCase:
    """One person's vessels. ``veins`` is (m, 2, 4): the (x, y, z, radius) rows at both ends of each edge."""

    arteries: NamedTree
    veins: Floats

    def warped(self, warp: Warp) -> TreeCase:
        veins = self.veins.reshape(-1, 4)
        veins = np.c_[warp(veins[:, :3]), veins[:, 3]].reshape(-1, 2, 4)
        return TreeCase(self.arteries.moved_to(warp(self.arteries.rows[:, :3])), veins)


def vary(cases: Sequence[TreeCase], anatomy: Anatomy, rng: np.random.Generator) -> TreeCase:
    """Return a tree that nobody has: two cases mixed, thinned out, bent and posed, centred on the origin."""
    case, other = (cases[index] for index in rng.integers(len(cases), size=2))
    if anatomy.has_ostia and rng.random() < 0.6:
        fitted = other.warped(_warp_between(other.arteries, case.arteries, anatomy, 1.0)).arteries
        case = replace(case, arteries=_with_parts_of(case.arteries, fitted, rng))
    case = case.warped(_warp_between(case.arteries, other.arteries, anatomy, rng.uniform(-0.3, 0.7)))
    if anatomy.has_ostia and rng.random() < 0.35:
        case = replace(case, arteries=_straightened(case.arteries, int(rng.integers(100, 900))))
    case = bend(case, rng)
    return pose(replace(case, arteries=_thinned(case.arteries, rng)), rng)


def bend(case: TreeCase, rng: np.random.Generator) -> TreeCase:
    """Return the case under an elastic warp that changes both its outline and its tortuosity."""
    return case.warped(_waves(rng, 90, rng.uniform(0, 4))).warped(_waves(rng, 22, rng.uniform(0, 0.9)))


def pose(case: TreeCase, rng: np.random.Generator) -> TreeCase:
    """Return the case turned, stretched and centred on the origin."""
    stretch = np.exp(rng.normal(0, 0.07)) * (np.eye(3) + rng.normal(0, 0.04, (3, 3)))
    matrix = Rotation.from_rotvec(rng.normal(0, 9, 3), degrees=True).as_matrix() @ stretch
    main = case.arteries.rows[case.arteries.names != "", :3]
    centre = (main.min(axis=0) + main.max(axis=0)) / 2
    return case.warped(lambda points: (points - centre) @ matrix.T)


def wander(rng: np.random.Generator, start: Floats, heading: Floats, length: float, bend: float) -> Floats:
    """Return points 1 mm apart on a smooth random walk, which turns by about ``bend`` radians a millimetre."""
    turns = polyline.smooth(rng.normal(0, bend * 3, (int(length) + 2, 3)), 3.0)[1:-1]
    directions = polyline.unit(polyline.unit(heading) + np.cumsum(turns, axis=0))
    return start + np.cumsum(np.r_[np.zeros((1, 3)), directions], axis=0)


def edges_of(lines: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return the rows at the start and at the end of every edge of some lines."""
    none = np.empty((0, 4))
    return np.concatenate([none, *(line[:-1] for line in lines)]), np.concatenate([none, *(line[1:] for line in lines)])


def tapered(points: Floats, first: float, last: float) -> Floats:
    return np.c_[points, np.linspace(first, last, len(points))]


def branching(rng: np.random.Generator, start: Floats, heading: Floats, radius: float, bend: float) -> list[Floats]:
    """Return the lines of a made-up tree that forks until its twigs are too thin to see."""
    trunk = tapered(wander(rng, start, heading, rng.uniform(8, 16) + 4 * radius, bend), radius, 0.9 * radius)
    if radius < 0.7:
        return [trunk]
    heading, swerve = trunk[-1, :3] - trunk[-2, :3], rng.normal(0, 0.3, 3)
    larger = branching(rng, trunk[-1, :3], heading + 0.6 * swerve, radius * rng.uniform(0.7, 0.85), bend)
    return [
        trunk,
        *larger,
        *branching(rng, trunk[-1, :3], heading - 1.5 * swerve, radius * rng.uniform(0.45, 0.7), bend),
    ]


def _waves(rng: np.random.Generator, wavelength: float, amplitude: float) -> Warp:
    frequencies = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 8))
    phases, moves = rng.uniform(0, 2 * np.pi, 8), rng.normal(0, amplitude / 2, (8, 3))
    return lambda points: points + np.sin(points @ frequencies + phases) @ moves


def _warp_between(source: NamedTree, target: NamedTree, anatomy: Anatomy, share: float) -> Warp:
    """Return the smooth warp that carries one tree's main branches ``share`` of the way to another's."""
    pairs = []
    for branch in anatomy.branches:
        one, other = source.line(branch.name), target.line(branch.name)
        lengths = [polyline.arc_lengths(line)[-1] for line in (one, other)]
        # Branches end at arbitrary places, so like is matched with like by distance from the fixed end.
        along = np.linspace(0, min(lengths), branch.edges + 1)
        starts = [length - min(lengths) if anatomy.children(branch) else 0 for length in lengths]
        pairs.append(
            np.c_[polyline.rows_at(one, along + starts[0])[:, :3], polyline.rows_at(other, along + starts[1])[:, :3]]
        )
    anchors, goals = np.split(np.concatenate(pairs), 2, axis=1)

    def closeness(points: Floats) -> Floats:
        return np.exp(-((points[:, None] - anchors) ** 2).sum(axis=2) / (2 * 45.0**2))

    shift = (goals - anchors).mean(axis=0)
    pulls = np.linalg.solve(closeness(anchors) + 0.3 * np.eye(len(anchors)), goals - anchors - shift)
    return lambda points: points + share * (shift + closeness(points) @ pulls)


def _with_parts_of(tree: NamedTree, donor: NamedTree, rng: np.random.Generator) -> NamedTree:
    """Swap one whole piece for the donor's."""
    swapped = rng.choice(np.unique(tree.names[np.isin(tree.parents, tree.roots) & (tree.names != "")]))
    own, given = (each.beyond(each.vertices_of(swapped)[:1]) for each in (tree, donor))
    mixed = NamedTree.join([tree.select(~own), donor.select(given)])
    gaps = KDTree(tree.rows[~own, :3]).query(donor.rows[given, :3])[0]
    return mixed if gaps.min() > 4 else tree


def _straightened(tree: NamedTree, passes: int) -> NamedTree:
    """Smooth the tree's bends away. Otherwise a straight, upright coronary artery is taken for a mammary one."""
    points, count = tree.rows[:, :3].copy(), len(tree.rows)
    is_main = tree.names != ""
    children = np.arange(count)  # each vertex's own way on: a main branch if there is one
    for vertices in (np.flatnonzero(~is_main), np.flatnonzero(is_main)):
        children[tree.parents[vertices]] = vertices
    inner = np.flatnonzero((children != np.arange(count)) & (tree.routes.sums(tree.step_lengths) > 15))
    for _ in range(passes):
        points[inner] = (points[tree.parents[inner]] + points[inner] + points[children[inner]]) / 3
    return tree.moved_to(points)


def _thinned(tree: NamedTree, rng: np.random.Generator) -> NamedTree:
    """Drop some side branches."""
    offshoots = (tree.names == "") & (tree.names[tree.parents] != "")
    return tree.select(~tree.beyond(offshoots & (rng.random(len(offshoots)) < rng.uniform(0, 0.4))))
