"""The recipe for a plain folder of labelled scans."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

from dvasmesh.anatomy.catalogue import ANATOMIES
from dvasmesh.deformation.intensity import possible_modalities
from dvasmesh.errors import InputError, about
from dvasmesh.formats.graph_json import read_json
from dvasmesh.imaging.reading import read_scan
from dvasmesh.models import SHIPPED
from dvasmesh.training.dataset import Dataset
from dvasmesh.training.layouts import CaseFiles, find_cases
from dvasmesh.training.recipe import Recipe

_HELD_OUT = 5  # one case in so many
_STEPS, _STEPS_FROM_SCRATCH = {"unet": 3000, "graph": 1500, "joint": 75}, 18000
_GAUGE_STEPS = {"gauge": 2000}


def open_dataset(
    source: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    split: str = "training",
    anatomy: str | dict[str, Any] | None = None,
    labels: Sequence[int] = (),
    start: str | None = None,
    steps: int | None = None,
    skip_bad: bool = False,
) -> Dataset:
    """Return a split of a recipe file or of a folder. What is given here goes before what a recipe says.

    Args:
        data: where a recipe's paths start. The default is beside it.
        anatomy: a built-in one's name, a description, or the path of a JSON file that holds one.
        start: "scratch", "shipped" or a model's folder.
        steps: those of the U-Net. The other phases get theirs in proportion.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"there is no recipe file or folder {source}")
    if start not in (None, "scratch", "shipped"):
        start = str(Path(start).resolve())
    if anatomy is None and (source / "anatomy.json").is_file():
        anatomy = str(source / "anatomy.json")
    if isinstance(anatomy, str) and anatomy.lower().endswith(".json"):
        with about(anatomy):
            anatomy = read_json(Path(anatomy))
    chosen = {"anatomy": anatomy, "labels": list(labels), "start": start}
    given: dict[str, Any] = {key: value for key, value in chosen.items() if value}
    if source.is_file():
        recipe = replace(Recipe.read(source), **given)
        recipe = replace(recipe, steps=_scaled(recipe.steps, steps))
        return Dataset(recipe, Path(data or source.parent), split, skip_bad)

    if data:
        raise InputError("--data is for a recipe file, and a folder was given")
    cases = [case for case in find_cases(source) if case.is_labelled and case.image]
    if not cases:
        raise InputError(f"no image in {source} has a mask or graph that matches its name; see docs/training.md")
    anatomy = anatomy or _likely_anatomy(cases)
    has_gauge = isinstance(anatomy, str) and (SHIPPED / anatomy / "gauge").is_dir()
    usual: dict[str, Any] = {
        "anatomy": anatomy,
        "steps": _scaled(
            _STEPS | (_GAUGE_STEPS if has_gauge else {}), steps or (_STEPS_FROM_SCRATCH if start == "scratch" else None)
        ),
        "start": "shipped",
        "cases": ".",
        "test": _held_out(cases),
    }
    return Dataset(Recipe(**usual | given), source, split, skip_bad)


def _scaled(steps: dict[str, int], unet: int | None) -> dict[str, int]:
    if unet is None:
        return steps
    return {phase: ceil(count * unet / (steps["unet"] or unet)) for phase, count in steps.items()} | {"unet": unet}


def _held_out(cases: list[CaseFiles]) -> list[str]:
    """Return a fifth of the cases, chosen by their names alone, unless the layout has a test set of its own."""
    if len(cases) < 3 or any(case.is_test for case in cases):
        return []
    names = sorted((case.name for case in cases), key=lambda name: zlib.crc32(os.fsencode(name)))
    return sorted(names[: max(len(names) // _HELD_OUT, 1)])


def _likely_anatomy(cases: list[CaseFiles]) -> str:
    for case in cases:
        try:
            modality = possible_modalities(read_scan(str(case.image), warn=lambda _: None))[0]
        except InputError:
            continue  # it is listed with the other problems
        return next(each.name for each in ANATOMIES.values() if each.modality == modality)
    raise InputError(f"none of the images can be read, such as {cases[0].image}")
