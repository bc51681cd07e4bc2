"""A contrast-filled heart, built to fit inside a coronary tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, cycle

import numpy as np
import torch
from torch import Tensor

from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.arrays import Floats
from dvasmesh.deformation.maps import Map
from dvasmesh.graph import polyline
from dvasmesh.graph.polyline import unit
from dvasmesh.imaging.resampling import blur
from dvasmesh.simulation.appearances import Appearance
from dvasmesh.simulation.arteries import outside, paint_arteries, paint_veins, with_random_calibre
from dvasmesh.simulation.canvas import Canvas
from dvasmesh.simulation.chest import paint_chest
from dvasmesh.simulation.phantom import Phantom, Targets
from dvasmesh.simulation.shapes import TreeCase, branching, edges_of, tapered, wander

LEFT, BACK, UP = np.eye(3)


@dataclass(frozen=True)
class Landmarks:
    """Places and directions in the heart, read off its arteries."""

    base: Floats  # the middle of the ring of valves
    apex: Floats
    toward_left_ventricle: Floats
    septum: Floats  # a point in it
    ostia: Floats
    root: Floats  # the aorta's axis, level with the ostia
    up_the_aorta: Floats

    @classmethod
    def of(cls, tree: NamedTree, rng: np.random.Generator) -> Landmarks:
        lad, lcx, rca = (tree.line(name)[:, :3] for name in ("LAD", "LCX", "RCA"))
        groove = polyline.rows_at(rca, np.array([30.0, 60, 110]))
        base = np.r_[groove, polyline.rows_at(lcx, np.array([10.0, 35, 60]))].mean(axis=0)
        apex = lad[np.linalg.norm(lad - base - 30 * UP, axis=1).argmax()]
        septum = polyline.rows_at(lad, np.array(45.0))
        across = unit(np.cross(apex - septum, groove[-1] - septum))
        ostia = np.array([tree.line("LM")[0, :3], rca[0]])
        chord = ostia[0] - ostia[1]
        up = unit(np.cross(chord, np.cross(rng.normal((-0.35, -0.1, 0.9), 0.12), chord)))
        root = ostia.mean(axis=0) + np.cross(up, chord) * rng.uniform(0.12, 0.26)
        return cls(base, apex, across * np.sign(across @ (LEFT + BACK)), septum, ostia, root, up)

    @property
    def long_axis(self) -> Floats:
        return unit(self.apex - self.base)


def heart_phantoms(
    case: TreeCase, bounds: Floats, spacing: float, rng: np.random.Generator, appearance: Appearance | None = None
) -> Iterator[Phantom]:
    """Draw a coronary CTA in Hounsfield units, and then the same heart again and again with other disease."""
    canvas = Canvas(bounds, spacing, rng)
    targets = Targets(canvas)
    tree = with_random_calibre(case.arteries, rng)
    marks = Landmarks.of(tree, rng)
    blood, fat, muscle = rng.uniform(230, 620), rng.uniform(-120, -50), rng.uniform(55, 140)
    blood = appearance.blood if appearance else blood
    grain = canvas.texture(rng.uniform(1.4, 2.6, 3))
    veins = case.veins * np.array([1, 1, 1, rng.uniform(0.6, 1.0)])

    surface = np.r_[tree.rows[::12, :3], veins[::12, 0, :3]]
    sac = canvas.hull(surface)
    # Fat lies deepest along the large arteries. Where it runs out they touch muscle, or dive into it.
    padding = rng.uniform(-0.5, 4.5) + rng.uniform(0.5, 2) * canvas.ripple(22)
    from_arteries = canvas.around(tree.rows[(tree.rows[:, 3] > 0.9) | (tree.names != "")])
    ventricles = torch.maximum(sac + (0.7 * padding).clamp(min=-2), -canvas.height(marks.base, marks.long_axis) - 4)
    ventricles = blur(torch.maximum(ventricles, padding - from_arteries), 0.7)
    downstream = (tree.names != "") & (tree.routes.sums(tree.step_lengths) > 10)
    aorta, aorta_line = _aorta(canvas, marks)
    aorta = torch.maximum(aorta, 1 - canvas.around(tree.rows[downstream]))
    clearance = torch.maximum(padding.clamp(rng.uniform(-0.5, 1), 5) - from_arteries, 1.5 - aorta)
    left_pool = blur(torch.maximum(_left_inflow(canvas, marks, tree), clearance), 0.5)
    right_pool = torch.maximum(_right_inflow(canvas, marks, tree), torch.maximum(clearance, 2.5 - left_pool))
    trunk, pulmonary_lines = _pulmonary_trunk(canvas, marks)
    trunk = torch.maximum(trunk, torch.maximum(clearance, 2 - left_pool))

    heart = blur(torch.stack([sac - rng.uniform(0.5, 6), left_pool, right_pool, trunk, aorta]).amin(dim=0) - 2, 1.5)
    heart = torch.minimum(heart, blur(from_arteries - 5.5, 0.8))  # rounding must not leave an artery in the lung
    paint_chest(canvas, heart, np.array([surface.min(axis=0), surface.max(axis=0)]), blood, fat, grain)
    canvas.paint(heart, rng.uniform(-60, 70))  # the pericardium
    canvas.paint(heart + rng.uniform(0.5, 2), fat + rng.uniform(4, 16) * grain)
    walls = torch.stack([left_pool, right_pool, trunk, aorta]).amin(dim=0) - rng.uniform(0.6, 1.8)
    canvas.paint(torch.minimum(ventricles, walls), canvas.refined(muscle + 12 * canvas.ripple(15)))

    right_blood = blood * rng.choice(
        [rng.uniform(0.25, 0.55), rng.uniform(0.55, 1.1), rng.uniform(1, 1.6)], p=[0.5, 0.3, 0.2]
    )
    right_blood = blood * appearance.right_heart if appearance else right_blood
    swirl = (
        canvas.texture(rng.uniform(3, 8, 3)).mul_(rng.uniform(0, 0.3) * right_blood).add_(right_blood).clamp_(min=50)
    )
    septum = canvas.height(marks.septum, marks.toward_left_ventricle) + rng.uniform(0, 8)
    wall = rng.uniform(7, 13)
    left_cavity = blur(torch.maximum(torch.maximum(ventricles + wall, wall / 2 - septum), 1.5 - aorta), 1.5)
    right_cavity = torch.maximum(torch.maximum(ventricles + rng.uniform(1.5, 4), septum + wall / 2), clearance)
    folds = canvas.texture(rng.permutation([2.0, 2.6, 7.0]) * rng.uniform(0.8, 1.4))
    canvas.paint(torch.minimum(right_cavity + 1, right_pool + 0.7), swirl, folds * rng.uniform(0.4, 1.8))
    canvas.paint(trunk, right_blood * rng.uniform(0.9, 1.2))
    left_blood = canvas.refined(blood * (1 + 0.04 * canvas.ripple(25)))
    canvas.paint(left_cavity + 1.5 * canvas.ripple(7), left_blood, folds * rng.uniform(0.5, 2))
    outflow = [
        marks.root - 10 * marks.up_the_aorta,
        marks.base + 22 * marks.long_axis + 12 * marks.toward_left_ventricle,
    ]
    canvas.paint(torch.minimum(left_pool, torch.maximum(canvas.rod(outflow, 11), clearance - 12)), left_blood)
    _paint_appendage_lobes(canvas, left_pool, from_arteries, tree.line("LCX")[0, :3], blood)
    _paint_appendage_lobes(
        canvas, right_pool, from_arteries, polyline.rows_at(tree.line("RCA"), np.array(25.0))[:3], right_blood
    )

    vein_blood = muscle + (blood - muscle) * rng.triangular(-0.05, 0.12, 0.55)
    paint_veins(canvas, targets, veins[:, 0], veins[:, 1], vein_blood)
    paint_veins(canvas, targets, *edges_of(_companion_veins(tree, rng)), vein_blood)
    canvas.paint(aorta, left_blood)
    mouths = [
        tapered(np.linspace(ostium[:3], ostium[:3] + 7 * unit(marks.root - ostium[:3]), 8), ostium[3], 2 * ostium[3])
        for ostium in tree.rows[tree.roots]
    ]
    beyond_aorta = outside(canvas, aorta)
    body, vein_maps = canvas.image, targets.maps
    for sickness in chain([None], cycle([2.0, 1.0, 2.0])):
        canvas.image, targets.maps = body.clone(), vein_maps.clone()
        sick = paint_arteries(canvas, targets, tree, blood, beyond_aorta, sickness=sickness)
        canvas.paint_stroke(canvas.stroke(*edges_of(mouths)), blood)
        sick = _from_the_wall(sick, canvas.read(aorta, sick.rows[:, :3]) < 0)
        targets.mark_ostia(np.array([sick.line(name)[0] for name in ("LM", "RCA")]))
        targets.maps[Map.VEIN].masked_fill_(targets.maps[Map.LUMEN] > 100, 0)
        yield Phantom(canvas.volume(canvas.image), targets.maps, sick, others=[aorta_line, *pulmonary_lines])


def _from_the_wall(tree: NamedTree, in_aorta: np.ndarray) -> NamedTree:
    """Start the main branches where they leave the aorta."""
    names = tree.names.copy()
    for name in ("LM", "RCA"):
        vertices = tree.vertices_of(name)[1:-1]
        names[vertices[np.logical_and.accumulate(in_aorta[vertices])]] = ""
    return NamedTree(tree.rows, tree.parents, names)


def _aorta(canvas: Canvas, marks: Landmarks) -> tuple[Tensor, Floats]:
    """Return the aorta's shape, and the corners of its axis with their radii."""
    rng, up = canvas.rng, marks.up_the_aorta
    spokes = marks.ostia - marks.root
    reach = float(np.linalg.norm(spokes[0]))
    radius = min(reach * rng.uniform(0.68, 0.86), 19)
    top = marks.root + 35 * up + rng.uniform(30, 50) * UP
    descent = marks.root + rng.normal((28, 78, 0), 6)
    descent[2] = top[2]
    path = [marks.root - 4 * up, marks.root + 35 * up, top, (top + descent) / 2 + 18 * UP, descent, descent - 400 * UP]
    radii = [radius * share for share in (1, 1.05, 1, 0.9, 0.8, 0.65)]
    shape = canvas.rod(path, radii)
    for spoke in (*spokes, -reach * unit(spokes.sum(axis=0))):
        bulge, drop = reach * rng.uniform(0.52, 0.66), rng.uniform(0, 5)
        inset = np.sqrt(bulge**2 - drop**2) + rng.uniform(0, 1.2)
        shape = torch.minimum(
            shape, canvas.ellipsoid(marks.root + spoke - inset * unit(spoke) - drop * up, (bulge,) * 3)
        )
    return shape, np.c_[path, radii]


