"""The verbs, as the command line and Python programs call them."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dvasmesh.errors import InputError
from dvasmesh.formats.inputs import Source, read_vessels
from dvasmesh.graph.preparation import prepare
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.plausibility import check_is_no_map, check_is_scan
from dvasmesh.imaging.volume import Volume
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.output.result import Result
from dvasmesh.stages import Stages
from dvasmesh.tracing.ends import End
from dvasmesh.tracing.options import TraceOptions
from dvasmesh.tracing.seeds import Point, Points, checked_seeds
from dvasmesh.tracing.sparing import ends_of, mesh_sparing

if TYPE_CHECKING:
    import SimpleITK as sitk

BRANCHES = ("all", "main")


def generate(
    scan: Volume | sitk.Image | str | os.PathLike[str],
    *,
    anatomy: str | None = None,
    branches: str = "all",
    with_aorta: bool = False,
    series: int | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    inlets: Sequence[Sequence[float]] = (),
    options: MeshOptions | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Find the arteries in a coronary CTA or a cerebral MRA, and mesh them. Nothing is written.

    Args:
        scan: a volume, a SimpleITK image, or the path of an image file or a DICOM folder.
        anatomy: ``coronary`` or ``cerebral``. Without it the scan decides.
        branches: ``all``, or ``main`` for the template's branches alone.
        with_aorta: whether to join the coronary trees to the aortic root and the ascending aorta.
        series: which DICOM series, counted from 1, where the folder has several.
        model: the folder of a trained model, in place of the shipped ones.
        device: a torch device. The default is CUDA where there is one.
        inlets: points in LPS mm. The free end near each becomes an inlet, in place of its piece's own.
        options: the mesh settings.
        progress: hears the name of each stage as it starts.

    Raises:
        InputError: the scan cannot be read or does not show the anatomy.
    """
    if branches not in BRANCHES:
        raise InputError(f"branches must be {' or '.join(BRANCHES)}, not {branches!r}")
    run = _Run(progress or (lambda _: None))
    volume = run.read(scan, series)
    check_is_no_map(volume)
    with run.stage("loading"):
        from dvasmesh.deformation.extraction import extract_graph
    found = extract_graph(
        volume, anatomy=anatomy, model=None if model is None else Path(model), device=device, progress=run.progress
    )
    run.warnings += found.warnings
    run.timings |= found.timings
    graph, ends, added = found.graph, list[End](), set[str]()
    if branches == "all" or with_aorta:
        with run.stage("tracing"):
            from dvasmesh.tracing.completion import complete

            whole = complete(found, side_branches=branches == "all", aorta=with_aorta)
        graph, ends, added = whole.graph, whole.ends, set(whole.graph.branch_names) - {*graph.branch_names, "Aorta"}
        run.warnings += whole.warnings
    result = run.mesh(graph, inlets, options, dispensable=added, ends=ends)
    return replace(result, scan=volume, anatomy=found.anatomy, device=found.device)


def trace(
    scan: Volume | sitk.Image | str | os.PathLike[str],
    seeds: Points,
    *,
    to: Point | None = None,
    onto: Source | None = None,
    tracing: TraceOptions | None = None,
    series: int | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    inlets: Sequence[Sequence[float]] = (),
    options: MeshOptions | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Follow the vessels through some points of a CT or MR angiogram, and mesh them. Nothing is written.

    Args:
        scan: as for ``generate``.
        seeds: one point, or several, in LPS mm.
        to: follow just the route to this point.
        onto: a graph, or the path of one, to add the new vessels to.
        tracing: the method and the limits.
        model: the folder of a trained tracer, in place of the shipped one.

    The other arguments are those of ``generate``.

    Raises:
        InputError: the scan cannot be read, a point is in no vessel, or no route leads to ``to``.
    """
    run = _Run(progress or (lambda _: None))
    volume = run.read(scan, series)
    checked_seeds(seeds, to, volume)
    earlier, repairs = (None, []) if onto is None else prepare(read_vessels(onto, warn=run.warnings.append))
    with run.stage("loading"):
        from dvasmesh.tracing.tracer import Tracer

        tracer = Tracer(volume, model=model, device=device)
    with run.stage("tracing"):
        found = tracer.trace(seeds, onto=earlier, target=to, options=tracing)
    run.warnings += repairs + found.warnings
    added = set(found.graph.branch_names) - set(earlier.branch_names if earlier else ())
    result = run.mesh(found.graph, inlets, options, dispensable=added if to is None else (), ends=found.ends)
    return replace(result, scan=volume, device=tracer.device)


def mesh(
    vessels: Source,
    *,
    label: int | Sequence[int] | None = None,
    units: str | None = None,
    space: str | None = None,
    inlets: Sequence[Sequence[float]] = (),
    options: MeshOptions | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Repair, name and mesh centerlines or a mask. Nothing is written.

    Args:
        vessels: a graph, a mask (a volume or a SimpleITK image), or the paths of centerline files or of a mask.
        label: the mask value or values that mark vessel. The default is all but 0.
        units: ``mm`` or ``cm``, for input that does not say.
        space: ``lps`` or ``ras``, for centerline files that do not say.
        inlets: points in LPS mm. The free end near each becomes an inlet, in place of its piece's own.
        options: the mesh settings.
        progress: hears the name of each stage as it starts.

    Raises:
        InputError: the input cannot be read or holds no vessel.
    """
    run = _Run(progress or (lambda _: None))
    with run.stage("reading"):
        graph = read_vessels(vessels, label=label, units=units, space=space, warn=run.warnings.append)
    return run.mesh(graph, inlets, options)


@dataclass
class _Run(Stages):
    """Collects what the stages of one call have to report."""

    warnings: list[str] = field(default_factory=list)

    def read(self, scan: Volume | sitk.Image | str | os.PathLike[str], series: int | None) -> Volume:
        from dvasmesh.imaging.reading import as_volume

        with self.stage("reading"):
            volume = as_volume(scan, series=series, warn=self.warnings.append)
            check_is_scan(volume)
        return volume

    def mesh(
        self,
        graph: VesselGraph,
        inlets: Sequence[Sequence[float]],
        options: MeshOptions | None,
        dispensable: Collection[str] = (),
        ends: Sequence[End] = (),
    ) -> Result:
        """A twig among the ``dispensable`` branches is given up, with a warning, if it alone spoils the mesh."""
        with self.stage("repairing"):
            graph, changes = prepare(graph, inlets)
        options = options or MeshOptions()
        with self.stage("meshing"):
            hexes, losses = mesh_sparing(graph, options, dispensable)
        warnings = [*dict.fromkeys(self.warnings + changes), *losses, *map(str, hexes.warnings)]
        return Result(hexes, options, warnings, self.timings, ends=ends_of(hexes.graph, ends))
