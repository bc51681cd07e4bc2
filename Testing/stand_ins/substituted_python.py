"""Runs ``-m MODULE ARGS`` as Python does, with a simple ``extract_graph`` and ``Tracer`` in place of the networks.

Both join the voxels that hold 1 to 4 into a fork, so a mistake in the scan's geometry moves the result. The file
``behaviour`` in the folder named by DVASMESH_TEST_FOLDER makes them go wrong in various ways.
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

import numpy as np

FOLDER = Path(os.environ["DVASMESH_TEST_FOLDER"])
SEEN = {"pid": os.getpid(), "tracers": 0}


def behaviour():
    return (FOLDER / "behaviour").read_text()


def is_held():
    return behaviour() == "wait" and not (FOLDER / "go").exists()


def tell(**seen):
    import dvasmesh

    SEEN.update(seen, engine=dvasmesh.__file__)
    (FOLDER / "seen.partial").write_text(json.dumps(SEEN, default=str))
    (FOLDER / "seen.partial").replace(FOLDER / "seen.json")


def misbehave():
    if behaviour() == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if behaviour() == "raise":
        raise ZeroDivisionError("a fault of ours")
    if behaviour() == "no memory":
        raise MemoryError
    if behaviour() == "no torch":
        raise ModuleNotFoundError("No module named 'torch'", name="torch")


def marked_lines(scan):
    marks = [scan.to_points(np.argwhere(scan.voxels == value)[0]) for value in (1, 2, 3, 4)]
    ostium, fork, lad, lcx = np.c_[marks, [2.0, 1.8, 1.2, 1.4]]
    ends = {"LM": (ostium, fork), "LAD": (fork, lad), "LCX": (fork, lcx)}
    return {name: np.linspace(*pair, 12) for name, pair in ends.items()}


def extract_graph(scan, *, anatomy=None, progress, **keywords):
    from dvasmesh.errors import InputError
    from dvasmesh.graph.vessel_graph import VesselGraph

    tell(anatomy=anatomy, **keywords)
    print("a library's chatter, with no line end", end="", flush=True)  # noqa: T201
    progress("locating the vessels")
    while is_held():
        time.sleep(0.02)
    misbehave()
    if scan.voxels.max() <= 0:
        raise InputError("the scan shows no coronary arteries")
    graph = VesselGraph.from_branches(marked_lines(scan).items())
    return SimpleNamespace(
        scan=scan, graph=graph, anatomy="coronary", device="cpu", warnings=["LAD <b>is</b> faint"], timings={}
    )


def complete(found, *, side_branches, aorta):
    """Adds nothing, but says of one end that it has tried to go on there."""
    from dvasmesh.tracing.ends import TOO_THIN, End

    tell(side_branches=side_branches, aorta=aorta)
    tip = marked_lines(found.scan)["LAD"][-1, :3]
    return SimpleNamespace(graph=found.graph, ends=[End(tuple(tip.tolist()), TOO_THIN)], warnings=[])


def generate_phases(scans, **keywords):
    import dvasmesh

    tell(phases=[marked_lines(scan)["LM"][0, :3].tolist() for scan in scans])
    return dvasmesh.generate(scans[0], **keywords)


class Tracer:
    """Follows the one line of the fork that holds the seed. Told to "wait", it does so halfway along."""

    device = "cpu"

    def __init__(self, scan, *, model=None, device=None):
        tell(tracers=SEEN["tracers"] + 1, model=model)
        while behaviour() == "load slowly" and not (FOLDER / "go").exists():
            time.sleep(0.02)
        self._scan = scan

    def trace(self, seeds, *, onto=None, target=None, options=None, watch=None):
        from dvasmesh.errors import InputError
        from dvasmesh.tracing.ends import FADED, STOPPED, End

        (seed,) = seeds
        tell(seed=list(seed), target=None if target is None else list(target), options=options and vars(options))
        misbehave()
        lines = marked_lines(self._scan)
        away = {name: np.linalg.norm(rows[:, :3] - seed, axis=1).min() for name, rows in lines.items()}
        if away[name := min(away, key=away.get)] > 2.5:
            raise InputError(f"the seed at {seed.round(1).tolist()} is in no vessel")
        rows, reason = lines[name], FADED
        for step in range(1, len(rows)):
            goes_on = watch(rows[None, step - 1 : step + 1])
            while goes_on and step == 6 and is_held():
                time.sleep(0.02)
                goes_on = watch(np.empty((0, 2, 4)))
            if not goes_on:
                rows, reason = rows[: step + 1], STOPPED
                break
        graph = joined(onto, name, rows)
        free = [end for end in graph.points[graph.ends] if np.isclose(rows[:, :3], end).all(axis=1).any()]
        ends = [End(tuple(end), reason) for end in free]
        return SimpleNamespace(graph=graph, ends=ends, warnings=[f"{name} <b>is</b> faint"])


def joined(onto, name, rows):
    from dvasmesh.graph.vessel_graph import VesselGraph

    lines = []
    if onto is not None:
        from dvasmesh.graph.branches import branch_paths

        for path in branch_paths(onto):
            label = onto.branch_names[onto.edge_branches[path.edges[0]]]
            lines.append((label, np.c_[onto.points, onto.radii][path.vertices]))
    return VesselGraph.from_branches([*lines, (name, rows)])


def spoil_meshes():
    from dvasmesh.meshing import mesher
    from dvasmesh.meshing.hex_mesh import Place

    def mesh_graph(graph, *arguments, real=mesher.mesh_graph, **keywords):
        mesh = real(graph, *arguments, **keywords)
        place = Place("invalid", "LM: cells fold at the fork", "LM", tuple(graph.points[graph.degrees.argmax()]))
        return replace(mesh, invalid=(place,)) if behaviour() == "invalid" else mesh

    mesher.mesh_graph = mesh_graph


def substitute(name, member):
    sys.modules[name] = ModuleType(name)
    setattr(sys.modules[name], member.__name__, member)


if __name__ == "__main__":
    _, flag, module, *arguments = sys.argv
    assert flag == "-m"
    sys.argv[1:], sys.path[0] = arguments, str(Path.cwd())
    substitute("dvasmesh.deformation.extraction", extract_graph)
    substitute("dvasmesh.tracing.tracer", Tracer)
    substitute("dvasmesh.tracing.completion", complete)
    substitute("dvasmesh.phases.series", generate_phases)
    spoil_meshes()
    runpy.run_module(module, run_name="__main__")
