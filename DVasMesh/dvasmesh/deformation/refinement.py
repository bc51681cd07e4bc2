"""Turns voxel routes into named branches with centres and radii below voxel size."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import grey_closing
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats
from dvasmesh.deformation.following import Course
from dvasmesh.deformation.gauge import STEP
from dvasmesh.deformation.maps import Maps
from dvasmesh.deformation.ridges import Ridges
from dvasmesh.graph import polyline
from dvasmesh.imaging.sections import measure_sections

Measure = Callable[[Floats], Floats]
SUPPORTED = 0.5
_LEAST_RADIUS = 0.25
_TIGHT = 0.7
_DOUBTFUL = (0.06, 0.35)  # likely errors of the radius at which the gauge's doubt begins and is complete
_TIP, _SWOLLEN = 12.0, 1.35
_DISC = np.array([(u, v) for u in np.linspace(-1, 1, 7) for v in np.linspace(-1, 1, 7) if u * u + v * v <= 1.01])


def refine_tree(
    courses: list[Course], ridges: Ridges, maps: Maps, template: dict[str, Floats], gauge: Measure | None = None
) -> dict[str, Floats]:
    """Return one tree's branches as (x, y, z, radius, confidence) rows. A child starts with its parent's last row."""
    lines = {each.branch: line for each in courses if len(line := measured(ridges.points[each.nodes], maps, gauge)) > 8}
    if not lines:
        return {}
    (first, trunk), *others = lines.items()
    if first.parent is None:
        return {first.name: trunk[: int(first.longest / STEP) + 1]}
    if others:
        fork, start = _parting(trunk, others[0][1])
    else:
        fork = np.linalg.norm(trunk[:, :3] - template[first.parent][-1, :3], axis=1).argmin()
    fork = int(np.clip(fork, 2, len(trunk) - 3))
    branches = {first.parent: trunk[: fork + 1], first.name: trunk[fork:][: int(first.longest / STEP) + 1]}
    for branch, whole in others:
        line = whole[min(start, len(whole) - 3) :].copy()
        fading = np.exp(-np.arange(len(line)) * STEP / line[0, 3])
        line[:, :3] += np.outer(fading, trunk[fork, :3] - line[0, :3])
        line[0] = trunk[fork]
        branches[branch.name] = line
        _slim_fork([branches[first.parent][::-1], branches[first.name], line])
    return branches


def _slim_fork(arms: list[Floats]) -> None:
    """Limit the radii, in place, where three lines start: a section through a fork measures more than one vessel."""
    reach = int(1.2 * arms[0][0, 3] / STEP) + 1
    beyond = [arm[min(reach, len(arm) - 1), 3] for arm in arms]
    for arm, radius in zip(arms, beyond, strict=True):
        limits = np.linspace(1.05 * max(beyond), radius, reach + 1)[: len(arm)]
        arm[: len(limits), 3] = np.minimum(arm[: len(limits), 3], limits)


def measured(route: Floats, maps: Maps, gauge: Measure | None = None) -> Floats:
    """Return evenly spaced rows on the ridge, without the ends that the image does not support."""
    line = polyline.smooth(polyline.respace(route, STEP), 1.5)
    for _ in range(3):
        line = polyline.respace(polyline.smooth(_on_ridge(line, maps), 1.2), STEP)
    confidence = maps.support(line)
    indices = maps.lumen.to_indices(line)
    from_edge = (np.minimum(indices, maps.lumen.voxels.shape - indices - 1) * maps.lumen.spacing).min(axis=1)
    kept = np.flatnonzero((confidence >= SUPPORTED) & (from_edge > maps.calibre(line)))  # the scan cuts sections there
    if len(kept) < 2:
        return np.empty((0, 5))
    line, confidence = line[kept[0] : kept[-1] + 1], confidence[kept[0] : kept[-1] + 1]
    if gauge is None:
        return without_swollen_tip(np.c_[line, _radii_in_map(line, maps, confidence).clip(_LEAST_RADIUS), confidence])
    rows = gauged(line, gauge)
    # An unsure measurement lowers the confidence, but only the maps can call a stretch unsupported.
    doubt = np.interp(rows[:, 4], _DOUBTFUL, (0, 0.99))
    return without_swollen_tip(np.c_[rows[:, :4], confidence - doubt * (confidence - SUPPORTED).clip(0)])


def gauged(line: Floats, gauge: Measure) -> Floats:
    """Return the (x, y, z, radius, likely error) of the lumen beside each row, from a second look at its centre."""
    rows = gauge(polyline.smooth(gauge(line)[:, :3], 1.5))
    return np.c_[polyline.smooth(rows[:, :3], 1.0), rows[:, 3].clip(_LEAST_RADIUS), rows[:, 4]]


def _radii_in_map(line: Floats, maps: Maps, confidence: Floats) -> Floats:
    directions = polyline.tangents(polyline.smooth(line, 2.0))
    radii = measure_sections(maps.lumen, line, directions, 1.5 + 1.5 * maps.calibre(line))[1]
    radii *= maps.lumen.sample(line).clip(0.05, 1) ** 0.25  # a throat below voxel size only dims the map
    # Where no lumen shows there is nothing to measure, and at the very ends the lumen is rounded off.
    seen = (maps.lumen.sample(line) > 0.25) | (confidence >= SUPPORTED)
    seen[[0, 1, -2, -1][: 4 * (seen.sum() > 8)]] = False
    radii = np.interp(np.arange(len(line)), np.flatnonzero(seen), radii[seen])
    radii = polyline.smooth(radii[:, None], 1.0)[:, 0]
    # The network blurs along the vessel, which fills in a tight throat. Deepening milder dips would deepen noise.
    return radii * (1 - 1.1 * (_TIGHT - radii / grey_closing(radii, 17, mode="nearest")).clip(0))


def without_swollen_tip(line: Floats) -> Floats:
    """Cut a tip that is much wider than the vessel before it, where a fading artery ran into something bright."""
    tip = int(_TIP / STEP)
    if len(line) < 4 * tip or line[-tip // 2 :, 3].mean() < _SWOLLEN * np.median(line[-3 * tip : -tip, 3]):
        return line
    return line[: len(line) - tip + int(line[-tip:, 3].argmin()) + 1]


def _on_ridge(line: Floats, maps: Maps) -> Floats:
    """Move each point across the line, toward the crest of the centre map."""
    across = np.stack(polyline.normals(polyline.tangents(polyline.smooth(line, 2.0))), axis=1)
    offsets = 1.1 * _DISC @ across
    weights = maps.centre.sample(line[:, None] + offsets).astype(float) ** 3
    return line + (weights[..., None] * offsets).sum(axis=1) / (weights.sum(axis=1, keepdims=True) + 0.01)


def _parting(trunk: Floats, other: Floats) -> tuple[int, int]:
    """Return the row of each line at which they leave one another."""
    distances, nearest = KDTree(trunk[:, :3]).query(other[:, :3])
    apart = np.r_[distances > 1.5 * trunk[nearest, 3], True].argmax()
    together = np.flatnonzero(distances[:apart] < np.maximum(0.25 * trunk[nearest[:apart], 3], STEP * 0.7)).max(
        initial=0
    )
    return int(nearest[together]), int(together)
