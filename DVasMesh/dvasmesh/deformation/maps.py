"""What the U-Net predicts for each voxel."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dvasmesh.arrays import Floats
from dvasmesh.imaging.volume import Volume


class Map(IntEnum):
    """The output channels, each a probability. Veins are learned only so that they are not taken for arteries."""

    LUMEN = 0
    CENTRE = 1
    OSTIUM = 2
    VEIN = 3


@dataclass(frozen=True, eq=False)
class Maps:
    """A scan's maps.

    Attributes:
        lumen: the share of each voxel that is arterial lumen.
        centre: a ridge of height 1 along centerlines.
        ostium: a peak of height 1 where an artery leaves the aorta.
        density: the lumen blurred over about 2 mm.
    """

    lumen: Volume
    centre: Volume
    ostium: Volume
    density: Volume

    def calibre(self, points: Floats) -> Floats:
        """Return a rough radius of the vessels through ``points``, from how much lumen survives the blur."""
        return 1.9 * np.sqrt(-2 * np.log1p(-self.density.sample(points).clip(0, 0.9)))

    def support(self, points: Floats) -> Floats:
        """Return from 0 to 1 how surely each point lies in the middle of an artery."""
        return np.sqrt((self.lumen.sample(points) / 0.9).clip(0, 1) * (self.centre.sample(points) / 0.7).clip(0, 1))
