"""Any cluster of junctions as forks of three arms, so that one kind of scaffold serves them all."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from dvasmesh.meshing.clusters import Cluster
from dvasmesh.meshing.network import Network
from dvasmesh.meshing.plan import Joint, Lead, Strand
from dvasmesh.meshing.vectors import norm


def split_into_forks(network: Network, cluster: Cluster, merge_within: float, variant: int) -> tuple[Strand, ...]:
    """Return the strands, without their layers yet.

    Junctions nearer than ``merge_within`` radii become one hub. At a hub the two branches that run closest together
    get a fork, and count as one from then on, until three are left. A ``variant`` above 0 shakes that order up.
    """
    leads = [*cluster.ports, *(Lead(link, end) for link in cluster.links for end in (False, True))]
    hub_of = {network.vertex(lead): network.vertex(lead) for lead in leads}
    for link in sorted(cluster.links, key=lambda link: network.curves[link].length):
        curve, lead = network.curves[link], Lead(link, False)
        one, other = hub_of[network.vertex(lead)], hub_of[network.vertex(lead.opposite)]
        if one != other and curve.length <= merge_within * curve.radii.max() + 1e-6:
            hub_of = {vertex: one if hub == other else hub for vertex, hub in hub_of.items()}
            leads = [each for each in leads if each.segment != link]

    random = np.random.default_rng(variant)
    forks: list[list[Lead | int]] = []  # an arm is a lead, or the number of an earlier fork
    for hub in sorted(set(hub_of.values())):
        own = [lead for lead in leads if hub_of[network.vertex(lead)] == hub]
        look = 2.5 * max(network.curve(lead).radii[0] for lead in own)
        discs = [network.curve(lead).at(np.array([look])) for lead in own]
        arms: list[Lead | int] = [*own]
        tips, weights = [disc.centres[0] for disc in discs], [disc.radii[0] for disc in discs]
        while len(arms) > 3:
            pairs = list(combinations(range(len(arms)), 2))
            apart = np.array([norm(tips[one] - tips[other]) for one, other in pairs])
            one, other = pairs[np.argmin(apart * np.exp(random.normal(0, 0.3 * bool(variant), len(pairs))))]
            forks.append([arms[one], arms.pop(other)])
            arms[one] = len(forks) - 1
            weight = weights.pop(other)
            tips[one] = (weights[one] * tips[one] + weight * tips.pop(other)) / (weights[one] + weight)
            weights[one] += weight
        forks.append(arms)

    joints = {arm: Joint(fork, index) for fork, arms in enumerate(forks) for index, arm in enumerate(arms)}
    strands = []
    for arm, joint in joints.items():
        if isinstance(arm, int):
            strands.append(Strand(joint, Joint(arm, 2), None))
        elif arm in cluster.ports:
            strands.append(Strand(joint, None, arm, float(network.curve(arm).marks_at(cluster.ports[arm]))))
        elif not arm.backward:
            strands.append(Strand(joint, joints[arm.opposite], arm))
    return tuple(strands)
