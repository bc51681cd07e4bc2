"""Reads a recipe's files as named trees and labelled scans."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from dvasmesh.anatomy.catalogue import ANATOMIES, Anatomy
from dvasmesh.anatomy.naming import name_main_branches
from dvasmesh.deformation.intensity import signal_range
from dvasmesh.errors import InputError, about
from dvasmesh.formats.swc import read_swc
from dvasmesh.graph import polyline
from dvasmesh.graph.from_mask import graph_from_mask
from dvasmesh.graph.repair import repair
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.reading import read_scan
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.phantom import Phantom
from dvasmesh.simulation.real_scans import coronary_bed, labelled_cta_phantom, labelled_mra_phantom, pasted_phantom
from dvasmesh.simulation.shapes import TreeCase, vary
from dvasmesh.training.recipe import Recipe

_ARTERY, _VEIN = 1, 2
PhantomMaker = Callable[[float, np.random.Generator], Phantom]


@dataclass(frozen=True)
class Dataset:
    """One split of a recipe's files."""

    recipe: Recipe
    folder: Path
    split: str = "training"

    @property
    def anatomy(self) -> Anatomy:
        return ANATOMIES[self.recipe.anatomy]

    @property
    def scans(self) -> list[tuple[Path, Path]]:
        """The image and label files."""
        entries = [entry for entry in self.recipe.scans if self.recipe.split_of(entry["image"]) == self.split]
        return [(self.folder / entry["image"], self.folder / entry["label"]) for entry in entries]

    @cached_property
    def cases(self) -> dict[Path, TreeCase]:
        """The named trees. An MRA's labels give none, since they are too broken to name."""
        files = sorted(self.folder.glob(self.recipe.trees)) if self.recipe.trees else []
        # A mistyped name would let a held-out case into training unnoticed.
        names = [file.name for file in files] + [Path(entry["image"]).name for entry in self.recipe.scans]
        for start in (*self.recipe.validation, *self.recipe.test, *self.recipe.excluded):
            if not any(name.startswith(start) for name in names):
                raise InputError(f"the recipe holds out {start!r}, but names no such file in {self.folder}")
        files = [file for file in files if self.recipe.split_of(file) == self.split]
        if self.anatomy.modality == "CT":
            files += [label for _, label in self.scans]
        if not files:
            raise InputError(f"the recipe names no {self.split} tree in {self.folder}")
        return {file: read_case(file, self.anatomy, self.recipe.tree_axes) for file in files}

    def varied(self, rng: np.random.Generator) -> TreeCase:
        return vary(list(self.cases.values()), self.anatomy, rng)

    @cached_property
    def real_phantoms(self) -> list[PhantomMaker]:
        """For each real scan, a function from a voxel size and a generator to a new view of it."""
        makers: list[PhantomMaker] = []
        for image, label in self.scans:
            with about(image.name):
                scan, mask = read_scan(image), read_scan(label)
                if self.anatomy.modality == "CT":
                    lumen = Volume(mask.voxels == _ARTERY, mask.affine)
                    makers.append(partial(labelled_cta_phantom, scan, lumen, self.cases[label].arteries))
                else:
                    floor, level = signal_range(scan)
                    scaled = Volume((scan.voxels.astype(np.float32) - floor) / (level - floor), scan.affine)
                    makers.append(partial(labelled_mra_phantom, scaled, graph_from_mask(mask)))
        for entry in self.recipe.backgrounds:
            with about(entry["image"]):
                scan = read_scan(self.folder / entry["image"])
                makers.append(partial(self._pasted, scan, coronary_bed(scan, read_scan(self.folder / entry["heart"]))))
        return makers

    def _pasted(self, scan: Volume, bed: Volume, spacing: float, rng: np.random.Generator) -> Phantom:
        return pasted_phantom(scan, bed, self.varied(rng), spacing, rng)


def read_case(file: Path, anatomy: Anatomy, axes: str = "LPS") -> TreeCase:
    """Read a mask or an SWC file, and name its main branches."""
    veins = np.empty((0, 2, 4))
    with about(file.name):
        if file.suffix.lower() == ".swc":
            graph = repair(read_swc(file))[0]
            to_lps = np.r_[np.eye(3), -np.eye(3)][["LPSRAI".index(letter) for letter in axes]]
            arteries = _smoothed(replace(graph, points=graph.points @ to_lps))
        else:
            mask = read_scan(file)
            arteries = graph_from_mask(Volume(mask.voxels == _ARTERY, mask.affine))
            if (is_vein := mask.voxels == _VEIN).any():
                graph = graph_from_mask(Volume(is_vein, mask.affine))
                veins = np.c_[graph.points, graph.radii][graph.edges]
        return TreeCase(name_main_branches(arteries, anatomy), veins)


def _smoothed(graph: VesselGraph) -> VesselGraph:
    """Return a traced tree without its jitter and its steps in radius."""
    lines = []
    for segment in graph.segments():
        line = polyline.respace(np.c_[graph.points, graph.radii][segment.vertices], 0.9)
        lines.append(("", np.c_[polyline.smooth(line[:, :3], 1.2), polyline.smooth(line[:, 3:], 4.0)]))
    return VesselGraph.from_branches(lines)
