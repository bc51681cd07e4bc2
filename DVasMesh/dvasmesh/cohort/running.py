"""The verb ``batch``."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

from dvasmesh.anatomy.catalogue import ANATOMIES
from dvasmesh.cohort.listing import Case, is_same_input, list_cases
from dvasmesh.cohort.summary import FAILED, FILES, WAITING, Outcome, write_summary
from dvasmesh.cohort.work import run_case
from dvasmesh.errors import InputError, about
from dvasmesh.formats.graph_json import read_json
from dvasmesh.meshing.options import MeshOptions
from dvasmesh.output.folder import check_folder, whole_file
from dvasmesh.wording import counted

_RECORD = "batch.json"
_FORMAT = "dvasmesh-batch"
_OF_MESH = {"label", "units", "inlets", "options"}
_OF_GENERATE = {"anatomy", "branches", "with_aorta", "series", "model", "device", "inlets", "options"}


def batch(
    inputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    mesh: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **choices: Any,
) -> dict[str, Outcome]:
    """Write an output folder for each case, with summary.csv and gallery.html beside them. Finished cases are skipped.

    The workers are new processes, so a script must call this under ``if __name__ == "__main__":``.

    Args:
        inputs: the cohort's folder, or the path of each case.
        mesh: whether the cases are masks or centerlines, as for ``mesh``, and not scans.
        scheduler: the address of a Dask scheduler, whose workers see the same paths. The default is this machine.
        workers: how many cases run at once on this machine. The default is what its cores and memory allow.
        progress: hears a line on each case as it is finished.
        choices: the keywords of ``generate``, or of ``mesh``.

    Raises:
        InputError: there is no case, or the folder holds a run with other settings. A bad case raises nothing.
    """
    folder, choices = Path(output).absolute(), {key: value for key, value in choices.items() if value is not None}
    _check_choices(choices, mesh, scheduler, workers)
    cases = list_cases([inputs] if isinstance(inputs, str | os.PathLike) else inputs, folder, takes_vessels=mesh)
    if "model" in choices:
        choices["model"] = Path(choices["model"]).absolute()
    record = _record_of(folder, _settings(choices, mesh), cases)

    signatures = {case.name: case.signature(record["cases"].get(case.name, "")) for case in cases}
    outcomes = {name: done for name in (*record["cases"], *signatures) if (done := Outcome.read(folder / name))}
    calls = {
        case.name: (case.path, folder / case.name, mesh, choices)
        for case in cases
        if case.name not in outcomes
        or not is_same_input(record["cases"].get(case.name, signatures[case.name]), signatures[case.name])
    }
    record["cases"] |= {name: signature for name, signature in signatures.items() if name not in calls}
    outcomes |= dict.fromkeys(calls, Outcome(WAITING, "", {}))
    progress(f"{counted(cases, 'case')}, {len(cases) - len(calls)} finished earlier")

    def save() -> None:
        with whole_file(folder / _RECORD) as staged:
            staged.write_text(json.dumps(record, indent=1))
        write_summary(folder, outcomes)

    if not calls:
        save()
        return {case.name: outcomes[case.name] for case in cases}
    from dvasmesh.cohort.cluster import as_finished, connected

    with connected(scheduler, workers, len(calls)) as client:
        save()
        start = time.monotonic()
        for number, (name, problem) in enumerate(as_finished(client, run_case, calls, progress), 1):
            done = None if problem else Outcome.read(folder / name)
            outcomes[name] = done or Outcome(FAILED, problem or "its worker does not share the output folder", {})
            if done:
                record["cases"][name] = signatures[name]
            save()
            left = timedelta(seconds=round((time.monotonic() - start) / number * (len(calls) - number)))
            said = ": ".join(filter(None, (name, outcomes[name].status, outcomes[name].problem)))
            progress(f"[{number}/{len(calls)}, {left} left] {said}")
    return {case.name: outcomes[case.name] for case in cases}


def _check_choices(choices: dict[str, Any], mesh: bool, scheduler: str | None, workers: int | None) -> None:
    """Refuse at once what would make every case fail."""
    if unknown := choices.keys() - (_OF_MESH if mesh else _OF_GENERATE):
        raise InputError(f"{min(unknown)} does not apply to {'masks and centerlines' if mesh else 'scans'}")
    if workers is not None and (scheduler or workers < 1):
        raise InputError("workers must be 1 or more, and is for this machine; a scheduler has its own")
    if "model" not in choices and choices.get("anatomy", "coronary") not in ANATOMIES:
        raise InputError(f"there is no anatomy {choices['anatomy']!r}; choose from {', '.join(ANATOMIES)}")
    if choices.get("branches", "all") not in ("all", "main"):
        raise InputError(f"branches must be all or main, not {choices['branches']!r}")


def _settings(choices: dict[str, Any], mesh: bool) -> Any:
    """Return what decides a result, as plain JSON with no path."""
    settings = {key: value for key, value in choices.items() if value and key != "device"}
    settings |= {"mesh": mesh, "options": asdict(choices.get("options") or MeshOptions())}
    if not mesh:
        settings.setdefault("branches", "all")
    if "model" in choices:
        with about(weights := choices["model"] / "weights.safetensors"):
            settings["model"] = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
    return json.loads(json.dumps(settings, default=list))


def _record_of(folder: Path, settings: Any, cases: list[Case]) -> dict[str, Any]:
    """Return what the folder remembers of earlier runs, unless this one would mix with or replace something else."""
    check_folder(folder)
    if taken := [case.name for case in cases if case.name.casefold() in (_RECORD, *FILES)]:
        raise InputError(f"a case cannot be called {taken[0]}")
    if not (folder / _RECORD).exists():
        if present := [name for name in FILES if (folder / name).exists()]:
            raise InputError(f"{folder} holds a {present[0]} that is not from a batch; choose another folder")
        return {"format": _FORMAT, "settings": settings, "cases": {}}
    with about(folder / _RECORD):
        record = read_json(folder / _RECORD)
        if (
            not isinstance(record, dict)
            or record.get("format") != _FORMAT
            or not {"settings", "cases"} <= record.keys()
        ):
            raise InputError("is not from a batch; choose another folder")
    if record["cases"] and record["settings"] != settings:
        raise InputError(
            f"{folder} holds a run with other settings, listed in {_RECORD}; repeat those, or choose another folder"
        )
    return record | {"settings": settings}
