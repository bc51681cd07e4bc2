"""Vessels that cross in space without meeting in the graph."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dvasmesh.arrays import Floats, Indices
from dvasmesh.meshing.clusters import Cluster
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.plan import Lead, Note
from dvasmesh.meshing.vectors import disc_gaps, dot, norm

_STRIDE = 2  # every other sample: half a radius apart
_MARGIN = 1.02  # covers what lies between two samples
_MOST_NARROWING = 0.25


class _Samples:
    """Balls along every curve, and the block that each lies in (-1 in a tube)."""

    def __init__(self, network: Network, clusters: list[Cluster]) -> None:
        blocks = [np.full(len(curve.points), -1) for curve in network.curves]
        for number, cluster in enumerate(clusters):
            for link in cluster.links:
                blocks[link][:] = number
            for lead, port in cluster.ports.items():
                blocks[lead.segment][:: -1 if lead.backward else 1][network.curve(lead).distances <= port] = number
        self.counts = [len(curve.points) for curve in network.curves]
        self.segments = np.repeat(np.arange(len(blocks)), self.counts)
        self.blocks = np.concatenate(blocks)
        self.points, self.radii, self.tangents, self.distances, self.marks, self.given = (
            np.concatenate([getattr(curve, name) for curve in network.curves])
            for name in ("points", "radii", "tangents", "distances", "marks", "given")
        )
        rings = [curve.length if network.is_ring(number) else np.inf for number, curve in enumerate(network.curves)]
        self._periods = np.array(rings)

    def touching(self) -> tuple[Indices, Indices]:
        """Return the pairs of samples that cut each other and are not neighbours along the vessels."""
        starts = np.cumsum(self.counts) - self.counts
        used = np.flatnonzero((np.arange(len(self.radii)) - starts[self.segments]) % _STRIDE == 0)
        everything, sizes = KDTree(self.points[used]), np.floor(2 * np.log2(self.radii[used]))
        found = []
        for size in np.unique(sizes):
            group = used[sizes == size]
            reach = 2 * _MARGIN * self.radii[group].max()
            pairs = KDTree(self.points[group]).sparse_distance_matrix(everything, reach, output_type="ndarray")
            one, other = group[pairs["i"]], used[pairs["j"]]
            near = (self.radii[other] <= self.radii[one]) & (
                pairs["v"] < _MARGIN * (self.radii[one] + self.radii[other])
            )
            found.append(np.c_[one, other][near])
        one, other = np.unique(np.sort(self._unrelated(np.vstack(found)), axis=1), axis=0).T
        cutting = np.maximum(self._gaps(one, other), self._gaps(other, one)) < 0
        return one[cutting], other[cutting]

    def _unrelated(self, pairs: Indices) -> Indices:
        one, other = pairs.T
        along = np.abs(self.distances[one] - self.distances[other])
        along = np.minimum(along, self._periods[self.segments[one]] - along)
        in_line = (self.segments[one] == self.segments[other]) & (along < 1.5 * (self.radii[one] + self.radii[other]))
        return pairs[~in_line & ((self.blocks[one] != self.blocks[other]) | (self.blocks[one] < 0))]

    def _gaps(self, discs: Indices, balls: Indices) -> Floats:
        radii = _MARGIN * self.radii
        return disc_gaps(self.points[discs], self.tangents[discs], radii[discs], self.points[balls], radii[balls])


def keep_apart(network: Network, clusters: list[Cluster]) -> list[Note]:
    """Narrow the network's curves where smoothing has pushed them into each other; list the overlaps that remain."""
    samples = _Samples(network, clusters)
    one, other = samples.touching()
    touching = csr_matrix((np.ones(len(one)), (one, other)), shape=(len(samples.radii),) * 2)
    involved = np.union1d(one, other)
    run = np.flatnonzero((np.diff(involved) <= 2 * _STRIDE) & (np.diff(samples.segments[involved]) == 0))
    touching += csr_matrix((np.ones(len(run)), (involved[run], involved[run + 1])), shape=touching.shape)
    places = connected_components(touching, directed=False)[1][one]

    fit = norm(samples.points[one] - samples.points[other]) / (samples.radii[one] + samples.radii[other])
    given_fit = (
        norm((samples.given[one] - samples.given[other])[:, :3]) / (samples.given[one] + samples.given[other])[:, 3]
    )
    notes, limits = [], samples.radii.copy()
    for place in np.unique(places):
        pairs = np.flatnonzero(places == place)
        deepest = pairs[fit[pairs].argmin()]
        ends = [one[deepest], other[deepest]]
        if given_fit[pairs].min() >= 1 and fit[deepest] > 1 - _MOST_NARROWING:
            for side in (one[pairs], other[pairs]):
                np.minimum.at(limits, side, samples.radii[side] * fit[pairs] / _MARGIN)
        elif fit[deepest] < 1:
            own, crossed = (network.branch(Lead(samples.segments[end], False), samples.marks[end]) for end in ends)
            depth = (1 - fit[deepest]) * samples.radii[ends].sum()
            text = (
                f"the vessel overlaps {'itself' if own == crossed and own else crossed or 'another'} by {depth:.2g} mm"
            )
            notes.append(Note("overlap", text, own, samples.points[ends].mean(axis=0)))
    for segment, radii in enumerate(np.split(limits, np.cumsum(samples.counts)[:-1])):
        if (radii < network.curves[segment].radii).any():
            network.curves[segment] = network.curves[segment].narrowed(radii)
    return notes


class Obstacles:
    """The room that vessels and flow extensions have taken."""

    def __init__(self, network: Network) -> None:
        self._balls = np.vstack([np.column_stack([curve.points, curve.radii]) for curve in network.curves])

    def claim(self, cap: Floats, direction: Floats, radius: float, length: float) -> float:
        """Take a cylinder that starts at a cap, shortened to end before the first obstacle; return its length."""
        offsets = self._balls[:, :3] - cap
        along = offsets @ direction
        aside = np.sqrt(np.maximum(dot(offsets, offsets) - along**2, 0))
        # Whatever has its centre behind the cap, as the vessel itself has, is not in the way.
        in_the_way = (along > 1e-6 * radius) & (aside < _MARGIN * (radius + self._balls[:, 3]))
        room = (along - self._balls[:, 3])[in_the_way].min(initial=np.inf) - 0.1 * radius
        if room < length:
            length = room if room > 0.25 * radius else 0.0
        steps = np.linspace(0, length, int(4 * length / radius) + 2)
        self._balls = np.vstack([self._balls, np.c_[cap + steps[:, None] * direction, np.full(len(steps), radius)]])
        return float(length)
