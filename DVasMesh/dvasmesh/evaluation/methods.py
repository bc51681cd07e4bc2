"""The paper's four ways from a scan to its main branches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from dvasmesh.api import generate
from dvasmesh.arrays import Floats
from dvasmesh.deformation.devices import choose_device
from dvasmesh.deformation.extraction import deform
from dvasmesh.deformation.locating import candidate_regions, wide_blood
from dvasmesh.deformation.maps import Maps
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.placement import Fit
from dvasmesh.deformation.regridding import Grid
from dvasmesh.deformation.tiling import predict_volumes
from dvasmesh.errors import InputError
from dvasmesh.evaluation.cases import Case
from dvasmesh.evaluation.marching import march
from dvasmesh.evaluation.tubes import Samples, values_at
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_paths
from dvasmesh.graph.from_mask import graph_from_mask
from dvasmesh.graph.routes import Routes
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.volume import Volume

_POINT_B = 30.0  # CAT08 marks each vessel this many millimetres from its start


@dataclass(frozen=True, eq=False)
class Found:
    """What a method made of a scan.

    Attributes:
        vessels: (x, y, z, radius) lines from the inlet to the end of each last branch.
        graph: all of the centerlines, where the method has more than these lines.
        mask: the lumen, where the method segments it. Otherwise the lumen is the lines' tubes.
        is_valid: whether a valid mesh was made, where one was tried.
    """

    vessels: dict[str, Floats]
    graph: VesselGraph | None = None
    mask: Volume | None = None
    is_valid: bool | None = None


@dataclass(eq=False)
class Methods:
    """Each public method is one of ``options.METHODS``, and raises InputError where it finds nothing."""

    case: Case
    model: Path
    device: str | None
    branches: str

    def full(self) -> Found:
        result = generate(self.case.truth.scan, model=self.model, device=self.device, branches=self.branches)
        return Found(self._vessels(result.graph), result.graph, is_valid=result.is_valid)

    def template(self) -> Found:
        """The graph stages' answer, with no refinement."""
        graph = VesselGraph.from_branches(self._seen[1].deformed.items())
        return Found(self._vessels(graph), graph)

    def unet(self) -> Found:
        """A skeleton has no names, so as in CAT08 the truth picks each vessel's piece and its route."""
        lumen = self._seen[0].lumen
        pieces = Volume(ndimage.label(lumen.voxels > 0.5, np.ones((3, 3, 3)))[0], lumen.affine)
        is_met = np.zeros(pieces.voxels.max() + 1, bool)
        is_met[values_at(pieces, self.case.main.points)] = True
        is_met[0] = False
        mask = Volume(is_met[pieces.voxels], lumen.affine)
        graph = graph_from_mask(mask)
        routes = {name: self._route(graph, name) for name in self.case.anatomy.vessels}
        return Found({name: line for name, line in routes.items() if len(line) > 1}, graph, mask)

    def marching(self) -> Found:
        """It is given both ends of each true vessel."""
        ends = {name: (self.case.lines[names[0]][0], self.case.lines[name][-1]) for name, names in self._names.items()}
        vessels, mask = march(self.case.truth.scan, ends, self.case.main.points)
        return Found(vessels, mask=mask)

    @property
    def _names(self) -> dict[str, list[str]]:
        return self.case.anatomy.vessels

    @cached_property
    def _seen(self) -> tuple[Maps, Fit]:
        """The network's view of the region that holds most of the truth."""
        scan, anatomy, device = self.case.truth.scan, self.case.anatomy, choose_device(self.device)
        network, indices = Network.load(self.model).to(device), scan.to_indices(self.case.main.points)
        regions = [region for region, _ in candidate_regions(scan, wide_blood(scan, anatomy.modality), anatomy)]
        if not regions:
            raise InputError("the scan shows no blood")
        region = max(regions, key=lambda box: ((indices >= box[0]) & (indices <= box[1])).all(axis=1).sum())
        grid = Grid(scan, region, anatomy.modality, network.configuration.spacing, device)
        return deform(network, predict_volumes(network, grid), grid.affine)

    def _vessels(self, graph: VesselGraph) -> dict[str, Floats]:
        rows, paths = np.c_[graph.points, graph.radii], branch_paths(graph)[::-1]
        lines = {graph.branch_names[graph.edge_branches[path.edges[0]]]: rows[path.vertices] for path in paths}
        return {
            last: np.concatenate([lines[name] for name in names if name in lines])
            for last, names in self._names.items()
            if last in lines
        }

    def _route(self, graph: VesselGraph, last: str) -> Floats:
        """From the true start, as far along the true vessel as the piece goes, and on to an end of the skeleton."""
        true_line = np.concatenate([self.case.lines[name] for name in self._names[last]])
        truth = Samples.of(VesselGraph.from_branches([(last, true_line)]))
        distances, nearest = truth.nearest(graph.points)
        along = np.where(distances < truth.radii[nearest], truth.lengths.cumsum()[nearest], -np.inf)
        if not (inside := np.isfinite(along)).any():
            return np.empty((0, 4))
        own = graph.pieces == graph.pieces[np.where(inside, np.abs(along - _POINT_B), np.inf).argmin()]
        start = np.where(own, np.linalg.norm(graph.points - true_line[0, :3], axis=1), np.inf).argmin()
        routes = Routes.from_roots(graph.adjacency, int(start))
        end = routes.best_beyond(int(np.where(own, along, -np.inf).argmax()), routes.costs)
        line = np.c_[graph.points, graph.radii][routes.to(end)]
        longest = next(branch.longest for branch in self.case.anatomy.branches if branch.name == last)
        trunk = sum(polyline.arc_lengths(self.case.lines[name])[-1] for name in self._names[last][:-1])
        return line[polyline.arc_lengths(line) <= trunk + longest]
