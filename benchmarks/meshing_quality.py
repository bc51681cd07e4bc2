"""Mesh each input with the command, judge the result with an independent checker, and print the range of each figure.

python benchmarks/meshing_quality.py CHECKER INPUT... [--against-input] [--options "--around 16"]
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

FIGURES = ("cells", "min_jacobian", "above_0.9", "wall_error_mean", "centerline_inside")


def judge(source: Path, checker: Path, options: list[str], against_input: bool) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "dvasmesh", "mesh", source, "-o", folder, *options]
        meshing = subprocess.run(command, capture_output=True, text=True, check=False)
        if meshing.returncode:
            return {"faults": [f"exit {meshing.returncode}: {meshing.stderr.strip()[-300:]}"]}
        command = [sys.executable, checker, folder, "--json", *(["--reference", source] if against_input else [])]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checker", type=Path, help="check_mesh.py")
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--against-input", action="store_true", help="measure the wall against the input file itself")
    parser.add_argument("--options", type=shlex.split, default=[], help="passed on to dvasmesh mesh")
    arguments = parser.parse_args()
    results = []
    print("input", *FIGURES, sep="\t")
    for source in arguments.inputs:
        results.append(judge(source, arguments.checker, arguments.options, arguments.against_input))
        figures = [round(results[-1][name], 4) for name in FIGURES if name in results[-1]]
        print(source.name, *figures, *results[-1]["faults"], sep="\t", flush=True)
    passed = [result for result in results if not result["faults"]]
    print(f"{len(passed)} of {len(results)} pass")
    for name in FIGURES if passed else ():
        print(f"{name}: {min(each[name] for each in passed):.4g} to {max(each[name] for each in passed):.4g}")
    return len(passed) < len(results)


if __name__ == "__main__":
    sys.exit(main())
