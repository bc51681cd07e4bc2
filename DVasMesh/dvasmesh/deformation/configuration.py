"""The sizes and choices that make a network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Configuration:
    """A network's shape.

    Attributes:
        spacing: the U-Net's voxel size in millimetres.
        widths: the channels of its three stages.
        depths: its residual convolutions, for the three stages down and the two back up.
        graph_width: the channels of the graph convolutions.
        reads_decoder: whether vertices sample the predicted maps, not the encoder's features.
        keeps_directions: whether they learn on which side things lie, not only the mean of the 144 samples.
        looks: for each graph stage, the (level, reach) pairs that it samples. Level 0 is the finest,
            and reach is millimetres added to a vertex's radius before its circles are drawn.
        passes: how often each graph stage is applied.
        squared_loss: whether distances in the graph loss are squared, which lets a few far vertices rule it.
    """

    spacing: float
    widths: tuple[int, ...]
    depths: tuple[int, ...]
    graph_width: int
    reads_decoder: bool
    keeps_directions: bool
    looks: tuple[tuple[tuple[int, float], ...], ...]
    passes: tuple[int, ...]
    squared_loss: bool


CONFIGURATIONS = {
    "paper": Configuration(
        spacing=0.6,
        widths=(32, 128, 256),
        depths=(1, 1, 1, 1, 1),
        graph_width=256,
        reads_decoder=False,
        keeps_directions=False,
        looks=(((2, 0.0),), ((1, 0.0),), ((0, 0.0),)),
        passes=(1, 1, 1),
        squared_loss=True,
    ),
    "light": Configuration(
        spacing=0.6,
        widths=(16, 32, 64),
        depths=(0, 1, 4, 2, 0),
        graph_width=96,
        reads_decoder=True,
        keeps_directions=True,
        looks=(((2, 12.0), (1, 4.5)), ((1, 7.0), (1, 2.0)), ((1, 3.5), (0, 0.5))),
        passes=(3, 2, 1),
        squared_loss=False,
    ),
}
