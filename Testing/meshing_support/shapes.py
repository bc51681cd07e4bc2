"""Vessel graphs of known shape, and random ones."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dvasmesh.graph.polyline import normals, unit
from dvasmesh.graph.vessel_graph import VesselGraph


def straight(start, end, radius, step=0.5):
    """Return rows (x, y, z, radius) that hold both ends exactly."""
    count = max(round(np.linalg.norm(np.subtract(end, start)) / step), 1) + 1
    return np.c_[np.linspace(start, end, count), np.full(count, radius)]


def heading(polar, azimuth=0.0):
    polar, azimuth = np.radians([polar, azimuth])
    return np.array([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])


def star(radius, daughters, length=20.0):
    """Return a parent up the z axis to the origin, and daughters given as (polar angle, azimuth, radius)."""
    lines = [("parent", straight([0, 0, -length], [0, 0, 0], radius))]
    for number, (polar, azimuth, own) in enumerate(daughters):
        lines.append((f"d{number}", straight([0, 0, 0], length * heading(polar, azimuth), own)))
    return VesselGraph.from_branches(lines)


def through(corners, radius):
    """Return one vessel with sharp corners."""
    return VesselGraph.from_branches([("vessel", np.c_[corners, np.broadcast_to(radius, len(corners))])])


def random_graph(seed, junctions=4):
    """Return a wandering tree with junctions of degree 3 to 5, some nearly on top of each other, and often a loop.

    Nothing keeps its vessels apart, so some overlap.
    """
    random = np.random.default_rng(seed)

    def wander(start, direction, radius, length):
        count = max(int(length / 1.5), 1)
        turns = np.cumsum(random.normal(0, 0.15, (count, 3)), axis=0)
        points = start + np.cumsum(np.r_[np.zeros((1, 3)), unit(direction + turns) * length * radius / count], axis=0)
        return np.c_[points, radius * np.exp(random.normal(0, 0.08, count + 1))]

    lines = [wander(random.normal(0, 30, 3), unit(random.normal(size=3)), random.uniform(1, 3), 8)]
    tips = [0]
    for _ in range(junctions):
        parent = lines[tips.pop(random.integers(len(tips)))]
        along = unit(parent[-1, :3] - parent[-2, :3])
        for child in range(random.choice([2, 2, 2, 3, 4])):
            polar, azimuth = np.radians(random.uniform(15, 140 if child else 60)), random.uniform(0, 2 * np.pi)
            across = np.array([np.cos(azimuth), np.sin(azimuth)]) @ normals(along)
            radius = parent[-1, 3] * random.uniform(0.25 if child else 0.7, 1)
            length = np.exp(random.uniform(np.log(0.5), np.log(25)))
            tips.append(len(lines))
            lines.append(wander(parent[-1, :3], np.cos(polar) * along + np.sin(polar) * across, radius, length))
    if random.random() < 0.5:
        one, other = (lines[tip][-1] for tip in random.choice(tips, 2, replace=False))
        lines.append(straight(one[:3], other[:3], min(one[3], other[3]), step=2))
    return VesselGraph.from_branches((f"b{number}", line) for number, line in enumerate(lines))


def posed(graph, seed):
    """Return the graph turned, shifted and renumbered, with the function that moves points likewise."""
    random = np.random.default_rng(seed)
    turn, shift = Rotation.from_quat(random.normal(size=4)).as_matrix(), random.normal(0, 100, 3)
    vertices, edges = random.permutation(len(graph.points)), random.permutation(len(graph.edges))
    number = np.argsort(vertices)

    def move(points):
        return points @ turn.T + shift

    return replace(
        graph,
        points=move(graph.points[vertices]),
        radii=graph.radii[vertices],
        confidence=graph.confidence[vertices],
        edges=random.permuted(number[graph.edges[edges]], axis=1),
        edge_branches=graph.edge_branches[edges],
        inlets=number[graph.inlets],
    ), move