def _left_inflow(canvas: Canvas, marks: Landmarks, tree: NamedTree) -> Tensor:
    """Return the left atrium with its veins and appendage, and the mitral opening."""
    rng = canvas.rng
    centre = marks.root + rng.normal((10, 36, -12), 3)
    fork = tree.line("LCX")[0, :3]
    appendage = [centre + np.array([22, -4, 8]), fork + rng.normal((9, 10, 7), 3), fork + rng.normal((17, -3, 7), 4)]
    mitral = marks.base + 18 * marks.long_axis + 20 * marks.toward_left_ventricle
    parts = [
        canvas.ellipsoid(centre, rng.uniform((28, 16, 22), (40, 25, 32))),
        canvas.rod(appendage, [10, rng.uniform(6, 9), rng.uniform(3, 6)]) + 1.2 * canvas.ripple(5),
        canvas.rod([centre, mitral], [16, 13]),
    ]
    for side, level in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        parts.append(canvas.rod([centre, centre + rng.normal((62 * side, 12 - 8 * level, 20 * level), 5)], [9, 5]))
    return torch.stack(parts).amin(dim=0)


def _right_inflow(canvas: Canvas, marks: Landmarks, tree: NamedTree) -> Tensor:
    """Return the right atrium with its appendage and the superior vena cava, and the tricuspid opening."""
    rng = canvas.rng
    near, middle, far = polyline.rows_at(tree.line("RCA")[:, :3], np.array([20.0, 55, 105]))
    ring = (near + middle + far) / 3
    centre = ring - rng.uniform(16, 24) * marks.long_axis
    cava = marks.root + rng.normal((-30, 12, 15), 2)
    parts = [
        canvas.ellipsoid(centre, rng.uniform((18, 20, 25), (26, 28, 34))),
        canvas.rod([centre, near + rng.normal((-8, 3, 10), 3)], [15, rng.uniform(5, 9)]) + 1.2 * canvas.ripple(5),
        canvas.rod([centre, cava, cava + 90 * UP], [12, 10, 8]),
        canvas.rod([centre, ring + 18 * marks.long_axis + 6 * marks.toward_left_ventricle], 14),
    ]
    return torch.stack(parts).amin(dim=0)


