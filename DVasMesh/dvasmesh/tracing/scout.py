"""Looks at places in one scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from dvasmesh.arrays import Floats
from dvasmesh.deformation.intensity import possible_modalities, signal_range, without_offset
from dvasmesh.imaging.volume import Volume
from dvasmesh.tracing.contrast import axis_and_surroundings, enhancements
from dvasmesh.tracing.network import Network
from dvasmesh.tracing.sightings import Sighting, sight
from dvasmesh.tracing.views import SCALE_MARGIN, Viewer, frames_along

SEED_SCALES = np.geomspace(1.1, 19, 8)
_BATCH = {"cpu": 48, "cuda": 1024}
_FAINTEST_HU, _FAINTEST_SIGNAL = 30.0, 0.1  # above tissue; in MR, wide arteries are 1
_SETTLED = 0.5  # how sure the network must be of the vessel at a given point
_ANY_WAY = np.array([0.0, 0.0, 1.0])


class Scan:
    """A scan made ready for views: anywhere, or ``within`` two LPS corners."""

    def __init__(self, volume: Volume, side: int, device: torch.device, within: Floats | None = None) -> None:
        self.is_ct = "CT" in possible_modalities(volume)
        volume = without_offset(volume, "CT" if self.is_ct else "MR")
        self.volume = volume if within is None else volume.cropped(within)
        self.viewer = Viewer(self.volume, side, device)
        self.floor, level = (0.0, 1.0) if self.is_ct else signal_range(volume)
        self.gain = 1 / ((level if level > self.floor else float(volume.voxels.max())) - self.floor or 1)

    def enhancements(self, rows: Floats) -> Floats:
        return enhancements(self.volume, self.is_ct, rows)

    def stands_out(self, seen: Sighting) -> bool:
        """Return whether a sighting is bright enough for blood. The network would follow a streak of noise too."""
        rows = seen.sure_rows
        tissue = np.median(axis_and_surroundings(self.volume, rows)[1]) - self.floor
        least = _FAINTEST_HU if self.is_ct else max(_FAINTEST_SIGNAL / self.gain, 0.3 * tissue)
        return bool(self.enhancements(rows).mean() > least)

    def is_pool(self, inside: Floats, place: Floats, heading: Floats, calibre: float) -> bool:
        """Return whether blood as bright as that ``inside`` a vessel fills a much wider ball ahead of ``place``."""
        ball = place + (1.5 * calibre + 1.5) * (heading + np.r_[np.eye(3), -np.eye(3)])
        here, *there = self.volume.sample(np.r_[inside[None], ball]) - self.floor
        return bool(np.sort(there)[1] > 0.7 * here)


@dataclass(frozen=True)
class Scout:
    """One network and method at work on one scan."""

    scan: Scan
    network: Network
    method: str

    def look(self, centres: Floats, headings: Floats, scales: Floats) -> list[Sighting]:
        """Return what is at each centre, in LPS millimetres."""
        frames, found = frames_along(headings, scales), []
        size = _BATCH[self.network.anchors.device.type]
        for start in range(0, len(centres), size):
            views = self.scan.viewer.cut(centres[start : start + size], frames[start : start + size])
            views = views.sub_(self.scan.floor).mul_(self.scan.gain)
            found += sight(self.network, views, views.new_full((len(views),), self.scan.is_ct).bool(), self.method)
        return [each.placed(centre, frame) for each, centre, frame in zip(found, centres, frames, strict=True)]

    def settle(self, points: Floats, scales: Sequence[Floats]) -> list[Sighting | None]:
        """Return the vessel that holds each point, if any.

        Each of the point's scales is tried, and the promising ones again at the place and size that they suggest.
        """
        if not sum(map(len, scales)):
            return [None] * len(points)
        owners = np.repeat(np.arange(len(points)), [len(each) for each in scales])
        seen = self.look(points[owners], np.tile(_ANY_WAY, (len(owners), 1)), np.concatenate(scales))
        for bar in (0.1, 0.3):
            kept = [index for index, each in enumerate(seen) if each.presence > bar * _SETTLED]
            if not kept:
                return [None] * len(points)
            owners, rows = owners[kept], np.array([(*seen[k].centre, *seen[k].tangent, seen[k].radius) for k in kept])
            seen = self.look(rows[:, :3], rows[:, 3:6], rows[:, 6] + SCALE_MARGIN)
        best: list[tuple[float, Sighting | None]] = [(0.0, None)] * len(points)
        for owner, each in zip(owners, seen, strict=True):
            miss = np.linalg.norm(np.cross(points[owner] - each.centre, each.tangent)) / (each.radius + 0.7)
            ways = np.sort(each.exits[:, 4])[::-1][:2]
            # Calcium or a flap inside a wide vessel can pass for a thin one, so width breaks near ties.
            merit = each.presence * (1 + ways.sum()) * each.radius**0.05 * min(1, 1.9 - miss)
            is_plain = each.presence > _SETTLED and self.scan.stands_out(each)
            if is_plain and len(ways) and miss < 1.3 and merit > best[owner][0]:
                along = np.clip((points[owner] - each.centre) @ each.tangent, -each.radius, each.radius)
                best[owner] = merit, replace(each, centre=each.centre + along * each.tangent)
        return [each for _, each in best]
