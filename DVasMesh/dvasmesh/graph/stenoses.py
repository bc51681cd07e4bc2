"""Narrowings, found from the radius along each branch.

A stenosis is a dip from which the radius recovers on both sides. Taper and the step at a junction never recover, so
they are none. Short bulges (junctions, aneurysms) are cut off first, so that the vessel between two of them is none.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects, grey_closing, grey_opening, label

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_paths
from dvasmesh.graph.vessel_graph import Segment, VesselGraph

LEAST_PERCENT = 25.0
LEAST_REFERENCE_DIAMETER = 1.5  # mm; in thinner vessels a scan cannot tell a narrowing from noise
_STEPS_PER_RADIUS = 8
# In the branch's median radii:
_LONGEST_BULGE = 5
_LONGEST_STENOSIS = 30
_REFERENCE_STRETCH = 3
_HEALTHY = 0.95  # the share of the recovered radius at which a narrowing begins


@dataclass(frozen=True)
class Stenosis:
    """One narrowing, in millimetres.

    Attributes:
        position: the narrowest place.
        diameter_percent: 100 (1 - least_diameter / reference_diameter).
        reference_diameter: interpolated between the healthy vessel on either side. A side that lies beyond a
            junction is left out.
        confidence: the graph's confidence at the narrowest place.
    """

    branch: str
    position: tuple[float, float, float]
    diameter_percent: float
    area_percent: float
    least_diameter: float
    reference_diameter: float
    length: float
    confidence: float


def find_stenoses(graph: VesselGraph) -> list[Stenosis]:
    """Return the narrowings of at least ``LEAST_PERCENT`` by diameter, the tightest first."""
    found = [stenosis for path in branch_paths(graph) for stenosis in _along(graph, path)]
    return sorted(found, key=lambda stenosis: -stenosis.diameter_percent)


def _along(graph: VesselGraph, path: Segment) -> list[Stenosis]:
    vertices = path.vertices
    distances, radii = polyline.arc_lengths(graph.points[vertices]), graph.radii[vertices]
    if 2 * radii.max() < LEAST_REFERENCE_DIAMETER:
        return []
    usual = np.median(np.interp(np.linspace(0, distances[-1], 101), distances, radii))
    step = max(usual / _STEPS_PER_RADIUS, distances[-1] / 1e5)
    even = np.arange(0, distances[-1] + step, step)
    profile = np.interp(even, distances, radii)
    level = _recovered(profile)
    # Stretches are numbered between junctions, where the healthy radius may change at a stroke.
    stretch = np.searchsorted(distances[1:-1][graph.degrees[vertices[1:-1]] > 2], even)
    if graph.degrees[vertices[0]] > 2:
        stretch[even < radii[0]] = -1  # still inside the parent

    found = []
    for (dip,) in find_objects(label(profile < _HEALTHY * level)[0]):
        inside = np.flatnonzero((distances > even[dip.start] - step) & (distances < even[dip.stop - 1] + step))
        if not len(inside):
            continue
        tightest = inside[radii[inside] <= radii[inside].min() * (1 + 1e-6)]
        throat = tightest[len(tightest) // 2]
        sample = min(round(distances[throat] / step), len(even) - 1)
        span, healthy = _references(profile, level, stretch, dip, sample)
        reference = float(np.interp(sample, span, healthy))
        share = float(radii[throat] / reference)
        if 100 * (1 - share) >= LEAST_PERCENT and 2 * reference >= LEAST_REFERENCE_DIAMETER:
            found.append(
                Stenosis(
                    branch=graph.branch_names[graph.edge_branches[path.edges[0]]],
                    position=tuple(graph.points[vertices[throat]].tolist()),
                    diameter_percent=100 * (1 - share),
                    area_percent=100 * (1 - share**2),
                    least_diameter=2 * float(radii[throat]),
                    reference_diameter=2 * reference,
                    length=float(np.count_nonzero(profile[span] < _HEALTHY * healthy) * step),
                    confidence=float(graph.confidence[vertices[throat]]),
                )
            )
    return found


def _recovered(profile: Floats) -> Floats:
    """Return the profile with short bulges cut off and dips filled to their lower side."""
    bulge, longest = (radii * _STEPS_PER_RADIUS + 1 for radii in (_LONGEST_BULGE, _LONGEST_STENOSIS))
    padded = np.pad(profile, longest, mode="edge")
    return grey_closing(grey_opening(padded, bulge), longest)[longest:-longest]


def _references(profile: Floats, level: Floats, stretch: Indices, dip: slice, throat: int) -> tuple[Indices, Floats]:
    """Return the samples of the dip with its shoulders, and the radius that a healthy vessel would have at each."""
    shoulder, reach = (dip.stop - dip.start) // 2, _REFERENCE_STRETCH * _STEPS_PER_RADIUS
    span = np.arange(max(dip.start - shoulder, 0), min(dip.stop + shoulder, len(level)))
    own = np.flatnonzero(stretch == stretch[throat])
    before = own[(own < dip.start) & (own >= span[0] - reach)][:reach]
    after = own[(own >= dip.stop) & (own <= span[-1] + reach)][-reach:]
    sides = [side for side in (before, after) if len(side) >= _STEPS_PER_RADIUS]
    if not sides:
        # Wider vessels beyond both junctions say nothing: a thin link between them is healthy.
        return span, np.minimum(level[span], np.percentile(profile[own], 75))
    return span, np.interp(span, [side.mean() for side in sides], [np.median(level[side]) for side in sides])
