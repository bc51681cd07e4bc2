"""Writes the output folder so that a stopped run never leaves something that looks complete."""

from __future__ import annotations

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dvasmesh.errors import InputError, about
from dvasmesh.formats.graph_json import write_graph

if TYPE_CHECKING:
    from dvasmesh.output.result import Result

# Files arrive in this order and leave in the opposite one, so a mesh or a report vouches for those ahead of it.
FILES = ("graph.json", "centerlines.vtp", "preview.png", "surface.vtp", "mesh.vtu", "report.json")
_STAGING = ".dvasmesh-partial"


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made, or in which a result would replace someone else's file."""
    with about(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest.name} is a file, and the output needs a folder")
        present = [folder / name for name in FILES if (folder / name).exists()]
        foreign = [path.name for path in present if not _is_ours(path)]
        if foreign and not ((folder / "report.json") in present and "report.json" not in foreign):
            raise InputError(f"holds a {foreign[0]} that dvasmesh did not write; move it or choose another folder")


def write_folder(result: Result, folder: Path) -> None:
    check_folder(folder)
    is_new, staging = not folder.exists(), folder / _STAGING
    with about(folder):
        try:
            shutil.rmtree(staging, ignore_errors=True)  # what a killed run left
            staging.mkdir(parents=True)
            _write_files(result, staging)
            for name in reversed(FILES[1:]):  # the graph, from which all else can be made again, is never absent
                (folder / name).unlink(missing_ok=True)
            for name in FILES:
                if (staging / name).exists():
                    (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()  # goes only if the run failed and left it empty


def _write_files(result: Result, folder: Path) -> None:
    from dvasmesh.formats import vtk_data
    from dvasmesh.output.preview import write_preview

    start = time.perf_counter()
    write_graph(result.graph, folder / "graph.json")
    vtk_data.write_xml(vtk_data.centerlines(result.graph), folder / "centerlines.vtp")
    if result.is_valid:
        vtk_data.write_xml(vtk_data.hex_grid(result.mesh), folder / "mesh.vtu")
        vtk_data.write_xml(vtk_data.surface(result.mesh), folder / "surface.vtp")
    write_preview(result, folder / "preview.png")
    report = result.report()
    report["timings"]["writing"] = round(time.perf_counter() - start, 3)
    (folder / "report.json").write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _is_ours(path: Path) -> bool:
    """Every file of a result names the program near its start."""
    with path.open("rb") as file:
        return b"dvasmesh" in file.read(1024)
