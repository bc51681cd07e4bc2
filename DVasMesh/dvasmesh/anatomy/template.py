"""The template: a sparse, typical graph of the main branches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph import polyline
from dvasmesh.graph.vessel_graph import VesselGraph

_DENSE = 64
_REFINEMENTS = 5


@dataclass(frozen=True, eq=False)
class Layout:
    """Which vertices make up each branch. A child's first vertex is its parent's last."""

    branches: dict[str, Indices]

    @classmethod
    def of(cls, anatomy: Anatomy) -> Layout:
        branches: dict[str, Indices] = {}
        count = 0
        for branch in anatomy.branches:
            shared = branches[branch.parent][-1:] if branch.parent else np.empty(0, np.int64)
            own = np.arange(count, count + branch.edges + 1 - len(shared))
            branches[branch.name], count = np.r_[shared, own], count + len(own)
        return cls(branches)

    @property
    def edges(self) -> Indices:
        """(m, 2) vertices, upstream first."""
        return np.concatenate([np.c_[vertices[:-1], vertices[1:]] for vertices in self.branches.values()])

    @property
    def count(self) -> int:
        return int(self.edges.max()) + 1

    def split(self) -> Layout:
        """Return the layout with a vertex in the middle of each edge. Edge k's is vertex ``count + k``."""
        branches, count = {}, self.count
        for name, vertices in self.branches.items():
            middles = np.arange(count, count + len(vertices) - 1)
            branches[name], count = np.insert(vertices, np.arange(1, len(vertices)), middles), count + len(middles)
        return Layout(branches)

    def lines(self, rows: Floats) -> dict[str, Floats]:
        return {name: rows[vertices] for name, vertices in self.branches.items()}


def build_template(trees: Sequence[NamedTree], anatomy: Anatomy) -> VesselGraph:
    """Take each branch from the case that is nearest to all others, then draw it toward their mean."""
    cases = [{b.name: polyline.resample(tree.line(b.name), _DENSE) for b in anatomy.branches} for tree in trees]
    centres = [np.r_[np.concatenate(list(case.values()))[:, :3].mean(axis=0), 0] for case in cases]
    lines: dict[str, Floats] = {}
    for branch in anatomy.branches:
        examples = [case[branch.name] - centre for case, centre in zip(cases, centres, strict=True)]
        line = min(examples, key=lambda one: sum(mean_distance(one, other) for other in examples))
        for _ in range(_REFINEMENTS):
            nearest = [other[cdist(line[:, :3], other[:, :3]).argmin(axis=1)] for other in examples]
            # Nearest points alone would shrink the ends, so like places along the branch count as well.
            line = polyline.resample(polyline.smooth(np.mean(nearest + examples, axis=0), 1.0), _DENSE)
        line = polyline.resample(line, branch.edges + 1)
        if branch.parent:
            line += np.linspace(lines[branch.parent][-1] - line[0], 0, len(line))
            line[0] = lines[branch.parent][-1]
        lines[branch.name] = line
    return VesselGraph.from_branches(lines.items())


def mean_distance(one: Floats, other: Floats) -> float:
    """Return the mean distance from either closely sampled line to the other."""
    distances = cdist(one[:, :3], other[:, :3])
    return float(distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2
