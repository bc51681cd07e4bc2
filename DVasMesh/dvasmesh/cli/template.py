"""Build a template graph from a recipe's training trees."""

import argparse
from pathlib import Path

from dvasmesh.cli.train import add_recipe_arguments, dataset_of
from dvasmesh.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True, help="the graph file to write")


def run(arguments: argparse.Namespace) -> None:
    from dvasmesh.anatomy.template import build_template
    from dvasmesh.formats.graph_json import write_graph

    if arguments.output.exists():
        raise InputError(f"{arguments.output} already exists; choose a new file")
    dataset = dataset_of(arguments)
    template = build_template([case.arteries for case in dataset.cases.values()], dataset.anatomy)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    write_graph(template, arguments.output)
    print(f"{len(template.points)} vertices from {len(dataset.cases)} trees")
