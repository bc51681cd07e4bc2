"""Whole simulated scans."""

import numpy as np

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.bodies import draw_phantom
from dvasmesh.simulation.scanner import Scanner
from dvasmesh.simulation.shapes import TreeCase

_PHANTOM_SPACING = 0.55
_MR_SCALE = 900


def simulate_scan(
    case: TreeCase,
    anatomy: Anatomy,
    rng: np.random.Generator,
    scanner: Scanner | None = None,
    bounds: Floats | None = None,
) -> tuple[Volume, NamedTree]:
    """Return a 16-bit scan of a body drawn around the case, and the true arteries. What is not given is random."""
    phantom = draw_phantom(case, anatomy, _PHANTOM_SPACING, rng, bounds)
    assert phantom.tree is not None
    scan = (scanner or Scanner.random(anatomy.modality, rng)).scan(phantom.image, rng)
    values = scan.voxels.clip(-1024, 3071) if anatomy.modality == "CT" else scan.voxels * _MR_SCALE
    return Volume(values.round().astype(np.int16), scan.affine), phantom.tree
