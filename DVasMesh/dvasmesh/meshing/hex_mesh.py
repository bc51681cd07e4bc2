"""The mesher's result."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from dvasmesh.arrays import Floats, Indices
from dvasmesh.graph.vessel_graph import VesselGraph

if TYPE_CHECKING:
    from dvasmesh.meshing.placement import Placement

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Face:
    """A named part of the boundary: the wall of one connected piece, or one flat cap.

    Attributes:
        id: the value that ``HexMesh.quad_faces`` holds for it; faces count from 1.
        name: unique, and made of ASCII letters, digits and underscores, starting with a letter.
        kind: what the solver should do there.
        centre: the centre of area, in mm.
        area: in square mm.
        normal: a cap's outward unit normal; zero for a wall.
        piece: the number of the connected piece that it bounds, from 0.
    """

    id: int
    name: str
    kind: Literal["wall", "inlet", "outlet"]
    centre: Point
    area: float
    normal: Point
    piece: int


@dataclass(frozen=True)
class Place:
    """Something that the user should know about one spot.

    Attributes:
        kind: ``overlap`` (two vessels of the input cross), ``changed`` (the mesh departs from the input, as for
            a dropped stub) or ``invalid`` (cells that a solver must not be given).
        message: one line that says all of it, branch and position included. ``str(place)`` gives the same.
        branch: the name of the branch there.
        position: in LPS mm.
    """

    kind: Literal["overlap", "changed", "invalid"]
    message: str
    branch: str
    position: Point

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False)
class HexMesh:
    """One conforming all-hexahedral mesh per connected piece of a graph, in LPS millimetres.

    Attributes:
        points: (n, 3) float64 nodes. Write them as float64: thin layers do not survive rounding.
        cells: (m, 8) int32 node indices in VTK's hexahedron order.
        scaled_jacobian: (m,) float32, each cell's least value; not positive for a cell that fails the strict check.
        quads: (k, 4) int32 node indices of the boundary, counter-clockwise seen from outside.
        quad_faces: (k,) int32, each quad's ``Face.id``.
        faces: the walls, then the caps, in order of id.
        graph: the graph that the mesh stands for: the input less dropped stubs, without flow extensions.
            Write this one beside the mesh, since its pieces and loops are the mesh's.
        warnings: overlaps and departures from the input.
        invalid: where cells fail the strict check. Empty for a valid mesh.
        placement: the plan and the placed junctions, which ``remesh`` starts from.
    """

    points: Floats
    cells: Indices
    scaled_jacobian: Floats
    quads: Indices
    quad_faces: Indices
    faces: tuple[Face, ...]
    graph: VesselGraph
    warnings: tuple[Place, ...] = ()
    invalid: tuple[Place, ...] = ()
    placement: Placement | None = field(default=None, repr=False)

    @property
    def is_valid(self) -> bool:
        return not self.invalid
