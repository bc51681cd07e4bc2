"""Three residual graph-convolution stages that move the template onto the scan."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import DenseGraphConv

from dvasmesh.anatomy.template import Layout
from dvasmesh.deformation.configuration import Configuration
from dvasmesh.deformation.sampling import CIRCLES, POINTS_PER_CIRCLE, Pyramid, circle_directions, sample_circles

# A map's value below which its direction is mostly noise.
_FAINT = 2e-3
_LEAST_RADIUS = 0.2


class Stage(nn.Module):
    """Samples features round each vertex, runs three "G-Conv + ReLU" blocks, and returns moved vertices.

    Args:
        looks: the (level, reach) pairs to sample.
        channels: the channels of each level.
    """

    neighbours: Tensor
    differences: Tensor

    def __init__(
        self, layout: Layout, looks: Sequence[tuple[int, float]], channels: Sequence[int], configuration: Configuration
    ) -> None:
        super().__init__()
        self.looks, self.keeps_directions = looks, configuration.keeps_directions
        width, edges = configuration.graph_width, torch.from_numpy(layout.edges)
        downstream = torch.zeros(layout.count, layout.count).index_put_(tuple(edges.T), torch.ones(()))
        neighbours = downstream + downstream.T
        self.register_buffer("neighbours", neighbours / neighbours.sum(dim=1, keepdim=True), persistent=False)
        signs = downstream - downstream.T
        self.register_buffer("differences", signs - signs.sum(dim=1).diag(), persistent=False)

        sampled = sum(channels[level] for level, _ in looks)
        pulls = 2 * len(CIRCLES) * sampled if self.keeps_directions else 0
        self.entry = nn.Linear((4 * pulls if pulls else sampled) + 10, width)
        self.embedding = nn.Parameter(0.3 * torch.randn(layout.count, width))
        self.norm = nn.LayerNorm(width)
        self.context = nn.Linear(width, width)
        self.blocks = nn.ModuleList(DenseGraphConv(width, width) for _ in range(3))
        self.head = nn.Linear(width, 4 + pulls)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, pyramids: Sequence[Pyramid], vertices: Tensor, carried: Tensor) -> tuple[Tensor, Tensor]:
        """Map vertices (n, v, 4) and the features carried from the last pass (n, v, width) to new ones."""
        centres, radii = vertices.detach().split([3, 1], dim=-1)
        tangents = functional.normalize(self.differences @ centres, dim=-1)
        features, pulls = self._sampled(pyramids, centres, radii[..., 0], tangents)
        shape = [(centres - centres.mean(dim=1, keepdim=True)) / 40, (self.neighbours @ centres - centres) / 4]
        hidden = self.norm(
            self.entry(torch.cat([features, *shape, tangents, radii], dim=-1)) + self.embedding + carried
        )
        hidden = hidden + self.context(hidden.relu().mean(dim=1, keepdim=True))
        for block in self.blocks:
            hidden = hidden + block(hidden, self.neighbours).relu()
        output = self.head(hidden)
        moves = (output[..., :3] + (output[..., 4:, None] * pulls).sum(dim=-2) / 2) * (1 + self.looks[0][1] / 6)
        new_radii = (vertices[..., 3:] + output[..., 3:4] / 4).clamp(min=_LEAST_RADIUS)
        return torch.cat([vertices[..., :3] + moves, new_radii], dim=-1), hidden / 2

    def _sampled(
        self, pyramids: Sequence[Pyramid], centres: Tensor, radii: Tensor, tangents: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return features (n, v, f), and vectors (n, v, p, 3) that point to where each circle is brightest."""
        around = circle_directions(tangents)
        directions = torch.cat([around, tangents[:, :, None], -tangents[:, :, None]], dim=2)
        samples = torch.cat(
            [sample_circles(pyramids, level, centres, radii + reach, directions) for level, reach in self.looks], -1
        )
        circles, (ahead, behind) = samples[..., :POINTS_PER_CIRCLE, :], samples[..., POINTS_PER_CIRCLE:, :].unbind(-2)
        if not self.keeps_directions:
            return circles.mean(dim=(2, 3)), centres.new_zeros((*radii.shape, 0, 3))
        circles = circles.transpose(-1, -2).flatten(2, 3)
        # Plain moments cancel between two vessels; high powers point at the brighter one.
        peaks = (circles / (circles.amax(dim=-1, keepdim=True) + _FAINT)).square().square()
        means = circles.mean(dim=-1, keepdim=True)
        pulls = (
            torch.cat([circles / (means + _FAINT) / POINTS_PER_CIRCLE, peaks / (peaks.sum(-1, keepdim=True) + 1)], 2)
            @ around
        )
        levels = torch.cat([means[..., 0], (ahead - behind).flatten(2)], dim=-1)
        return torch.cat([torch.asinh(levels / _FAINT) / 3, pulls.flatten(2)], dim=-1), pulls


class GraphStages(nn.Module):
    """Deforms a placed template, and splits every edge between stages."""

    def __init__(self, layout: Layout, channels: Sequence[int], configuration: Configuration) -> None:
        super().__init__()
        self.layouts = [layout, layout.split(), layout.split().split()]
        self.passes, self.width = configuration.passes, configuration.graph_width
        self.stages = nn.ModuleList(
            Stage(each, looks, channels, configuration)
            for each, looks in zip(self.layouts, configuration.looks, strict=True)
        )

    def forward(self, pyramids: Sequence[Pyramid], vertices: Tensor) -> list[tuple[Layout, Tensor]]:
        """Return the vertices (n, v, 4) after every pass. The last are the answer."""
        results = []
        carried = vertices.new_zeros((*vertices.shape[:2], self.width))
        for number, (layout, stage, passes) in enumerate(zip(self.layouts, self.stages, self.passes, strict=True)):
            if number:
                edges = torch.from_numpy(self.layouts[number - 1].edges)
                vertices, carried = (torch.cat([x, x[:, edges].mean(dim=2)], dim=1) for x in (vertices, carried))
            for _ in range(passes):
                vertices, carried = stage(pyramids, vertices, carried)
                results.append((layout, vertices))
        return results
