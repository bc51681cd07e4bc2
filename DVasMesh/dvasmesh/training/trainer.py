"""Trains a model from a recipe."""

import gc
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from dvasmesh.anatomy.catalogue import ANATOMIES
from dvasmesh.anatomy.template import build_template
from dvasmesh.deformation.configuration import CONFIGURATIONS
from dvasmesh.deformation.devices import choose_device
from dvasmesh.deformation.gauge import Gauge
from dvasmesh.deformation.network import Network
from dvasmesh.errors import InputError
from dvasmesh.formats.graph_json import read_json
from dvasmesh.models import SHIPPED
from dvasmesh.training.dataset import Dataset
from dvasmesh.training.distributed import from_first, process_group, rank
from dvasmesh.training.lessons import Lessons
from dvasmesh.training.loop import Phase, run_phase
from dvasmesh.training.provenance import scans_seen_by, write_scans_seen
from dvasmesh.training.recipe import PHASES, Recipe

_LEARNING_RATES = {"unet": 3e-3, "graph": 3e-3, "joint": 3e-4, "gauge": 2.5e-3}
_TUNING = 0.15  # the share of its learning rate at which a part that is trained already goes on


def train(
    dataset: Dataset, folder: Path, *, seed: int = 0, device: str | None = None, phases: Sequence[str] = PHASES
) -> Network:
    """Train into ``folder``, carrying on from its checkpoints. The model is written when all phases are done."""
    recipe = dataset.recipe
    if list(phases) == ["gauge"] and not recipe.steps.get("gauge"):
        raise InputError("the recipe gives no steps to a gauge")
    with process_group(choose_device(device)) as chosen:
        from_first(lambda: _check_folder(folder, recipe, seed))
        start = _start_folder(dataset)
        torch.manual_seed(seed)
        network, trained = _first_network(dataset, start)
        network.gauge = _first_gauge(network, recipe, start)
        trained = [*trained, "gauge"] if start else trained
        network.to(chosen)
        checkpoints = from_first(lambda: _claim(folder, recipe, seed))
        parts = (network.unet, network.graph_stages, network.without_gauge(), network.gauge)
        for number, (name, part) in enumerate(zip(PHASES, parts, strict=True)):
            if name in phases and part is not None:
                seeds = [seed, number + len(PHASES) * rank()]
                lessons = Lessons(network, dataset, chosen, seeds, is_trained=name == "unet" and name in trained)
                rate = _LEARNING_RATES[name] * (_TUNING if name in trained else 1)
                run_phase(
                    Phase(name, part, getattr(lessons, name), recipe.steps[name], rate), checkpoints / f"{name}.pt"
                )
                del lessons
                gc.collect()  # its stocks refer back to it, and take gigabytes
        if set(phases) == set(PHASES) and rank() == 0:
            write_scans_seen(folder, {case.fingerprint for case in dataset.checked} | scans_seen_by(start))
            network.save(folder)
    return network


def _start_folder(dataset: Dataset) -> Path | None:
    start = dataset.recipe.start
    if start == "shipped":
        return SHIPPED / next(each.name for each in ANATOMIES.values() if each.modality == dataset.anatomy.modality)
    return None if start == "scratch" else dataset.folder / start


def _first_network(dataset: Dataset, start: Path | None) -> tuple[Network, Sequence[str]]:
    """Return the network to train, and the phases that it has been through. Another anatomy lends only its U-Net."""
    anatomy, earlier = dataset.anatomy, Network.load(start) if start else None
    if earlier and earlier.anatomy.modality != anatomy.modality:
        raise InputError(f"the model to start from is for {earlier.anatomy.modality}, not {anatomy.modality}")
    trees = [case.arteries for case in dataset.cases.values()]
    if earlier and earlier.anatomy == anatomy:
        return earlier.train(), PHASES
    configuration = earlier.configuration if earlier else CONFIGURATIONS[dataset.recipe.configuration]
    network = Network(anatomy, build_template(trees, anatomy), configuration)
    if earlier:
        network.unet.load_state_dict(earlier.unet.state_dict())
    return network, ["unet"] if earlier else []


def _first_gauge(network: Network, recipe: Recipe, start: Path | None) -> Gauge | None:
    """A model to start from that has no gauge borrows the shipped one, since a short run could not teach a new one."""
    if not recipe.steps.get("gauge"):
        return None
    lent = (network.gauge or Network.load(SHIPPED / network.anatomy.name).gauge) if start else None
    return (lent or Gauge()).train()


def _check_folder(folder: Path, recipe: Recipe, seed: int) -> None:
    """Refuse a folder that holds another run or model, which would be lost."""
    if (record := folder / "checkpoints" / "run.json").exists():
        run = read_json(record)
        begun = Recipe(**run["recipe"])  # a run without a gauge may gain one
        if (replace(begun, steps=recipe.steps | begun.steps), run["seed"]) != (recipe, seed):
            raise InputError(f"{folder} holds a run with another recipe or seed; choose a new folder")
    elif folder.exists() and (not folder.is_dir() or (folder / "model.json").exists()):
        raise InputError(f"{folder} is a file or already holds a model; choose a new folder")


def _claim(folder: Path, recipe: Recipe, seed: int) -> Path:
    checkpoints = folder / "checkpoints"
    checkpoints.mkdir(parents=True, exist_ok=True)
    if not (record := checkpoints / "run.json").exists():
        record.write_text(json.dumps({"recipe": asdict(recipe), "seed": seed}))
    return checkpoints
