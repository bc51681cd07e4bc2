"""Train a model from a recipe. Run the same command again to carry on after a stop."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dvasmesh.training.dataset import Dataset


def add_recipe_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", type=Path, help="a JSON file that lists the data")
    parser.add_argument("--data", metavar="DIR", type=Path, help="where the recipe's paths start (default: beside it)")


def dataset_of(arguments: argparse.Namespace, split: str = "training") -> "Dataset":
    from dvasmesh.training.dataset import Dataset
    from dvasmesh.training.recipe import Recipe

    return Dataset(Recipe.read(arguments.recipe), arguments.data or arguments.recipe.parent, split)


def seed(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe_arguments(parser)
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="the model's folder")
    parser.add_argument("--seed", metavar="N", type=seed, default=0, help="fixes every random choice (default 0)")
    parser.add_argument("--device", metavar="D", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    parser.add_argument("--only", choices=("unet", "graph"), help="run one of the two phases that can run side by side")


def run(arguments: argparse.Namespace) -> None:
    from dvasmesh.training.recipe import PHASES
    from dvasmesh.training.trainer import train

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    phases = [arguments.only] if arguments.only else PHASES
    train(dataset_of(arguments), arguments.output, seed=arguments.seed, device=arguments.device, phases=phases)
