"""SimVascular's paths (.pth) and contour groups (.ctgr)."""

from __future__ import annotations

from xml.etree import ElementTree as ET

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.exporting.job import Job
from dvasmesh.exporting.lines import own_radii
from dvasmesh.exporting.network import CM
from dvasmesh.exporting.xml_files import element, write_tree
from dvasmesh.graph import polyline
from dvasmesh.graph.vessel_graph import Segment, VesselGraph

_STEPS_PER_SPAN = 5  # path points from one control point to the next, which lie a radius apart
_MOST_STEPS_PER_CONTOUR = 20
_RADIUS_TOLERANCE = 0.02
_OUTLINE = np.linspace(0, 2 * np.pi, 36, endpoint=False)[:, None]
_DISPLAY = {"reslice_size": 5, "point_2D_display_size": "", "point_size": "", "version": "1.0"}


def write_branch(job: Job, name: str, number: int, path: Segment) -> None:
    rows = _even_rows(job.source.graph, path) * CM
    tangents = polyline.tangents(rows)
    across, _ = polyline.steady_normals(tangents)  # so that a loft does not twist
    frames = np.stack([rows[:, :3], tangents, across], axis=1)
    places = [_path_point(index, frame) for index, frame in enumerate(frames.tolist())]

    sampling = {"method": 1, "calculation_number": _STEPS_PER_SPAN, "spacing": 0}
    controls = _points("control_points", rows[::_STEPS_PER_SPAN, :3])
    course = element("path_element", controls, element("path_points", *places), **sampling)
    root = element("path", element("timestep", course, id=0), id=number, **sampling, **_DISPLAY)
    write_tree(job, f"Paths/{name}.pth", root)

    contours = [
        _contour(count, places[index], frames[index], rows[index, 3])
        for count, index in enumerate(_contour_places(rows[:, 3]))
    ]
    root = element("contourgroup", element("timestep", *contours, id=0), path_name=name, path_id=number, **_DISPLAY)
    write_tree(job, f"Segmentations/{name}.ctgr", root)


def _even_rows(graph: VesselGraph, path: Segment) -> Floats:
    """Return rows on the centerline, a fifth of the local radius apart."""
    rows = np.c_[graph.points[path.vertices], own_radii(graph, path)]
    distances = polyline.arc_lengths(rows)
    in_radii = np.r_[0, np.cumsum(np.diff(distances) / np.minimum(rows[1:, 3], rows[:-1, 3]))]
    steps = np.linspace(0, in_radii[-1], _STEPS_PER_SPAN * int(np.ceil(in_radii[-1])) + 1)
    return polyline.rows_at(rows, np.interp(steps, in_radii, distances))


def _contour_places(radii: Floats) -> list[int]:
    """Return few enough points to edit by hand, between which the radius is still nearly straight."""
    last = len(radii) - 1
    chosen = np.linspace(0, last, -(-last // _MOST_STEPS_PER_CONTOUR) + 1).round().astype(int).tolist()
    while (errors := np.abs(np.interp(range(last + 1), chosen, radii[chosen]) / radii - 1)).max() > _RADIUS_TOLERANCE:
        chosen = sorted([*chosen, int(errors.argmax())])
    return chosen


def _contour(number: int, place: ET.Element, frame: Floats, radius: float) -> ET.Element:
    centre, tangent, across = frame
    outline = centre + radius * (np.cos(_OUTLINE) * across + np.sin(_OUTLINE) * np.cross(tangent, across))
    return element(
        "contour",
        place,
        _points("control_points", np.array([centre, outline[0]])),
        _points("contour_points", outline),
        id=number,
        type="Circle",
        method="Manual",
        closed=True,
        min_control_number=2,
        max_control_number=2,
        subdivision_type=0,
        subdivision_number=len(outline),
        subdivision_spacing=0,
    )


def _path_point(index: int, frame: list[list[float]]) -> ET.Element:
    parts = (element(tag, x=x, y=y, z=z) for tag, (x, y, z) in zip(("pos", "tangent", "rotation"), frame, strict=True))
    return element("path_point", *parts, id=index)


def _points(tag: str, points: Floats) -> ET.Element:
    return element(tag, *(element("point", id=index, x=x, y=y, z=z) for index, (x, y, z) in enumerate(points.tolist())))
