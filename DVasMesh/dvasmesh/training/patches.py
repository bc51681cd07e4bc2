"""Small scanned pieces of phantoms, on which the U-Net learns."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dvasmesh.arrays import Floats
from dvasmesh.deformation.intensity import network_input
from dvasmesh.deformation.maps import Map
from dvasmesh.imaging.resampling import apply_per_axis, blur, linear_weights
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.canvas import smooth_noise
from dvasmesh.simulation.phantom import CERTAIN, UNKNOWN, Phantom
from dvasmesh.simulation.scanner import Scanner, shaken

_MARGIN = 4


class PatchSource:
    """Cuts patches from one phantom: most at arteries, some at ostia and at other bright things.

    ``mistakes`` are sets of (n, 3) LPS points where a network went wrong, which get more than their share.
    """

    def __init__(self, phantom: Phantom, modality: str, mistakes: Sequence[Floats] = ()) -> None:
        self.phantom, self.modality = phantom, modality
        self.image = torch.from_numpy(phantom.image.voxels).half()
        sparse = phantom.targets[:, ::2, ::2, ::2]
        lumen, centres, ostia = (
            2 * ((each > 150) & (each != UNKNOWN)).nonzero().numpy() for each in sparse[: Map.VEIN]
        )
        coarse = network_input(self.image[::4, ::4, ::4].float(), modality)
        bright = 4 * ((coarse - blur(coarse, 1.5) > 0.4) & (coarse > 0)).nonzero().numpy()
        tree = phantom.tree
        main = lumen if tree is None else phantom.image.to_indices(tree.rows[tree.names != "", :3])
        places = [(main, 0.35), (centres, 0.25), (ostia, 0.13), (bright, 0.3)]
        places += [(phantom.image.to_indices(points), 0.4) for points in mistakes]
        self.places = [(voxels, share) for voxels, share in places if len(voxels)]

    def patch(self, side: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Return a network input (1, side, side, side) and its byte targets."""
        shares = np.array([share for _, share in self.places])
        voxels = self.places[rng.choice(len(shares), p=shares / shares.sum())][0]
        corner = voxels[rng.integers(len(voxels))] - side * rng.uniform(0.2, 0.8, 3) - _MARGIN
        corner = corner.clip(0, np.array(self.image.shape) - side - 2 * _MARGIN).astype(int)
        box = [slice(start, start + side + 2 * _MARGIN) for start in corner]
        image, targets = self.image[tuple(box)].float(), self.phantom.targets[(slice(None), *box)]
        if rng.random() < 0.08:
            image, targets = _with_step(image, targets, rng)
        image = self._scanned(image, rng)
        inner = slice(_MARGIN, -_MARGIN)
        image, targets = network_input(image[None, inner, inner, inner], self.modality), targets[:, inner, inner, inner]
        # Any axis may be the scan's slice axis, since the network runs in the scan's own frame.
        order = [0, *(1 + rng.permutation(3)).tolist()] if rng.random() < 0.25 else [0, 1, 2, 3]
        flips = (1 + np.flatnonzero(rng.random(3) < 0.5)).tolist()
        return image.permute(order).flip(flips), targets.permute(order).flip(flips)

    def _scanned(self, image: Tensor, rng: np.random.Generator) -> Tensor:
        spacing = self.phantom.image.spacing
        scan = scanned(Volume.upright(image.numpy(), np.zeros(3), spacing), self.modality, self.phantom.is_real, rng)
        wanted = scan.to_indices(np.arange(len(image))[:, None] * spacing).T
        weights = [
            linear_weights(*each) for each in zip(wanted, scan.voxels.shape, spacing / scan.spacing, strict=True)
        ]
        return apply_per_axis(torch.from_numpy(scan.voxels), weights)


def scanned(piece: Volume, modality: str, is_real: bool, rng: np.random.Generator) -> Volume:
    """Return a piece of a phantom with another contrast, as some scanner sees it."""
    image = _recontrasted(torch.from_numpy(piece.voxels), modality, rng)
    if is_real and rng.random() < 0.5:
        return Volume(image.numpy(), piece.affine)
    if modality == "CT" and rng.random() < 0.15:
        image = shaken(image, rng)
    return Scanner.random(modality, rng).scan(Volume(image.numpy(), piece.affine), rng)


def _recontrasted(image: Tensor, modality: str, rng: np.random.Generator) -> Tensor:
    shading = smooth_noise(image.shape, rng.uniform(4, 30, 3), rng)
    if modality == "CT":
        enhanced = (image - rng.uniform(30, 120)).clamp_(min=0)
        return image + enhanced * rng.uniform(-0.25, 0.25) + rng.normal(0, 12) + shading * rng.uniform(0, 18)
    image = image.clamp(min=0) ** np.exp(rng.normal(0, 0.2)) * np.exp(rng.normal(0, 0.25))
    image = image * (1 + shading * rng.uniform(0, 0.1))
    return image.clamp_(max=rng.uniform(0.7, 1.2)) if rng.random() < 0.2 else image


def _with_step(image: Tensor, targets: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Shift the upper slices, as where two heartbeats or two slabs meet."""
    level, shift = rng.integers(8, image.shape[-1] - 8), rng.integers(-2, 3, 2).tolist()
    image, targets = (torch.cat([v[..., :level], v[..., level:].roll(shift, (-3, -2))], -1) for v in (image, targets))
    return image, targets


def segmentation_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return Dice plus cross-entropy, over the voxels whose targets are known."""
    logits, targets = (each.movedim(1, 0).contiguous().flatten(1) for each in (logits, targets))
    known = (targets != UNKNOWN).float()
    logits, truth = logits.float(), targets * known / CERTAIN
    found = logits.sigmoid() * known
    # Squares in the denominator make a soft target its own best answer, which sub-voxel radii depend on.
    dice = ((found - truth) ** 2).sum(dim=1) / ((found**2 + truth**2).sum(dim=1) + 30)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, known, reduction="none").mean(dim=1)
    return (dice + 10 * entropy) @ logits.new_tensor([1.0, 1.0, 0.45, 0.2])
