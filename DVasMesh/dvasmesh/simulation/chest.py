"""What surrounds the heart in CT: lungs and their vessels, liver, chest wall and bones."""

import numpy as np
import torch
from torch import Tensor

from dvasmesh.arrays import Floats
from dvasmesh.graph import polyline
from dvasmesh.simulation.canvas import Canvas
from dvasmesh.simulation.shapes import branching, edges_of, tapered, wander

AIR = -1000.0


def paint_chest(canvas: Canvas, heart: Tensor, heart_bounds: Floats, blood: float, fat: float, grain: Tensor) -> None:
    """Paint a torso round the ``heart`` shape, which is left as fat. ``grain`` is a fine texture."""
    rng = canvas.rng
    (right, front, floor), (left, back, _) = heart_bounds
    midline = right + (left - right) * rng.uniform(0.25, 0.45)
    front -= rng.uniform(2, 14)
    spine = back + rng.uniform(38, 60)
    width, depth = rng.uniform(115, 150), (spine + 35 - front) / 2
    x, y, z = canvas.points.unbind(-1)
    cage = (((x - midline) / width).abs() ** 2.6 + ((y - front - depth) / depth).abs() ** 2.6) ** (1 / 2.6)
    cage = (cage - 1) * depth
    uneven = canvas.ripple(30)
    muscle = rng.uniform(35, 75) + 8 * grain

    canvas.image.fill_(AIR)
    canvas.paint(cage - rng.uniform(25, 50), fat + 9 * grain)
    canvas.paint((cage - 12).abs() - 9 + 2.5 * canvas.ripple(10), muscle)
    dome = z - floor - rng.uniform(0, 35) + ((x - midline + 55) ** 2 * 0.5 + (y - front - depth) ** 2) / 260
    canvas.paint(torch.maximum(torch.maximum(dome + 3 * uneven, cage + 3), 3 - heart), rng.uniform(50, 150) + 6 * grain)
    mediastinum = torch.minimum(heart - rng.uniform(-1.5, 3), (x - midline).abs() - 6 - (y - front) / 9) + 1.5 * uneven
    lungs = torch.stack([cage, -mediastinum, 2 - dome - 3 * uneven, z - floor - rng.uniform(190, 240)]).amax(dim=0)
    canvas.paint(lungs, rng.uniform(-900, -700) + 25 * grain)

    vessels = []
    for side in rng.choice([-1, 1], 26):
        hilum = np.array(
            [midline + side * rng.uniform(35, 75), back + rng.uniform(-25, 20), floor + rng.uniform(55, 105)]
        )
        vessels += branching(rng, hilum, rng.normal((0.6 * side, 0, -0.3), 0.8), rng.uniform(1.5, 4.6), 0.02)
    starts, ends = edges_of(vessels)
    in_lung = canvas.read(lungs, ends[:, :3]) < 2
    canvas.paint_stroke(canvas.stroke(starts[in_lung], ends[in_lung]), blood * rng.uniform(0.5, 1.1))

    ribs = torch.hypot(cage - 6, (torch.remainder(z + 0.35 * (front - y), 26) - 13) * 0.6) - rng.uniform(3, 4.5)
    sternum = torch.maximum(torch.hypot((x - midline) * 0.35, y - front + 8) - rng.uniform(4.5, 6.5), floor + 10 - z)
    discs = 2.5 - (torch.remainder(z, 25) - 12.5).abs()
    vertebrae = torch.maximum(torch.hypot(x - midline, y - spine) - rng.uniform(14, 19) + uneven, discs)
    costal = 35 - (x - midline).abs() - (y - front) + 7 * canvas.ripple(6)  # cartilage, calcified in specks
    bones = torch.stack([torch.maximum(ribs, costal / 4), sternum, vertebrae]).amin(dim=0)
    canvas.paint(bones, rng.uniform(450, 1100) + 150 * grain)
    canvas.paint(bones + rng.uniform(0.8, 1.8), rng.uniform(100, 300) + rng.uniform(30, 110) * grain)

    for side in (-1, 1):
        start = np.array([midline + side * rng.uniform(20, 32), front + rng.uniform(-2, 1), floor - 20])
        mammary = wander(rng, start, np.array([0, 0, 1.0]), 170, 0.004)
        for shift, value in ((0.0, blood * rng.uniform(0.7, 1)), (-3.5 * side, rng.uniform(50, 180))):
            line = tapered(polyline.smooth(mammary, 5.0) + np.array([shift, 0, 0]), 0.9, rng.uniform(1.1, 1.6))
            canvas.paint_stroke(canvas.stroke(*edges_of([line])), value)
