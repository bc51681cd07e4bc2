"""The whole network, and the folder that stores it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.description import anatomy_from, description_of
from dvasmesh.anatomy.template import Layout
from dvasmesh.arrays import Floats
from dvasmesh.deformation.configuration import Configuration
from dvasmesh.deformation.gauge import Gauge
from dvasmesh.deformation.graph_stages import GraphStages
from dvasmesh.deformation.maps import Map
from dvasmesh.deformation.sampling import Pyramid
from dvasmesh.deformation.unet import UNet
from dvasmesh.errors import InputError
from dvasmesh.formats.graph_json import read_graph, write_graph
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.models.storage import load_model, save_model

FORMAT_VERSION = 2  # version 2 may describe an anatomy where version 1 names one


class Network(nn.Module):
    """A U-Net, three graph stages and the template that they deform. A ``gauge``, if it has one, measures radii."""

    def __init__(self, anatomy: Anatomy, template: VesselGraph, configuration: Configuration) -> None:
        super().__init__()
        self.anatomy, self.template, self.configuration = anatomy, template, configuration
        self.layout = Layout.of(anatomy)
        if not np.array_equal(template.edges, self.layout.edges):
            raise InputError(f"the template does not have the {self.layout.count} vertices of the {anatomy.name} one")
        self.unet = UNet(configuration.widths, configuration.depths)
        channels = (int(Map.VEIN),) * 3 if configuration.reads_decoder else configuration.widths
        self.graph_stages = GraphStages(self.layout, channels, configuration)
        self.gauge: Gauge | None = None

    @property
    def template_rows(self) -> Floats:
        return np.c_[self.template.points, self.template.radii]

    def volumes(self, image: Tensor) -> list[Tensor]:
        """Return the arteries' maps of an image (a, b, c), the same at half size, then any encoder features."""
        logits, features = self.unet(image[None, None])
        maps = logits[0, : Map.VEIN].float().contiguous().sigmoid()
        wanted = [] if self.configuration.reads_decoder else features
        return [maps, functional.avg_pool3d(maps, 2), *(each[0].float() for each in wanted)]

    def pyramids(self, volumes: Sequence[Tensor], affine: Floats) -> tuple[Pyramid, Pyramid]:
        """From all ``volumes`` but the first, return the maps' pyramid and the one that the graph stages read."""
        halved = np.diag([2.0, 2, 2, 1])
        halved[:3, 3] = 0.5
        maps = Pyramid.blurred_from(volumes[0], affine @ halved)
        return maps, maps if self.configuration.reads_decoder else Pyramid(volumes[1:], affine)

    def without_gauge(self) -> nn.Module:
        """Return the parts that learn end to end, and are stored together."""
        return nn.ModuleDict({"unet": self.unet, "graph_stages": self.graph_stages})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_graph(self.template, folder / "template.json")
        content = {
            "version": 1 if self.anatomy.body else FORMAT_VERSION,
            "anatomy": description_of(self.anatomy),
            "configuration": asdict(self.configuration),
        }
        if self.gauge:
            self.gauge.save(folder / "gauge")
        save_model(self.without_gauge(), folder / "model.json", content)

    @classmethod
    def load(cls, folder: Path) -> Network:
        def build(content: dict[str, Any]) -> Network:
            configuration = Configuration(**content["configuration"])
            return cls(anatomy_from(content["anatomy"]), read_graph(folder / "template.json"), configuration)

        network = load_model(folder / "model.json", FORMAT_VERSION, build)
        if (folder / "gauge").is_dir():
            network.gauge = Gauge.load(folder / "gauge")
        return network
