"""The anatomies, as data."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Branch:
    """A main branch.

    Attributes:
        edges: how many edges it has in the template.
        parent: the branch at whose end it starts; None for one that starts at an inlet.
        longest: millimetres after which it is cut, where anatomy gives it no end.
    """

    name: str
    edges: int
    parent: str | None = None
    longest: float = 400.0


@dataclass(frozen=True)
class Anatomy:
    """A set of main branches and the kind of scan that shows them.

    Attributes:
        modality: "CT" or "MR".
        branches: parents before their children.
        has_ostia: whether the inlets are mouths in a larger vessel, rather than wherever the scan begins.
        field: the side in millimetres of a cube that holds the branches with room to spare.
    """

    name: str
    modality: str
    branches: tuple[Branch, ...]
    has_ostia: bool
    field: float

    def lineage(self, branch: Branch) -> list[Branch]:
        """Return the branches from the inlet down to and including ``branch``."""
        parent = next((other for other in self.branches if other.name == branch.parent), None)
        return [*(self.lineage(parent) if parent else []), branch]

    def children(self, branch: Branch) -> list[Branch]:
        return [other for other in self.branches if other.parent == branch.name]


CORONARY = Anatomy(
    "coronary",
    "CT",
    (Branch("LM", 2), Branch("LAD", 10, "LM"), Branch("LCX", 8, "LM"), Branch("RCA", 11)),
    has_ostia=True,
    field=200.0,
)
CEREBRAL = Anatomy(
    "cerebral",
    "MR",
    (Branch("L-ICA", 6), Branch("L-MCA", 5, "L-ICA", 70.0), Branch("R-ICA", 6), Branch("R-MCA", 5, "R-ICA", 70.0)),
    has_ostia=False,
    field=200.0,
)
ANATOMIES = {anatomy.name: anatomy for anatomy in (CORONARY, CEREBRAL)}