def _pulmonary_trunk(canvas: Canvas, marks: Landmarks) -> tuple[Tensor, list[Floats]]:
    rng = canvas.rng
    valve = marks.root + rng.normal((22, -22, 12), 2.5)
    fork = marks.root + rng.normal((22, 22, 38), 3)
    radius = rng.uniform(11, 15)
    path = [valve + np.array([-6, -10, -28]), valve, (valve + fork) / 2 + np.array([7, 0, 5]), fork]
    arms = [fork + np.array([-85, 8, -8]), fork + 4 * BACK, fork + np.array([32, 28, 0])]
    lines = [np.c_[path[1:], np.full(3, radius)], *(np.c_[[fork, end], np.full(2, 0.75 * radius)] for end in arms[::2])]
    return torch.minimum(canvas.rod(path, radius), canvas.rod(arms, 0.75 * radius)), lines


def _paint_appendage_lobes(canvas: Canvas, pool: Tensor, from_arteries: Tensor, near: Floats, blood: float) -> None:
    """Paint the bright fingers that an atrial appendage lays over an artery, and which look much like one."""
    rng = canvas.rng
    rim = canvas.points[(pool.abs() < 1.5) & (canvas.ellipsoid(near, (24,) * 3) < 0)].numpy()
    for start in rim[rng.integers(len(rim), size=rng.integers(2, 14))] if len(rim) else ():
        lobe = tapered(wander(rng, start, rng.normal(size=3), rng.uniform(4, 12), 0.15), rng.uniform(1.2, 3), 0.8)
        lobe = lobe[np.logical_and.accumulate(canvas.read(from_arteries, lobe[:, :3]) > lobe[:, 3] + 0.5)]
        canvas.paint_stroke(canvas.stroke(*edges_of([lobe])), blood * rng.uniform(0.75, 1))


def _companion_veins(tree: NamedTree, rng: np.random.Generator) -> list[Floats]:
    """Return small veins that run beside arteries or cross them. Masks seldom hold these."""
    veins = []
    for tip in rng.integers(len(tree.rows), size=rng.integers(2, 9)):
        beside = tree.rows[tree.routes.to(tip)][40:][-rng.integers(40, 140) :]
        if len(beside) > 20:
            drift = polyline.smooth(rng.normal(0, 9, (len(beside), 3)), 25.0)
            drift = unit(np.cross(polyline.tangents(beside), drift + rng.normal(0, 1, 3)))
            radius = rng.uniform(0.5, 1.4)
            points = beside[:, :3] + drift * (beside[:, 3:] + radius + rng.uniform(0, 3))
            veins.append(tapered(polyline.smooth(points, 5.0), radius, 0.6 * radius))
        veins += branching(
            rng, tree.rows[tip, :3] + rng.normal(0, 3, 3), rng.normal(size=3), rng.uniform(0.4, 0.8), 0.08
        )
    return veins
