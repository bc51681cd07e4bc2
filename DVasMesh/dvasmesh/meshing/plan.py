"""Every discrete choice in a mesh. Connectivity follows from the plan alone; a graph supplies the coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from dvasmesh.arrays import Floats, Indices, Mask
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.pose import Pose
from dvasmesh.meshing.section import Section


class Lead(NamedTuple):
    """A segment as seen from one of its ends."""

    segment: int
    backward: bool

    @property
    def opposite(self) -> Lead:
        return Lead(self.segment, not self.backward)


class Joint(NamedTuple):
    """One of the three arms of a fork."""

    fork: int
    arm: int


@dataclass(frozen=True)
class Strand:
    """A stack of sections in a block, from a fork either to another fork or out to a port, where a tube takes over.

    Attributes:
        start: where it leaves from.
        end: where it arrives; None at a port.
        lead: the segment that it follows; None between two forks that stand for one junction.
        port: the port's mark on the lead's curve.
        turns: quarter turns between the sections of its two forks.
        stations: the coarse sections, as fractions of its length from 0 to 1.
        splits: into how many layers each coarse layer is cut.
    """

    start: Joint
    end: Joint | None
    lead: Lead | None
    port: float = 0.0
    turns: int = 0
    stations: tuple[float, ...] = ()
    splits: tuple[int, ...] = ()


@dataclass(frozen=True)
class BlockPlan:
    """Junctions that are too close to mesh apart, as forks of three arms joined by strands.

    Attributes:
        strands: each arm of each fork lies on one of them.
        links: the segments that lie wholly inside the block.
        advances: how far each fork starts from its junction toward the place where its branches part, from 0 to 1.
        girths: the share of its true size that each fork starts with. Thin ones have room, and are then inflated.
    """

    strands: tuple[Strand, ...]
    links: tuple[int, ...]
    advances: tuple[float, ...]
    girths: tuple[float, ...]

    @property
    def fork_count(self) -> int:
        return len(self.girths)

    def number_nodes(self, section: Section, *, coarse: bool = False) -> tuple[list[Indices], int]:
        """Return each strand's node numbers (sections, size), and how many nodes there are."""
        per_fork = int(section.fork.max()) + 1
        count, stacks = per_fork * self.fork_count, []
        for strand in self.strands:
            own = (len(strand.splits) if coarse else sum(strand.splits)) - (strand.end is not None)
            rows = [
                section.fork[strand.start.arm] + per_fork * strand.start.fork,
                count + np.arange(own * section.size, dtype=np.int32).reshape(own, section.size),
            ]
            if strand.end is not None:
                rows.append(section.fork[strand.end.arm][section.facing(strand.turns)] + per_fork * strand.end.fork)
            stacks.append(np.vstack(rows))
            count += own * section.size
        return stacks, count


class Port(NamedTuple):
    """The last section of a block's strand."""

    block: int
    strand: int


@dataclass(frozen=True, eq=False)
class TubePlan:
    """The swept part of one segment.

    Attributes:
        segment: which one.
        marks: its sections, ports and caps included, as marks on the segment's curve.
        start: the port at its first section; None at a cap, or in a ring without junctions.
        end: likewise at its last section.
        turns: quarter turns between its last section and the port, or first section, that it ends on.
        across: the direction that its first section's a axis keeps to when no port sets it.
        closed: whether it is a ring without junctions.
    """

    segment: int
    marks: Floats
    start: Port | None
    end: Port | None
    turns: int
    across: Floats
    closed: bool


class Note(NamedTuple):
    """Something to tell the user about a spot, in the plan's frame."""

    kind: Literal["overlap", "changed", "invalid"]
    text: str
    branch: str
    position: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    """The plan of a whole mesh.

    Attributes:
        options: the settings that it was made for.
        pose: the frame and the numbering in which everything else is given.
        kept: which edges are meshed.
        blocks: the junctions.
        tubes: what lies between them.
        notes: where the plan departs from the graph or the options.
    """

    options: MeshOptions
    pose: Pose
    kept: Mask
    blocks: tuple[BlockPlan, ...]
    tubes: tuple[TubePlan, ...]
    notes: tuple[Note, ...]
