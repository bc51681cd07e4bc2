"""The verb ``generate`` for the phases of one patient."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.api import generate
from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.reading import read_phases
from dvasmesh.imaging.volume import Volume
from dvasmesh.meshing.mesher import mesh_phases
from dvasmesh.models import SHIPPED
from dvasmesh.output.result import Result
from dvasmesh.stages import Stages
from dvasmesh.wording import place

if TYPE_CHECKING:
    from dvasmesh.deformation.maps import Maps
    from dvasmesh.deformation.network import Network
    from dvasmesh.imaging.reading import Image

MOST_PHASES = 100
_LEAST_SHOWN = 0.5  # the share of the main branches that a phase must show to be the same patient's
_FLAGGED = 0.85
_THINNEST = 10.0
_ELSEWHERE = "the phases lie in different places; check that they are one patient's, in one frame"


def generate_phases(
    scans: Image | Sequence[Image],
    *,
    series: int | Sequence[int] | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Callable[[str], None] | None = None,
    **choices: Any,
) -> Result:
    """Mesh every phase with the same cells. Nothing is written.

    The vessels are found in the phase that moves least, and then followed into each of the others. The result is the
    first phase's, with all of the meshes in ``phases``. For a single 3D scan it is that of ``generate``.

    Args:
        scans: in the order of time. A 4D image or a DICOM folder of phases counts as all of them.
        series: the series or phases to read from each, counted from 1.
        model: as in ``generate``, like ``device``, ``progress`` and every other keyword.

    Raises:
        InputError: a scan cannot be read, or does not show the same vessels as the others.
    """
    stages, warnings = Stages(progress or (lambda _: None)), list[str]()
    listed = scans if isinstance(scans, list | tuple) else [scans]
    with stages.stage("reading"):
        _check_count(listed)
        volumes = [volume for scan in listed for volume in read_phases(scan, series=series, warn=warnings.append)]
        _check_count(volumes)

    def after_reading(stage: str) -> None:
        if stage != "reading":
            stages.progress(stage)

    for volume in volumes[1:]:
        if (
            np.minimum(volume.bounds[1], volumes[0].bounds[1]) < np.maximum(volume.bounds[0], volumes[0].bounds[0])
        ).any():
            raise InputError(_ELSEWHERE)
    source = _quietest(volumes)
    found = generate(volumes[source], model=model, device=device, progress=after_reading, **choices)
    stages.timings = found.timings | {"reading": stages.timings["reading"] + found.timings["reading"]}
    if len(volumes) == 1:
        return replace(found, warnings=warnings + found.warnings, timings=stages.timings)

    graphs = _followed(found, volumes, source, Path(model or SHIPPED / str(found.anatomy)), stages, warnings.append)
    with stages.stage("meshing"):
        meshes = mesh_phases(graphs, found.options)
    own = set(map(str, found.mesh.warnings))
    warnings += [f"phase {source + 1}: {text}" for text in found.warnings if text not in own]
    warnings += map(str, meshes[0].warnings)
    # A series is valid only as a whole, so the first mesh answers for all.
    invalid = [
        replace(spot, message=f"phase {number}: {spot}")
        for number, mesh in enumerate(meshes, 1)
        for spot in mesh.invalid
    ]
    meshes[0] = replace(meshes[0], invalid=tuple(invalid))
    first, near = graphs[0].points, KDTree(found.graph.points)
    ends = [replace(end, position=tuple(first[near.query(end.position)[1]].tolist())) for end in found.ends]
    return replace(
        found, mesh=meshes[0], phases=meshes, ends=ends, scan=volumes[0], warnings=warnings, timings=stages.timings
    )


def _check_count(phases: Sequence[object]) -> None:
    if not 0 < len(phases) <= MOST_PHASES:
        raise InputError(f"there are {len(phases)} phases, and 1 to {MOST_PHASES} are needed")


def _quietest(volumes: list[Volume]) -> int:
    """Return the phase that differs least from its neighbours, and so has the least motion blur and noise."""
    if len(volumes) < 3:
        return 0
    probes = volumes[0].to_points(np.indices((24,) * 3).reshape(3, -1).T / 23 * (np.array(volumes[0].voxels.shape) - 1))
    values = np.array([volume.sample(probes) for volume in volumes])
    changes = np.abs(values - np.roll(values, 1, axis=0)).mean(axis=1)
    return int((changes + np.roll(changes, -1)).argmin())


def _followed(
    found: Result, volumes: list[Volume], source: int, model: Path, stages: Stages, warn: Callable[[str], None]
) -> list[VesselGraph]:
    from dvasmesh.deformation.network import Network
    from dvasmesh.phases.tracking import Tracker

    graph, network = found.graph, Network.load(model).to(found.device)
    is_main = np.isin(graph.branch_names, [branch.name for branch in network.anatomy.branches])[graph.edge_branches]
    graphs = [graph] * len(volumes)
    with stages.stage("tracking"):
        tracker = Tracker(graph, _maps_around(graph, volumes[source], network))
    for number, volume in enumerate(volumes):
        if number == source:
            continue
        with stages.stage("tracking"):
            graphs[number] = tracker.carried_to(_maps_around(graph, volume, network))
        is_lost = np.logical_or(*(graphs[number].confidence < graph.confidence / 2)[graph.edges.T])
        if 1 - np.average(is_lost[is_main], weights=graph.edge_lengths[is_main]) < _LEAST_SHOWN:
            raise InputError(
                f"phase {number + 1} does not show the vessels of phase {source + 1}; "
                "check that the scans are one patient's, in one frame, or leave it out"
            )
        for branch, name in enumerate(graph.branch_names):
            own = graph.edge_branches == branch
            if (shown := 1 - np.average(is_lost[own], weights=graph.edge_lengths[own])) < _FLAGGED:
                at = place(graphs[number].points[graph.edges[own & is_lost][0, 0]])
                warn(f"phase {number + 1}: {1 - shown:.0%} of {name} does not show, from {at}; its motion is a guess")
    return graphs


def _maps_around(graph: VesselGraph, scan: Volume, network: Network) -> Maps:
    """Run the U-Net wherever the graph can have moved to."""
    from dvasmesh.deformation.extraction import maps_of
    from dvasmesh.deformation.intensity import without_offset
    from dvasmesh.deformation.regridding import Grid
    from dvasmesh.deformation.tiling import predict_volumes
    from dvasmesh.phases.matching import REACH

    indices, margin, last = scan.to_indices(graph.points), REACH / scan.spacing, np.array(scan.voxels.shape) - 1
    region = np.array([indices.min(axis=0) - margin, indices.max(axis=0) + margin]).clip(0, last)
    if (np.ptp(region, axis=0) * scan.spacing).min() < _THINNEST:
        raise InputError(_ELSEWHERE)
    modality, spacing, device = (
        network.anatomy.modality,
        network.configuration.spacing,
        next(network.parameters()).device,
    )
    grid = Grid(without_offset(scan, modality), region, modality, spacing, device)
    volumes = predict_volumes(network, grid)
    return maps_of(volumes, network.pyramids(volumes[1:], grid.affine)[0], grid.affine)
