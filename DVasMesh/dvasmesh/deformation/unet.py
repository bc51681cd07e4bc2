"""The three-stage U-Net."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from dvasmesh.deformation.maps import Map

# An input's sides must be multiples of this.
STRIDE = 4


class Residual(nn.Module):
    """x + relu(conv(x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.convolution(features).relu_()


class Raiser(nn.Module):
    """A transposed convolution of size and stride 2, as a matrix product, which trains twice as fast on a CPU."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.linear = nn.Linear(before, 8 * after)

    def forward(self, features: Tensor) -> Tensor:
        batch, _, a, b, c = features.shape
        cells = self.linear(features.movedim(1, -1)).view(batch, a, b, c, 2, 2, -1)
        return cells.permute(0, 1, 4, 2, 5, 3, 6).reshape(batch, 2 * a, 2 * b, 2 * c, -1).movedim(-1, 1)


class UNet(nn.Module):
    """Maps (n, 1, a, b, c) images to logits (n, len(Map), a, b, c).

    It has no normalisation layer, so a voxel's result does not depend on the tile or batch that holds it.

    Args:
        widths: the channels of each stage, from fine to coarse.
        depths: the residual convolutions of each stage, on the way down and then on the way up.
    """

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...]) -> None:
        super().__init__()
        entries = [nn.Conv3d(1, widths[0], 3, padding=1), *(nn.Conv3d(a, b, 3, 2, 1) for a, b in pairwise(widths))]
        self.encoder = nn.ModuleList(
            nn.Sequential(entry, nn.ReLU(inplace=True), *(Residual(width) for _ in range(depth)))
            for entry, width, depth in zip(entries, widths, depths[:3], strict=True)
        )
        self.raisers = nn.ModuleList(Raiser(widths[k + 1], widths[k]) for k in (1, 0))
        self.decoder = nn.ModuleList(
            nn.Sequential(nn.ReLU(inplace=True), *(Residual(width) for _ in range(depth)))
            for width, depth in zip(widths[1::-1], depths[3:], strict=True)
        )
        self.head = nn.Linear(widths[0], len(Map))
        for entry in entries:
            nn.init.kaiming_normal_(entry.weight)
        nn.init.constant_(self.head.bias, -4.0)  # nearly every voxel is background
        self.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def forward(self, image: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the logits, and the encoder's features from fine to coarse."""
        # One channel fits any layout. Only with these strides does torch keep the channels last.
        features = [image.flatten().view(len(image), *image.shape[2:], 1).movedim(-1, 1)]
        for stage in self.encoder:
            features.append(stage(features[-1]))
        decoded = features[-1]
        for raiser, stage, skip in zip(self.raisers, self.decoder, features[-2:0:-1], strict=True):
            decoded = stage(skip + raiser(decoded))
        return self.head(decoded.movedim(1, -1)).movedim(-1, 1), features[1:]
