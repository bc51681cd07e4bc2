"""Where branches part, and which junctions are too close to mesh apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, shortest_path

from dvasmesh.arrays import Floats, Mask
from dvasmesh.graph.polyline import resample
from dvasmesh.meshing.curve import Curve
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.plan import Lead
from dvasmesh.meshing.vectors import disc_gaps, norm

# All in radii of the vessel in question.
_REACH = 14.0  # branches that run together for longer than this are left to overlap
_CLEARANCE = 0.4  # the gap at which two branches count as parted
_PORT_MARGIN, _LEAST_PORT_MARGIN = 1.0, 0.6  # from the parting to the port
_NEAREST_PORT = 2.1
_BURIED = 0.3  # how far a stub's centerline may rise above its neighbours' wall
_SHORTEST_TUBE = 1.2  # between two ports; it has to take up an eighth of a turn
SHORTEST_END = 0.25  # between a port and a cap
_CLOSED_LOOP = 0.9  # a loop whose opposite sides are nearer than this many summed radii has no hole


@dataclass(frozen=True)
class Cluster:
    """The distance of the port on each lead that leaves a group of junctions, and the segments inside the group."""

    ports: dict[Lead, float]
    links: tuple[int, ...]


def find_clusters(network: Network) -> list[Cluster]:
    """Group the junctions, merging groups for as long as the tube between two ports would be too short."""
    links: set[int] = set()
    known: dict[frozenset[int], Cluster] = {}
    while True:
        clusters = []
        for group in _groups(network, links):
            leads = [lead for vertex in sorted(group) for lead in network.junctions[vertex]]
            inside = tuple(sorted({lead.segment for lead in leads} & links))
            if group not in known or known[group].links != inside:
                ports = {lead: _port(network, lead, leads) for lead in leads if lead.segment not in links}
                known[group] = Cluster(ports, inside)
            clusters.append(known[group])
        ports = {lead: distance for cluster in clusters for lead, distance in cluster.ports.items()}
        crowded = {
            lead.segment
            for lead, distance in ports.items()
            if lead.opposite in ports
            and distance + ports[lead.opposite] + _SHORTEST_TUBE * network.curve(lead).radius_at(distance)
            > network.curve(lead).length
        }
        if not crowded:
            return clusters
        links |= crowded


def _groups(network: Network, links: set[int]) -> list[frozenset[int]]:
    labels = connected_components(_link_lengths(network, sorted(links)), directed=False)[1]
    groups: dict[int, set[int]] = {}
    for vertex in sorted(network.junctions):
        groups.setdefault(labels[vertex], set()).add(vertex)
    return [frozenset(group) for group in groups.values()]


def _link_lengths(network: Network, links: list[int]) -> csr_matrix:
    ends = np.array([network.vertices[link][[0, -1]] for link in links], int).reshape(-1, 2)
    lengths = [network.curves[link].length + 1e-9 for link in links]
    return csr_matrix((lengths, tuple(ends.T)), shape=(len(network.degrees),) * 2)


def _port(network: Network, lead: Lead, neighbours: list[Lead]) -> float:
    curve = network.curve(lead)
    hub_radius = max(network.curve(other).radii[0] for other in network.junctions[network.vertex(lead)])
    reach = _reach(network, lead, hub_radius)
    distances = curve.distances[: np.searchsorted(curve.distances, reach) + 1]
    if reach > curve.length:
        beyond = np.linspace(0, 2 * curve.radii[-1] + hub_radius, 16)[1:]
        distances = np.r_[distances, curve.length + beyond]
    discs = curve.at(distances)
    others = [other for other in neighbours if other != lead]
    parting = distances[-1]
    for longest in (np.inf, 1.5 * hub_radius):
        balls = np.vstack(
            [_balls(network.curve(other), min(_reach(network, other, hub_radius), longest)) for other in others]
        )
        balls = balls[~_continues(curve, balls)]
        gaps = disc_gaps(
            discs.centres[:, None], discs.tangents[:, None], discs.radii[:, None], balls[:, :3], balls[:, 3]
        )
        room = (gaps - _CLEARANCE * np.minimum(discs.radii[:, None], balls[:, 3])).min(axis=1, initial=reach)
        if room.max() > 0:
            parting = first_crossing(room, distances)
            break
    radius = curve.radius_at(parting)
    port = max(parting + _PORT_MARGIN * radius, _NEAREST_PORT * radius)
    if network.is_free(lead.opposite):
        last = curve.length - SHORTEST_END * curve.radii[-1]
        return max(min(port, last), parting + _LEAST_PORT_MARGIN * radius, radius)
    return port


def _continues(curve: Curve, balls: Floats) -> Mask:
    """Tell which balls merely carry the curve's own tube on backward, and so make no crotch with it."""
    offsets = balls[:, :3] - curve.points[0]
    along = offsets @ curve.tangents[0]
    aside = norm(offsets - np.outer(along, curve.tangents[0]))
    return (along < 0.1 * curve.radii[0]) & (aside + balls[:, 3] < 1.15 * curve.radii[0])


