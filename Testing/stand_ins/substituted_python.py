"""Runs ``-m MODULE ARGS`` as Python does, with a simple ``extract_graph`` in place of the network.

It joins the voxels that hold 1 to 4 into a fork, so a mistake in the scan's geometry moves the result. The file
``behaviour`` in the folder named by DVASMESH_TEST_FOLDER makes it go wrong in various ways.
"""

import json
import os
import runpy
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import ModuleType, SimpleNamespace

FOLDER = Path(os.environ["DVASMESH_TEST_FOLDER"])
BEHAVIOUR = (FOLDER / "behaviour").read_text()


def extract_graph(scan, *, anatomy=None, model=None, device=None, progress):
    import numpy as np

    import dvasmesh
    from dvasmesh.errors import InputError
    from dvasmesh.graph.vessel_graph import VesselGraph

    (FOLDER / "seen.json").write_text(json.dumps({"pid": os.getpid(), "anatomy": anatomy, "engine": dvasmesh.__file__}))
    print("a library's chatter, with no line end", end="", flush=True)  # noqa: T201
    progress("locating the vessels")
    while BEHAVIOUR == "wait" and not (FOLDER / "go").exists():
        time.sleep(0.02)
    if BEHAVIOUR == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if BEHAVIOUR == "raise":
        raise ZeroDivisionError("a fault of ours")
    if BEHAVIOUR == "no memory":
        raise MemoryError
    if BEHAVIOUR == "no torch":
        raise ModuleNotFoundError("No module named 'torch'", name="torch")
    if scan.voxels.max() <= 0:
        raise InputError("the scan shows no coronary arteries")

    marks = [scan.to_points(np.argwhere(scan.voxels == value)[0]) for value in (1, 2, 3, 4)]
    ostium, fork, lad, lcx = np.c_[marks, [2.0, 1.8, 1.2, 1.4]]
    ends = {"LM": (ostium, fork), "LAD": (fork, lad), "LCX": (fork, lcx)}
    graph = VesselGraph.from_branches((name, np.linspace(*pair, 12)) for name, pair in ends.items())
    return SimpleNamespace(graph=graph, anatomy="coronary", device="cpu", warnings=["LAD <b>is</b> faint"], timings={})


def spoil_meshes():
    from dvasmesh.meshing import mesher
    from dvasmesh.meshing.hex_mesh import Place

    def mesh_graph(graph, *arguments, real=mesher.mesh_graph, **keywords):
        place = Place("invalid", "LM: cells fold at the fork", "LM", tuple(graph.points[graph.degrees.argmax()]))
        return replace(real(graph, *arguments, **keywords), invalid=(place,))

    mesher.mesh_graph = mesh_graph


if __name__ == "__main__":
    _, flag, module, *arguments = sys.argv
    assert flag == "-m"
    sys.argv[1:], sys.path[0] = arguments, str(Path.cwd())
    sys.modules["dvasmesh.deformation.extraction"] = extraction = ModuleType("extraction")
    extraction.extract_graph = extract_graph
    if BEHAVIOUR == "invalid":
        spoil_meshes()
    runpy.run_module(module, run_name="__main__")
