"""Write a case for a flow solver, or plain files, from an output folder."""

from __future__ import annotations

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from dvasmesh.cli.meshing import named_number
from dvasmesh.errors import InputError
from dvasmesh.exporting.options import CHOICES, RESOLUTIONS, SCAN_TARGETS, SOLVERS, TARGETS, ExportOptions

_CHOSEN = {
    "anatomy": "what the default flows are chosen for (default: from the report and the branches' names)",
    "state": "hyperaemia lowers the resistance of coronary outlets",
    "profile": "the velocity across an inlet",
    "outlets": "the outlets' model (default: resistance; with a waveform, the fullest that the solver has)",
}
_NUMBERS = {
    "pressure": ("MMHG", "mean arterial pressure"),
    "venous_pressure": ("MMHG", "pressure behind the outlets' resistances"),
    "murray_exponent": ("POWER", "outlets share the flow by this power of their radius"),
    "proximal_share": ("SHARE", "part of an RCR outlet's resistance ahead of its capacitance"),
    "time_constant": ("SECONDS", "an outlet's resistance at rest times its capacitance"),
    "hyperaemic_factor": ("FACTOR", "what hyperaemia multiplies coronary resistances by"),
    "intramyocardial_pressure": ("MMHG", "its systolic peak in the left ventricle's wall"),
    "heart_rate": ("BPM", "for coronary outlets without a waveform"),
    "density": ("G/CM3", "of blood"),
    "viscosity": ("POISE", "of blood"),
    "time_step": ("SECONDS", "the solver's time step (default: from the fastest vessel)"),
    "steps": ("N", "time steps, or steady iterations; for svzerod, steps a beat (default: enough to settle)"),
    "cycles": ("N", "beats to simulate (default: 3; for svzerod, 10)"),
}
_FLOW_OPTIONS = ("inflow", "resistance", "waveform", *_CHOSEN, *_NUMBERS)
_USED_BY = dict.fromkeys(_FLOW_OPTIONS, SOLVERS) | {"ends": ("stl",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="OUT", type=Path, help="an output folder of generate, trace or mesh")
    add("--to", metavar="TARGET", required=True, type=str.lower, choices=TARGETS, help=", ".join(TARGETS))
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="the folder to write")
    add("--scan", type=Path, help=f"the scan, for {' and '.join(SCAN_TARGETS)}: the project's image, or the grid")
    add("--series", metavar="N", type=int, help="which DICOM series, where the scan's folder has several")
    add("--overwrite", action="store_true", help="replace an earlier export without asking")
    add(
        "--resolution",
        choices=[*RESOLUTIONS, "all"],
        action="append",
        default=[],
        help="mesh again at a preset; all, or several, give a convergence study with a subfolder each",
    )
    add("--tetrahedra", action="store_true", help="split the hexahedra; a SimVascular project gains svSolver cases")
    add("--ends", choices=CHOICES["ends"], help="of an STL surface (default capped)")

    add = parser.add_argument_group(f"boundary conditions, for {', '.join(SOLVERS)}").add_argument
    add(
        "--inflow",
        metavar="[INLET=]ML/S",
        type=_named_number,
        action="append",
        help="mean flow at rest through all inlets together, or through the named one (default: from the anatomy)",
    )
    add("--waveform", metavar="FILE", type=Path, help="one beat of the whole inflow: lines of time (s) and flow (mL/s)")
    add(
        "--resistance",
        metavar="OUTLET=R",
        type=_named_number,
        action="append",
        help="an outlet's whole resistance at rest, in dyn s/cm5 (default: by Murray's law)",
    )
    for name, meaning in _CHOSEN.items():
        add(_flag(name), choices=CHOICES[name], type=_spelling, help=_with_default(name, meaning))
    for name, (metavar, meaning) in _NUMBERS.items():
        add(_flag(name), metavar=metavar, type=int if metavar == "N" else float, help=_with_default(name, meaning))


def run(arguments: argparse.Namespace) -> int:
    options = _options(arguments)
    if arguments.to == "labelmap" and arguments.scan is None:
        raise InputError("a label map needs the scan, for its grid; give it with --scan")
    from dvasmesh.cli.meshing import library_noise_hidden
    from dvasmesh.exporting.cases import Export, export
    from dvasmesh.exporting.staging import WouldOverwriteError

    def attempt(overwrite: bool) -> Export:
        with library_noise_hidden() as progress:
            chosen = {"to": arguments.to, "scan": arguments.scan, "series": arguments.series, "options": options}
            return export(arguments.source, arguments.output, **chosen, overwrite=overwrite, progress=progress)

    try:
        written = attempt(arguments.overwrite)
    except WouldOverwriteError as error:
        if not _user_agrees(f"{error}. Replace it? [y/N] "):
            raise InputError(f"{error}; choose another folder, or add --overwrite") from error
        written = attempt(True)
    for warning in written.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"{TARGETS[arguments.to]}: {written.folder}")
    for folder, command in written.commands:
        print(f"  (cd {shlex.quote(str(folder))} && {command})")
    return 0


def _options(arguments: argparse.Namespace) -> ExportOptions:
    given: dict[str, Any] = {name: value for name in _USED_BY if (value := getattr(arguments, name)) is not None}
    for name in given:
        if arguments.to not in _USED_BY[name]:
            raise InputError(f"{_flag(name)} is for {', '.join(_USED_BY[name])}, and not for {arguments.to}")
    inflows, resistances = dict(given.pop("inflow", [])), dict(given.pop("resistance", []))
    if "" in resistances:
        raise InputError("--resistance needs the outlet's name, as in outlet_LAD=90000")
    return ExportOptions(
        resolutions=tuple(RESOLUTIONS) if "all" in arguments.resolution else arguments.resolution,
        tetrahedra=arguments.tetrahedra,
        inflow=inflows.pop("", None),
        inflows=inflows,
        resistances=resistances,
        **given,
    )


def _user_agrees(question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _named_number(text: str) -> tuple[str, float]:
    return named_number(text, "expected a number, or a face's name, = and a number;")


def _spelling(text: str) -> str:
    return text.lower().replace("hyperemia", "hyperaemia")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _with_default(name: str, meaning: str) -> str:
    default = getattr(ExportOptions, name)
    return meaning if default is None else f"{meaning} (default {default})"
