"""Write a simulated angiogram, around a given tree or a made-up coronary one."""

import argparse
from pathlib import Path

from dvasmesh.cli.train import seed
from dvasmesh.errors import InputError, about


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", type=Path, nargs="?", help="a mask (1 artery, 2 vein) or an SWC file")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        required=True,
        help="the image to write: .nii, .nii.gz, .nrrd or .mha",
    )
    parser.add_argument("--anatomy", choices=("coronary", "cerebral"), default="coronary", help="what TREE is")
    parser.add_argument("--seed", metavar="N", type=seed, default=0, help="each gives another body (default 0)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from dvasmesh.anatomy.catalogue import ANATOMIES, CORONARY
    from dvasmesh.imaging.reading import check_volume_name, write_volume
    from dvasmesh.simulation.sample import sample_scan
    from dvasmesh.simulation.scans import simulate_scan
    from dvasmesh.training.dataset import read_case

    anatomy = ANATOMIES[arguments.anatomy]
    with about(arguments.output):
        check_volume_name(arguments.output)
    if arguments.output.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.output} already exists; choose a new file or add --overwrite")
    if arguments.tree:
        scan = simulate_scan(read_case(arguments.tree, anatomy), anatomy, np.random.default_rng(arguments.seed))[0]
    elif anatomy is CORONARY:
        scan = sample_scan(arguments.seed)
    else:
        raise InputError(f"a {anatomy.name} scan needs a TREE to be drawn around")
    write_volume(scan, arguments.output)
