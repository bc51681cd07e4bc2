"""SWC trees: a row of id, type, x, y, z, radius and parent id for each point."""

import re
from pathlib import Path

import numpy as np

from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph

_COLUMNS = "id, type, x, y, z, radius, parent"


def read_swc(path: Path) -> VesselGraph:
    """Return the unnamed graph. Rows may come in any order, under any title or header."""
    rows: dict[float, list[float]] = {}
    line_numbers = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        fields = _fields(line.partition("#")[0])
        is_heading = not rows and (len(fields) < 3 or not fields[0].lstrip("+-")[:1].isdigit())
        if not fields or is_heading:
            continue
        try:
            row = [float(field) for field in fields[:7]]
        except ValueError:
            row = []
        if len(row) < 7:
            raise InputError(f"line {number} is not seven numbers ({_COLUMNS}): {line.strip()[:60]!r}")
        if row[0] in rows and rows[row[0]] != row:
            raise InputError(f"line {number} gives the id {row[0]:g} a second time")
        if row[0] not in rows:
            rows[row[0]] = row
            line_numbers.append(number)
    if not rows:
        raise InputError(f"holds no SWC rows ({_COLUMNS}) as UTF-8 text")

    index_of = {key: index for index, key in enumerate(rows)}
    edges = []
    for index, (*_, parent) in enumerate(rows.values()):
        if parent in index_of:
            edges.append((index_of[parent], index))
        elif not parent <= 0:
            raise InputError(f"line {line_numbers[index]} names the parent {parent:g}, which is not in the file")
    table = np.array(list(rows.values()))
    return VesselGraph.from_edges(table[:, 2:5], table[:, 5], np.array(edges))


def _fields(line: str) -> list[str]:
    """Split at spaces, tabs or semicolons. A comma is a decimal mark if those give a whole row, else it splits too."""
    fields = [field for field in re.findall(r'[^\s;"]+', line) if field != ","]
    if len(fields) >= 7:
        return [field.rstrip(",").replace(",", ".") for field in fields]
    return re.findall(r'[^\s;",]+', line)
