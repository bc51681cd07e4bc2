"""Time the whole `dvasmesh mesh` command at several sizes, and VMTK's tetrahedral mesher in the same run.

python benchmarks/meshing_speed.py TREE [--around 16 32 48] [--vmtk PYTHON --vmtk-tree SMALL_TREE]

PYTHON is the interpreter of an environment made by `micromamba create -p DIR -c conda-forge vmtk=1.5.0`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command: object) -> tuple[float, int]:
    """Return the CPU seconds and the peak bytes of a process."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {process.args}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(label: str, folder: Path, *command: object) -> None:
    seconds, peak = run(*command)
    report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    cells = report["cells"]
    figures = f"{cells:,} cells, {seconds:.1f} CPU s, {cells / seconds:,.0f} cells/s, {peak / cells:.0f} bytes a cell"
    print(f"{label}: {figures}, least scaled Jacobian {report['min_scaled_jacobian']:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--around", type=int, nargs="+", default=[16, 32, 48])
    parser.add_argument("--vmtk", type=Path)
    parser.add_argument("--vmtk-tree", type=Path, help="the input for both meshers; one piece without overlaps")
    arguments = parser.parse_args()
    runs = [(arguments.tree, around) for around in arguments.around]
    if arguments.vmtk:
        runs.append((arguments.vmtk_tree or arguments.tree, 48))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for tree, around in runs:
            command = [sys.executable, "-m", "dvasmesh", "mesh", tree, "--around", around, "-o", folder]
            measure(f"dvasmesh, {tree.name}, {around} around", folder, *command)
        if arguments.vmtk:
            measure("VMTK, on that wall", folder, arguments.vmtk, Path(__file__).with_name("meshing_vmtk.py"), folder)


if __name__ == "__main__":
    main()
