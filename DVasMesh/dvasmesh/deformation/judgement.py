"""Decides whether what was found is the anatomy, and which parts need a look."""

import numpy as np
from scipy.spatial import KDTree

from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.arrays import Floats
from dvasmesh.deformation.gauge import STEP
from dvasmesh.deformation.maps import Maps
from dvasmesh.deformation.refinement import SUPPORTED
from dvasmesh.graph.polyline import arc_lengths
from dvasmesh.imaging.volume import Volume
from dvasmesh.wording import place

_ON_TEMPLATE = 4.0
# Millimetres of supported centerline that must lie on the deformed template: for one side, for a head, for a
# heart whose aortic root is also plain, and for a heart on that evidence alone.
_LEAST_SIDE, _LEAST_CEREBRAL, _LEAST_CORONARY, _AMPLE_CORONARY = 12.0, 120.0, 45.0, 230.0
# For a lab's own anatomy, the share of the template instead.
_LEAST_SHARE = 0.35
# Millimetres that a carotid must climb.
_LEAST_RISE = 6.0
# Millilitres of contrast-filled chamber that a coronary tree must wrap.
_LEAST_CHAMBERS = 25.0
_OSTIA_APART = (18.0, 55.0)
_SHORTEST_FLAGGED = 1.5


def agreement(branches: dict[str, Floats], template: dict[str, Floats]) -> float:
    """Return the millimetres of supported centerline that lie on the template's branch of the same name."""
    return STEP * sum(
        int(((KDTree(template[name][:, :3]).query(line[:, :3])[0] < _ON_TEMPLATE) & (line[:, 4] >= SUPPORTED)).sum())
        for name, line in branches.items()
    )


def is_credible(tree: dict[str, Floats], template: dict[str, Floats], anatomy: Anatomy) -> bool:
    """Return whether one side's branches are that side's, and not some other vessel in place of a missing one."""
    if anatomy.body != "head" or not tree:
        return agreement(tree, template) >= _LEAST_SIDE
    (_, carotid), *beyond = tree.items()
    return carotid[-1, 2] - carotid[0, 2] > _LEAST_RISE and agreement(dict(beyond), template) >= _LEAST_SIDE


def shows_anatomy(
    branches: dict[str, Floats], template: dict[str, Floats], maps: Maps, blood: Volume, anatomy: Anatomy
) -> bool:
    """A template bends to fit almost any vessels, so the evidence must be of the right amount and kind."""
    length = agreement(branches, template)
    if not anatomy.body:
        # Measured through the template's own vertices, since those added between them may zigzag.
        return length >= _LEAST_SHARE * sum(arc_lengths(line[::4])[-1] for line in template.values())
    if anatomy.body == "head":
        return length >= _LEAST_CEREBRAL
    middle = np.concatenate(list(template.values()))[:, :3].mean(axis=0)
    pools = blood.to_points(np.argwhere(blood.voxels > 0.3))
    chambers = (np.linalg.norm(pools - middle, axis=1) < 55).sum() * blood.spacing.prod() / 1000
    if length < _LEAST_CORONARY or chambers < _LEAST_CHAMBERS:
        return False
    trunks = [branches[each.name] for each in anatomy.branches if each.parent is None and each.name in branches]
    if length >= _AMPLE_CORONARY or _flank_an_aorta(np.array([trunk[0, :3] for trunk in trunks]), blood, pools):
        return True
    return length >= _AMPLE_CORONARY / 2 and any(_ostium_strength(trunk, maps) > 0.4 for trunk in trunks)


def _flank_an_aorta(inlets: Floats, blood: Volume, pools: Floats) -> bool:
    """Return whether two inlets touch a wide vessel that lies between them."""
    return bool(
        len(inlets) == 2
        and _OSTIA_APART[0] < np.linalg.norm(inlets[0] - inlets[1]) < _OSTIA_APART[1]
        and blood.sample(inlets.mean(axis=0, keepdims=True))[0] > 0.2
        and KDTree(pools).query(inlets)[0].max() < 13
    )


def _ostium_strength(trunk: Floats, maps: Maps) -> float:
    return float(maps.ostium.sample(trunk[:8, :3]).max())


def doubts(branches: dict[str, Floats], maps: Maps, anatomy: Anatomy) -> list[str]:
    """Return a warning for each missing branch, unseen ostium and unsupported stretch."""
    found = []
    for branch in anatomy.branches:
        if (line := branches.get(branch.name)) is None:
            found.append(f"{branch.name} was not found in the scan and is left out")
            continue
        if anatomy.has_ostia and branch.parent is None and _ostium_strength(line, maps) < 0.1:
            found.append(f"{branch.name} starts at {place(line[0, :3])}, where no ostium is clear; check its inlet")
        weak = np.flatnonzero(np.diff(np.r_[False, line[:, 4] < SUPPORTED, False])).reshape(-1, 2)
        found += [
            f"{branch.name} has little support in the scan for {(stop - start) * STEP:.1f} mm at "
            f"{place(line[(start + stop) // 2, :3])}; check its course and radius there"
            for start, stop in weak
            if (stop - start) * STEP >= _SHORTEST_FLAGGED
        ]
    return found
