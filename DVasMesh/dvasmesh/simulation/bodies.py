"""One entry to the simulators of all anatomies."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.arrays import Floats
from dvasmesh.simulation.appearances import Appearance
from dvasmesh.simulation.arteries import with_stenoses
from dvasmesh.simulation.head import head_phantom
from dvasmesh.simulation.heart import heart_phantoms
from dvasmesh.simulation.phantom import Phantom
from dvasmesh.simulation.shapes import TreeCase


def draw_phantom(
    case: TreeCase,
    anatomy: Anatomy,
    spacing: float,
    rng: np.random.Generator,
    bounds: Floats | None = None,
    appearance: Appearance | None = None,
) -> Phantom:
    """Draw the body around a tree: within ``bounds`` (2, 3), or just the part that matters."""
    if bounds is None:
        bounds = field_around(case, anatomy)
    if anatomy.body == "head":
        return head_phantom(case, bounds, spacing, rng)
    return next(heart_phantoms(case, bounds, spacing, rng, appearance))


def sick_phantoms(case: TreeCase, anatomy: Anatomy, spacing: float, rng: np.random.Generator) -> Iterator[Phantom]:
    """Draw a few bodies around one tree, with more stenoses than is usual."""
    bounds = field_around(case, anatomy)
    if anatomy.body == "heart":
        return islice(heart_phantoms(case, bounds, spacing, rng), 5)
    main = case.arteries.names != ""
    trees = (with_stenoses(case.arteries, rng, 5, main) for _ in range(3))
    return (head_phantom(replace(case, arteries=tree), bounds, spacing, rng) for tree in trees)


def field_around(case: TreeCase, anatomy: Anatomy) -> Floats:
    tree = case.arteries
    if anatomy.body == "head":
        points, below, above = tree.rows[tree.names != "", :3], (32, 60, 18), (32, 35, 25)
    else:
        points, below, above = tree.rows[:, :3], (22, 24, 10), (18, 32, 16)
    return np.array([points.min(axis=0) - below, points.max(axis=0) + above])
