"""The loss of each step in each phase of training."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats
from dvasmesh.deformation.devices import fast_precision
from dvasmesh.deformation.maps import Map
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.regridding import Grid
from dvasmesh.deformation.sampling import Pyramid
from dvasmesh.deformation.tiling import box, predict_volumes
from dvasmesh.deformation.unet import STRIDE
from dvasmesh.graph import polyline
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.bodies import draw_phantom, sick_phantoms
from dvasmesh.simulation.phantom import Phantom
from dvasmesh.simulation.scanner import Scanner
from dvasmesh.training.dataset import Dataset
from dvasmesh.training.drawn_maps import draw_maps
from dvasmesh.training.graph_loss import graph_loss, target_lines
from dvasmesh.training.patches import PatchSource, segmentation_loss
from dvasmesh.training.pool import Pool
from dvasmesh.training.real_views import labelled_phantom
from dvasmesh.training.strips import cut_strips, gauge_loss

_PATCH_SIDE = 48
_PATCHES = 4
# The share of real patches: with a few labelled scans, with many, and with backgrounds alone.
_LABELLED_SHARE, _COHORT_SHARE, _BACKGROUND_SHARE = 0.4, 0.75, 0.2
_COHORT = 12
_HARMLESS = 6.0  # millimetres from the arteries, beyond which a false ridge seldom joins them
_GRAPHS = 6
_STRIPS = 32
# Enough to steer the U-Net in the joint phase, and too little to spoil its maps as measurements.
_GRAPH_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class SeenScan:
    """A whole scan as the U-Net saw it a little while ago."""

    image: Tensor
    affine: Floats
    volumes: list[Tensor]
    tree: NamedTree


class Lessons:
    """Holds the stocks of examples. Every draw follows from the seed and the step.

    Args:
        is_trained: whether the U-Net has learned already. Simulated patches then dwell on the mistakes it starts with.
    """

    def __init__(
        self, network: Network, dataset: Dataset, device: torch.device, seed: list[int], *, is_trained: bool = False
    ) -> None:
        self.earlier = deepcopy(network) if is_trained else None
        self.network, self.dataset, self.device, self.seed = network, dataset, device, seed
        self.anatomy, self.spacing = network.anatomy, network.configuration.spacing
        modality = self.anatomy.modality
        self.simulated = Pool(self._patch_source, [*seed, 0], 20, 100)
        count = len(dataset.checked)
        self.real = Pool(
            lambda rng: PatchSource(self._real(rng), modality), [*seed, 1], _COHORT, 150 if count < _COHORT else 30
        )
        labelled = _LABELLED_SHARE if count < _COHORT else _COHORT_SHARE
        share = labelled if count else _BACKGROUND_SHARE if dataset.recipe.backgrounds else 0
        self.real_share = share if self.anatomy.body else 1
        self.drawn = Pool(self._drawn, [*seed, 2], 48, 2)
        self.strips = Pool(self._strips, [*seed, 7], 40, 120)
        self.seen = Pool(self._seen, [*seed, 3], 8, 20)

    def unet(self, step: int) -> Tensor:
        """Return the segmentation loss of a batch of patches."""
        rng = np.random.default_rng([*self.seed, 4, step])
        is_real = rng.random(_PATCHES) < self.real_share
        patches = [(self.real if real else self.simulated).draw(step, rng).patch(_PATCH_SIDE, rng) for real in is_real]
        images, targets = (torch.stack(each).to(self.device) for each in zip(*patches, strict=True))
        with fast_precision(self.device):
            logits, _ = self.network.unet(images)
        return segmentation_loss(logits, targets)

    def graph(self, step: int) -> Tensor:
        """Return the graph loss on drawn maps."""
        rng = np.random.default_rng([*self.seed, 5, step])
        pyramids, trees = zip(*(self.drawn.draw(step, rng) for _ in range(_GRAPHS)), strict=True)
        return self._graph_loss(list(pyramids), np.array(trees), rng)

    def joint(self, step: int) -> Tensor:
        """Return both losses, with the graph's reaching back into the U-Net.

        A whole scan is too large to differentiate, so the gradient passes through one window on a main branch.
        """
        rng = np.random.default_rng([*self.seed, 6, step])
        scan = self.seen.draw(step, rng)
        main = scan.tree.rows[scan.tree.names != "", :3]
        centre = np.linalg.solve(scan.affine, np.r_[main[rng.integers(len(main))], 1])[:3]
        first = (
            (centre - _PATCH_SIDE / 2).clip(0, np.array(scan.image.shape) - _PATCH_SIDE).astype(int) // STRIDE * STRIDE
        )
        with fast_precision(self.device):
            windows = self.network.volumes(scan.image[box(first, first + _PATCH_SIDE)])[1:]
        volumes = [volume.clone() for volume in scan.volumes]
        for volume, window in zip(volumes, windows, strict=True):
            stride = _PATCH_SIDE // window.shape[1]
            volume[box(first // stride, (first + _PATCH_SIDE) // stride)] = window
        features = self.network.pyramids(volumes, scan.affine)[1]
        loss = self._graph_loss([features], np.array([target_lines(scan.tree, self.anatomy)] * 2), rng)
        if self.network.configuration.reads_decoder:
            loss = loss + self.graph(step)
        return self.unet(step) + _GRAPH_WEIGHT * loss

    def gauge(self, step: int) -> Tensor:
        """Return the gauge's loss on a batch of strips."""
        assert self.network.gauge
        rng = np.random.default_rng([*self.seed, 8, step])
        stocks = [self.strips.draw(step, rng) for _ in range(_STRIPS)]
        strips = [stock[rng.integers(len(stock))] for stock in stocks]
        values, targets = (torch.stack(each).to(self.device).float() for each in zip(*strips, strict=True))
        with fast_precision(self.device):
            found = self.network.gauge(values)
        return gauge_loss(found, targets)

    def _graph_loss(self, pyramids: list[Pyramid], targets: Floats, rng: np.random.Generator) -> Tensor:
        starts = np.array([_rough_placement(self.network, lines, rng) for lines in targets])
        vertices, truth = (torch.tensor(each, dtype=torch.float32, device=self.device) for each in (starts, targets))
        squared = self.network.configuration.squared_loss
        passes = self.network.graph_stages(pyramids, vertices)
        return torch.stack([graph_loss(layout, moved, truth, squared=squared) for layout, moved in passes]).mean()

    def _simulated(self, rng: np.random.Generator) -> Phantom:
        return draw_phantom(self.dataset.varied(rng), self.anatomy, self.spacing, rng)

    def _patch_source(self, rng: np.random.Generator) -> PatchSource:
        phantom = self._simulated(rng)
        if self.earlier is None:
            return PatchSource(phantom, self.anatomy.modality)
        grid = self._scanned(phantom, rng)
        found = Volume(predict_volumes(self.earlier, grid)[0][Map.CENTRE].cpu().numpy(), grid.affine)
        return PatchSource(phantom, self.anatomy.modality, _mistakes(found, phantom))

    def _real(self, rng: np.random.Generator) -> Phantom:
        return self.dataset.real_phantoms[rng.integers(len(self.dataset.real_phantoms))](self.spacing, rng)

    def _drawn(self, rng: np.random.Generator) -> tuple[Pyramid, Floats]:
        case = self.dataset.varied(rng)
        maps = draw_maps(case, self.anatomy, 2 * self.spacing, rng)
        return Pyramid([level.to(self.device) for level in maps.levels], maps.affine), target_lines(
            case.arteries, self.anatomy
        )

    def _strips(self, rng: np.random.Generator) -> list[tuple[Tensor, Tensor]]:
        def cut(phantoms: Iterable[Phantom]) -> list[tuple[Tensor, Tensor]]:
            return [strip for phantom in phantoms for strip in cut_strips(phantom, self.anatomy.modality, 40, rng)]

        real = [case for case in self.dataset.checked if not case.is_rough]
        cases = [real[k] for k in rng.integers(len(real), size=3)] if real and rng.random() < self.real_share else []
        strips = cut(labelled_phantom(case, self.anatomy, self.dataset.labels, self.spacing, rng) for case in cases)
        return strips or cut(sick_phantoms(self.dataset.varied(rng), self.anatomy, rng.uniform(0.52, 0.6), rng))

    def _seen(self, rng: np.random.Generator) -> SeenScan:
        if (real := self.dataset.checked) and rng.random() < self.real_share:
            case = real[rng.integers(len(real))]
            phantom = labelled_phantom(case, self.anatomy, self.dataset.labels, self.spacing, rng, needs_tree=True)
        else:
            phantom = self._simulated(rng)
        assert phantom.tree is not None
        grid = self._scanned(phantom, rng)
        return SeenScan(grid.image(), grid.affine, predict_volumes(self.network, grid)[1:], phantom.tree)

    def _scanned(self, phantom: Phantom, rng: np.random.Generator) -> Grid:
        scan = phantom.image if phantom.is_real else Scanner.random(self.anatomy.modality, rng).scan(phantom.image, rng)
        return Grid(scan, None, self.anatomy.modality, self.spacing, self.device)


