"""From a scan to its named vessel graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dvasmesh.anatomy.catalogue import ANATOMIES
from dvasmesh.arrays import Floats
from dvasmesh.deformation.devices import with_cpu_fallback
from dvasmesh.deformation.following import follow_template
from dvasmesh.deformation.intensity import CT_OFFSET, possible_modalities, without_offset
from dvasmesh.deformation.judgement import doubts, is_credible, shows_anatomy
from dvasmesh.deformation.locating import candidate_regions, wide_blood
from dvasmesh.deformation.maps import Map, Maps
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.placement import Fit, fit_template
from dvasmesh.deformation.refinement import refine_tree
from dvasmesh.deformation.regridding import Grid
from dvasmesh.deformation.ridges import Ridges
from dvasmesh.deformation.sampling import Pyramid
from dvasmesh.deformation.tiling import Segmentation
from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume
from dvasmesh.models import SHIPPED
from dvasmesh.stages import Stages

_EXPECTED = {
    "CT": "a contrast-enhanced CT of the heart, in its true orientation",
    "MR": "an MR angiogram of the head, in its true orientation",
}
_SMALLEST_FIELD = 15.0


@dataclass(frozen=True, eq=False)
class Extraction:
    """What was found in a scan. ``network`` made the ``maps``, of the scan as it lies on the ``grid``."""

    graph: VesselGraph
    anatomy: str
    device: str
    warnings: list[str]
    timings: dict[str, float]
    maps: Maps
    network: Network
    grid: Grid


def extract_graph(
    scan: Volume,
    *,
    anatomy: str | None = None,
    model: Path | None = None,
    device: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Extraction:
    """Return the main branches of a coronary CTA or a cerebral MRA.

    Raises:
        InputError: the scan does not show the anatomy.
    """
    if (sides := scan.spacing * scan.voxels.shape).min() < _SMALLEST_FIELD:
        size = " x ".join(f"{side:.3g}" for side in sides)
        raise InputError(f"the scan covers only {size} mm, too little to hold the arteries; check its voxel size")
    stages, modalities, warnings = Stages(progress), possible_modalities(scan), list[str]()
    with stages.stage("locating"):
        networks = _networks_for(modalities, anatomy, model)
    for network in networks:
        shifted = without_offset(scan, network.anatomy.modality)
        if found := with_cpu_fallback(partial(_search, shifted, network, stages), device, warnings.append):
            if shifted is not scan:
                warnings.append(
                    f"the scan has no Hounsfield values of lung or fat, so {CT_OFFSET} was taken off them all"
                )
            return replace(found, warnings=warnings + found.warnings)
    wanted = networks[0].anatomy
    expected = _EXPECTED[wanted.modality] if wanted.body else "a scan like those that the model learned from"
    raise InputError(f"found no {wanted.name} arteries in the scan; expected {expected}")


def _search(scan: Volume, network: Network, stages: Stages, device: torch.device) -> Extraction | None:
    """Return the anatomy from the first region that shows it."""
    anatomy = network.to(device).anatomy
    with stages.stage("locating"):
        blood = wide_blood(scan, anatomy.modality)
    for region, centre in candidate_regions(scan, blood, anatomy):
        seen = Segmentation(network, Grid(scan, region, anatomy.modality, network.configuration.spacing, device))
        if found := _search_region(seen, centre, blood, stages):
            return found
    return None


def _search_region(seen: Segmentation, centre: Floats, blood: Volume, stages: Stages) -> Extraction | None:
    """A heart's arteries fill little of its region, so the rest is segmented only if a branch is missing."""
    anatomy = seen.network.anatomy
    if anatomy.body == "heart":
        with stages.stage("segmenting"):
            seen.cover_vessels(centre[None])
        found = _found_in(seen, blood, stages)
        while found and seen.cover_vessels(found.graph.points[found.graph.ends]):
            found = _found_in(seen, blood, stages)
        if seen.is_whole or (found and len(found.graph.branch_names) == len(anatomy.branches)):
            return found
        del found  # and its maps, before larger ones are made
    with stages.stage("segmenting"):
        seen.cover_all()
    return _found_in(seen, blood, stages)


def _found_in(seen: Segmentation, blood: Volume, stages: Stages) -> Extraction | None:
    network, anatomy, grid = seen.network, seen.network.anatomy, seen.grid
    with stages.stage("deforming"):
        maps, fit = deform(network, *seen.volumes())
    with stages.stage("refining"):
        branches = refine(network, maps, fit, grid)
    if not shows_anatomy(branches, fit.deformed, maps, blood, anatomy):
        return None
    graph, warnings = VesselGraph.from_branches(branches.items()), doubts(branches, maps, anatomy)
    return Extraction(graph, anatomy.name, str(grid.device), warnings, stages.timings, maps, network, grid)


def deform(network: Network, volumes: list[torch.Tensor], affine: Floats) -> tuple[Maps, Fit]:
    pyramid, features = network.pyramids(volumes[1:], affine)
    return maps_of(volumes, pyramid, affine), fit_template(network, pyramid, features)


def maps_of(volumes: list[torch.Tensor], pyramid: Pyramid, affine: Floats) -> Maps:
    density = Volume(pyramid.levels[1][Map.LUMEN].cpu().numpy(), pyramid.level_affine(1))
    lumen, centre, ostium = (Volume(each, affine) for each in volumes[0].cpu().numpy())
    return Maps(lumen, centre, ostium, density)


def refine(network: Network, maps: Maps, fit: Fit, grid: Grid) -> dict[str, Floats]:
    gauge = partial(network.gauge.measure, grid.scan, grid.signal) if network.gauge else None
    ridges = Ridges.of(maps, np.concatenate(list(fit.deformed.values()))[:, :3])
    branches: dict[str, Floats] = {}
    for courses in follow_template(ridges, fit.deformed, network.anatomy):
        tree = refine_tree(courses, ridges, maps, fit.deformed, gauge)
        if is_credible(tree, fit.deformed, network.anatomy):
            branches |= tree
    return branches


def _networks_for(modalities: list[str], anatomy: str | None, model: Path | None) -> list[Network]:
    """Return the network that was asked for, or else the shipped ones that may suit the scan."""
    if anatomy is not None and anatomy not in ANATOMIES and not model:
        raise InputError(f"there is no anatomy {anatomy!r}; choose from {', '.join(ANATOMIES)}")
    names = [anatomy] if anatomy else [a.name for each in modalities for a in ANATOMIES.values() if a.modality == each]
    networks = [Network.load(folder) for folder in ([model] if model else [SHIPPED / name for name in names])]
    first = networks[0].anatomy
    if anatomy not in (None, first.name):
        raise InputError(f"the model is for the {first.name} anatomy, not the {anatomy} one")
    if first.modality == "MR" and "MR" not in modalities:
        raise InputError(f"the {first.name} model needs an MR angiogram, but this scan is a CT")
    return networks
