"""Agreement between a found centerline and a true one, after the Rotterdam CAT08 framework (Schaap et al. 2009)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats
from dvasmesh.graph import polyline

_STEP = 0.1


@dataclass(frozen=True)
class Overlap:
    """One vessel's figures.

    Attributes:
        share: OV, the share of both lines that lies within the true radius of the other.
        distance: AI, the mean distance in millimetres where the found line is inside; NaN if it never is.
        radius_error: the mean absolute difference of the radii there.
    """

    share: float
    distance: float
    radius_error: float


def overlap(found: Floats, truth: Floats) -> Overlap:
    """Compare two lines of (x, y, z, radius) rows. Each point is paired with the nearest one on the other line."""
    found, truth = polyline.respace(found, _STEP), polyline.respace(truth, _STEP)
    distances, nearest = KDTree(truth[:, :3]).query(found[:, :3])
    inside = distances <= truth[nearest, 3]
    covered = KDTree(found[:, :3]).query(truth[:, :3])[0] <= truth[:, 3]
    if not inside.any():
        return Overlap(0.0, np.nan, np.nan)
    share = (inside.sum() + covered.sum()) / (len(found) + len(truth))
    return Overlap(
        float(share), float(distances[inside].mean()), float(np.abs(found[:, 3] - truth[nearest, 3])[inside].mean())
    )