def _mistakes(found: Volume, phantom: Phantom) -> list[Floats]:
    """Return the points of false ridges in a centre map, and those of the main branches that it misses."""
    assert phantom.tree is not None
    ridges = found.to_points(np.argwhere(found.voxels > 0.4))
    is_false = Volume(phantom.targets[Map.CENTRE].numpy(), phantom.image.affine).sample(ridges) == 0
    is_false &= KDTree(phantom.tree.rows[:, :3]).query(ridges, distance_upper_bound=_HARMLESS)[0] < _HARMLESS
    main = phantom.tree.rows[phantom.tree.names != "", :3]
    return [ridges[is_false], main[found.sample(main, outside=1.0) < 0.5]]


def _rough_placement(network: Network, lines: Floats, rng: np.random.Generator) -> Floats:
    """Return the template about as far from the true branches as placing it on a scan leaves it."""
    rows = network.template_rows
    goals = rows[:, :3].copy()
    for vertices, line in zip(network.layout.branches.values(), lines, strict=True):
        goals[vertices] = polyline.resample(line, len(vertices))[:, :3]
    own, centre = rows[:, :3] - rows[:, :3].mean(axis=0), goals.mean(axis=0)
    best = Rotation.align_vectors(goals - centre, own)[0].as_rotvec(degrees=True)
    turn = Rotation.from_rotvec(best * rng.random() + rng.normal(0, 7, 3), degrees=True)
    scale = np.linalg.norm(goals - centre) / np.linalg.norm(own) * np.exp(rng.normal(0, 0.07))
    return np.c_[scale * turn.apply(own) + centre + rng.normal(0, rng.uniform(2, 6), 3), rows[:, 3]]
