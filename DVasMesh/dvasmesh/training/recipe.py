"""A recipe: which files teach which network for how long, and which are held out."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dvasmesh.anatomy.description import anatomy_from
from dvasmesh.deformation.configuration import CONFIGURATIONS
from dvasmesh.errors import InputError
from dvasmesh.formats.graph_json import read_json

PHASES = ("unet", "graph", "joint", "gauge")


@dataclass(frozen=True)
class Recipe:
    """The content of a recipe file. Paths are relative to the data folder.

    Attributes:
        anatomy: the name of a built-in one, or the description of another.
        steps: how many steps each of the phases takes. Without any for the gauge, the model has none.
        trees: a pattern for masks (1 artery, 2 vein) or SWC files, around which scans are simulated.
        tree_axes: where the x, y and z of the SWC files point.
        scans: real scans, each with the "image" and "label" of its arteries.
        cases: a folder of real scans with their masks or graphs, in any of the usual layouts.
        labels: the values that mark arteries in those masks. Without them a mask must have one value.
        start: the weights to start from: "scratch", "shipped" or a model's folder.
        backgrounds: real chest CTs without labelled arteries, each with an "image" and a "heart" mask.
        validation: the beginnings of the names of files kept for tuning, or the whole names of ``cases``.
        test: the same for files kept for the final figures.
        excluded: the same for files that are not used.
    """

    anatomy: str | dict[str, Any]
    steps: dict[str, int]
    configuration: str = "light"
    trees: str = ""
    tree_axes: str = "LPS"
    scans: list[dict[str, str]] = field(default_factory=list)
    backgrounds: list[dict[str, str]] = field(default_factory=list)
    validation: list[str] = field(default_factory=list)
    test: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    cases: str = ""
    labels: list[int] = field(default_factory=list)
    start: str = "scratch"

    def __post_init__(self) -> None:
        anatomy = anatomy_from(self.anatomy)
        if self.configuration not in CONFIGURATIONS:
            choices = ", ".join(CONFIGURATIONS)
            raise InputError(f"the recipe's configuration is {self.configuration!r}; choose from {choices}")
        if not isinstance(self.cases, str) or not isinstance(self.start, str):
            raise InputError("the recipe's cases and start must each be one text")
        if not isinstance(self.labels, list) or not all(isinstance(label, int) and label for label in self.labels):
            raise InputError("the labels must be a list of whole numbers other than 0")
        if self.backgrounds and anatomy.body != "heart":
            raise InputError("backgrounds are for the coronary anatomy alone")
        if not anatomy.body and not (self.cases or self.scans):
            raise InputError(f"no scan of the {anatomy.name} anatomy can be simulated, so the recipe needs cases")
        if not isinstance(self.trees, str) or Path(self.trees).is_absolute():
            raise InputError("the recipe's trees must be one file pattern, relative to the data folder")
        for what in ("validation", "test", "excluded"):
            if not isinstance(names := getattr(self, what), list) or not all(isinstance(n, str) and n for n in names):
                raise InputError(f"the recipe's {what} must be a list of names")
        if {*self.steps, "gauge"} != {*PHASES} or not all(isinstance(n, int) and n >= 0 for n in self.steps.values()):
            raise InputError("the recipe's steps must give a whole number for unet, graph, joint and, if wanted, gauge")
        if self.steps.get("gauge") and not anatomy.body:
            raise InputError("a gauge is for the coronary and cerebral anatomies alone; leave out its steps")
        if self.steps["graph"] and not CONFIGURATIONS[self.configuration].reads_decoder:
            raise InputError(f"the {self.configuration} configuration has no graph phase; give those steps to joint")
        if sorted("LPSRAI".find(letter) % 3 if letter in "LPSRAI" else 3 for letter in self.tree_axes) != [0, 1, 2]:
            raise InputError(f"the recipe's tree_axes must name three axes, such as LPS or RSA, not {self.tree_axes!r}")
        for what, entries, keys in (
            ("scans", self.scans, {"image", "label"}),
            ("backgrounds", self.backgrounds, {"image", "heart"}),
        ):
            if any(set(entry) != keys for entry in entries):
                raise InputError(f"each of the recipe's {what} must have {' and '.join(sorted(keys))}")

    @classmethod
    def read(cls, path: Path) -> Recipe:
        if not path.is_file():
            raise InputError(f"there is no recipe file {path}")
        try:
            return cls(**read_json(path))
        except (TypeError, AttributeError) as error:
            raise InputError(f"{path.name} is not a recipe: {error}") from error

    def split_of(self, file: str | Path) -> str:
        for split in ("excluded", "test", "validation"):
            if Path(file).name.startswith(tuple(getattr(self, split))):
                return split
        return "training"

    def split_of_case(self, name: str) -> str:
        """Cases go by their whole names, since 1 is the beginning of 10."""
        return next((split for split in ("excluded", "test", "validation") if name in getattr(self, split)), "training")