def first_crossing(values: Floats, distances: Floats) -> float:
    """Return the distance at which the values first turn positive; the last one if they never do."""
    after = int(np.argmax(values > 0))
    if after == 0:
        return float(distances[0 if values[0] > 0 else -1])
    return float(np.interp(0, values[after - 1 : after + 1], distances[after - 1 : after + 1]))


def _reach(network: Network, lead: Lead, hub_radius: float) -> float:
    curve = network.curve(lead)
    reach = _REACH * curve.radius_at(2 * hub_radius) + 2 * hub_radius
    return min(reach, curve.length / 2) if network.vertex(lead) == network.vertex(lead.opposite) else reach


def _balls(curve: Curve, reach: float) -> Floats:
    count = np.searchsorted(curve.distances, reach) + 1
    return np.column_stack([curve.points[:count], curve.radii[:count]])


def buried_stub(network: Network, cluster: Cluster) -> Lead | None:
    """Return the thinnest terminal branch of the cluster that never leaves its neighbours.

    An inlet, or a branch wider than its neighbours, is no stub however short it is.
    """
    leads = [*cluster.ports, *(Lead(link, False) for link in cluster.links)]
    buried = []
    for lead, port in cluster.ports.items():
        curve, tip = network.curve(lead), network.vertex(lead.opposite)
        if network.degrees[tip] != 1 or tip in network.graph.inlets or curve.length > port + _REACH * curve.radii[-1]:
            continue
        reach = 1.5 * curve.length + network.graph.radii[network.vertex(lead)]
        others = [other for other in leads if other != lead]
        balls = np.vstack(
            [_balls(network.curve(other), reach if other in cluster.ports else np.inf) for other in others]
        )
        outside = (norm(curve.points[:, None] - balls[:, :3]) - balls[:, 3]).min(axis=1)
        if curve.radii[-1] <= 1.05 * balls[:, 3].max() and (outside < _BURIED * curve.radii).all():
            buried.append((curve.radii[-1], curve.length, lead))
    return min(buried)[2] if buried else None


def thinnest_loop_link(network: Network, cluster: Cluster, *, closed_only: bool) -> int | None:
    """Return the thinnest segment of a loop inside the cluster; with ``closed_only``, of a loop without a hole."""
    if len(cluster.links) < len({network.vertex(Lead(link, end)) for link in cluster.links for end in (False, True)}):
        return None
    for link in sorted(cluster.links, key=lambda link: network.curves[link].radii.mean()):
        loop = _loop_through(network, link, [other for other in cluster.links if other != link])
        if loop is not None:
            rows = resample(loop, 33)[:-1]
            width = norm(rows[:16, :3] - rows[16:, :3]) / (rows[:16, 3] + rows[16:, 3])
            if not closed_only or width.min() < _CLOSED_LOOP:
                return link
    return None


def _loop_through(network: Network, link: int, others: list[int]) -> Floats | None:
    """Return the rows (x, y, z, radius) of the shortest loop through a link and some of the others."""
    leads = [Lead(link, False)]
    home, here = network.vertex(leads[0]), network.vertex(leads[0].opposite)
    distances, toward_home = shortest_path(
        _link_lengths(network, others), directed=False, indices=home, return_predecessors=True
    )
    if np.isinf(distances[here]):
        return None
    while here != home:
        onward = [
            lead
            for lead in network.junctions[here]
            if lead.segment in others and network.vertex(lead.opposite) == toward_home[here]
        ]
        leads.append(min(onward, key=lambda lead: network.curve(lead).length))
        here = toward_home[here]
    # A knot's curve may have been narrowed, so the input's radii say whether there is a hole.
    curves = [network.curve(lead) for lead in leads]
    return np.vstack([np.column_stack([curve.points, curve.gentle_radii]) for curve in curves])
