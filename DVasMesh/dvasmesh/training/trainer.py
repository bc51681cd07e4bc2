"""Trains a model from a recipe."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from dvasmesh.anatomy.template import build_template
from dvasmesh.deformation.configuration import CONFIGURATIONS
from dvasmesh.deformation.devices import choose_device
from dvasmesh.deformation.network import Network
from dvasmesh.errors import InputError
from dvasmesh.training.dataset import Dataset
from dvasmesh.training.lessons import Lessons
from dvasmesh.training.loop import Phase, run_phase
from dvasmesh.training.recipe import PHASES

_LEARNING_RATES = {"unet": 3e-3, "graph": 3e-3, "joint": 3e-4}


def train(
    dataset: Dataset, folder: Path, *, seed: int = 0, device: str | None = None, phases: Sequence[str] = PHASES
) -> Network:
    """Train into ``folder``, carrying on from its checkpoints. The model is written when all phases are done."""
    recipe, chosen = dataset.recipe, choose_device(device)
    template = build_template([case.arteries for case in dataset.cases.values()], dataset.anatomy)
    checkpoints = _claim(folder, {"recipe": asdict(recipe), "seed": seed})
    torch.manual_seed(seed)
    network = Network(dataset.anatomy, template, CONFIGURATIONS[recipe.configuration]).to(chosen)
    for number, (name, part) in enumerate(zip(PHASES, (network.unet, network.graph_stages, network), strict=True)):
        if name in phases:
            loss = getattr(Lessons(network, dataset, chosen, [seed, number]), name)
            run_phase(Phase(name, part, loss, recipe.steps[name], _LEARNING_RATES[name]), checkpoints / f"{name}.pt")
    if set(phases) == set(PHASES):
        network.save(folder)
    return network


def _claim(folder: Path, run: dict[str, object]) -> Path:
    """Return the checkpoint folder, unless ``folder`` holds another run or model, which would be lost."""
    record = folder / "checkpoints" / "run.json"
    if record.exists() and json.loads(record.read_text()) != run:
        raise InputError(f"{folder} holds a run with another recipe or seed; choose a new folder")
    if not record.exists():
        if folder.exists() and (not folder.is_dir() or (folder / "model.json").exists()):
            raise InputError(f"{folder} is a file or already holds a model; choose a new folder")
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(run))
    return record.parent
