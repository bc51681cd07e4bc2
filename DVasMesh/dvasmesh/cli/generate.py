"""Find the main branches in a coronary CTA or a cerebral MRA, and mesh them."""

import argparse
from pathlib import Path

import dvasmesh
from dvasmesh.cli.meshing import add_mesh_arguments, make_and_save, mesh_options
from dvasmesh.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scans", metavar="SCAN", type=Path, nargs="+", help="a DICOM folder, or a NIfTI, NRRD or MetaImage file"
    )
    add_mesh_arguments(parser)
    parser.add_argument("--anatomy", metavar="coronary|cerebral", help="what the scan shows (default: it decides)")
    parser.add_argument("--branches", metavar="main", default="main", help="which branches to find (default main)")
    parser.add_argument("--series", metavar="N", type=int, help="which DICOM series, where the folder has several")
    parser.add_argument("--model", metavar="DIR", type=Path, help="a trained model in place of the shipped ones")
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: CUDA where there is one)")


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.scans) > 1:
        raise InputError(f"{len(arguments.scans)} scans were given; this release takes one file or DICOM folder a run")
    options = mesh_options(arguments)
    return make_and_save(
        lambda progress: dvasmesh.generate(
            arguments.scans[0],
            anatomy=arguments.anatomy,
            branches=arguments.branches,
            series=arguments.series,
            model=arguments.model,
            device=arguments.device,
            inlets=arguments.inlet,
            options=options,
            progress=progress,
        ),
        arguments.output,
    )
