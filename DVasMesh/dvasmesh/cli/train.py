"""Train a model from a folder of labelled scans, or from a recipe. Run it again to carry on after a stop."""

import argparse
import logging
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dvasmesh.errors import InputError

if TYPE_CHECKING:
    from dvasmesh.training.dataset import Dataset


def add_recipe_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe", metavar="FOLDER|RECIPE", type=Path, help="scans with masks or graphs, or a JSON file that lists data"
    )
    parser.add_argument("--data", metavar="DIR", type=Path, help="where a recipe's paths start (default: beside it)")
    parser.add_argument(
        "--anatomy",
        metavar="coronary|cerebral|FILE",
        help="what the scans show; a JSON file describes a new anatomy (default: anatomy.json, or the scans decide)",
    )
    parser.add_argument(
        "--label", metavar="N", type=int, action="append", default=[], help="a mask value of arteries; may be repeated"
    )


def add_skip_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skip-bad", action="store_true", help="leave out the cases that have a problem")


def dataset_of(arguments: argparse.Namespace, split: str = "training", **more: Any) -> "Dataset":
    from dvasmesh.training.folders import open_dataset

    return open_dataset(
        arguments.recipe, data=arguments.data, split=split, anatomy=arguments.anatomy, labels=arguments.label, **more
    )


def show_progress() -> None:
    """Print what the package logs. Of torchrun's processes the first speaks for all."""
    log = logging.getLogger("dvasmesh")
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)
    log.handlers = [logging.StreamHandler(sys.stdout)]
    log.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))


def seed(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe_arguments(parser)
    add_skip_argument(parser)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="the model's folder")
    parser.add_argument(
        "--from",
        dest="start",
        metavar="shipped|scratch|DIR",
        help="the weights to start from (default: shipped for a folder, and a recipe says)",
    )
    parser.add_argument(
        "--steps",
        metavar="N",
        type=count,
        help="steps of the U-Net (default for a folder: 3000, or 18000 from scratch)",
    )
    parser.add_argument("--seed", metavar="N", type=seed, default=0, help="fixes every random choice (default 0)")
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    parser.add_argument(
        "--only", choices=("unet", "graph", "gauge"), help="run one of the phases that can run side by side"
    )


def run(arguments: argparse.Namespace) -> None:
    from dvasmesh.training.recipe import PHASES
    from dvasmesh.training.trainer import train

    show_progress()
    if _is_for_tracer(arguments.recipe):
        _train_tracer(arguments)
        return
    log = logging.getLogger(__name__)
    dataset = dataset_of(arguments, start=arguments.start, steps=arguments.steps, skip_bad=arguments.skip_bad)
    log.info("%s anatomy, from %s; held out: %s", dataset.anatomy.name, dataset.recipe.start, _held_out(dataset))
    phases = [arguments.only] if arguments.only else PHASES
    train(dataset, arguments.output, seed=arguments.seed, device=arguments.device, phases=phases)
    if not arguments.only:
        log.info("done; use it with --model %s", arguments.output)


def _is_for_tracer(recipe: Path) -> bool:
    from dvasmesh.formats.graph_json import read_json

    return recipe.is_file() and isinstance(content := read_json(recipe), dict) and "tracer" in content


def _train_tracer(arguments: argparse.Namespace) -> None:
    from dvasmesh.deformation.devices import choose_device
    from dvasmesh.models import SHIPPED
    from dvasmesh.training.distributed import process_group
    from dvasmesh.training.tracer.trainer import TracerRecipe, train_tracer

    if unused := [name for name in ("anatomy", "label", "skip_bad", "only") if getattr(arguments, name)]:
        raise InputError(f"--{unused[0].replace('_', '-')} does not apply to a tracer's recipe")
    recipe, beside = TracerRecipe.read(arguments.recipe), arguments.recipe.parent
    recipe = replace(recipe, steps=arguments.steps or recipe.steps)
    start = None if arguments.start in (None, "scratch") else Path(arguments.start)
    with process_group(choose_device(arguments.device)) as device:
        train_tracer(
            recipe,
            recipe.sources(beside, arguments.data or beside),
            arguments.output,
            start=SHIPPED / "tracer" if arguments.start == "shipped" else start,
            seed=arguments.seed,
            device=str(device),
        )


def _held_out(dataset: "Dataset") -> str:
    laid_out = [case.name for case in replace(dataset, split="test").labelled if case.is_test]
    return ", ".join([*dataset.recipe.validation, *dataset.recipe.test, *laid_out]) or "nothing"
