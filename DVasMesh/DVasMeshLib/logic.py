"""Generate Mesh, from a volume node to a result in the scene."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import slicer
import slicer.util

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from DVasMeshLib.job import OUT_OF_MEMORY, STAGE_PREFIX, Job
from DVasMeshLib.result import VesselResult
from DVasMeshLib.volumes import affine_of, scan_of


class Process(Protocol):
    def start(self, folder: Path, on_line: Callable[[str], None], on_exit: Callable[[str], None]) -> None: ...
    def stop(self) -> None: ...
    def wait(self) -> None: ...


@dataclass(frozen=True, eq=False)
class _Run:
    volume: slicer.vtkMRMLScalarVolumeNode
    affine: Floats
    job: Job


class GenerateLogic(slicer.util.VTKObservationMixin):
    """Runs one job at a time. Each ``start`` ends in one call of ``on_result``, ``on_failure`` or ``on_cancel``.

    Attributes:
        on_stage: gets the name of each stage as it begins.
        on_result: gets the result, which is in the scene by then. It has no model if no valid mesh could be made.
        on_failure: gets a message that says what to do, and the worker's log, which may be empty.
        on_cancel: gets the reason.
    """

    def __init__(self, process: Process) -> None:
        super().__init__()
        self.on_stage: Callable[[str], None] = lambda stage: None
        self.on_result: Callable[[VesselResult], None] = lambda result: None
        self.on_failure: Callable[[str, str], None] = lambda message, log: None
        self.on_cancel: Callable[[str], None] = lambda reason: None
        self._process = process
        self._run: _Run | None = None

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def start(self, volume: slicer.vtkMRMLScalarVolumeNode, anatomy: str | None = None) -> None:
        """Begin and return at once. Without an anatomy, the scan decides."""
        if self.is_running:
            raise RuntimeError("Generate Mesh is already running: wait for it or cancel it")
        try:
            scan = scan_of(volume)
            job = Job.create(scan, anatomy)
        except InputError as error:
            self.on_failure(str(error), "")
            return
        except OSError as error:
            self.on_failure("The scan could not be copied to the temporary folder. Free some disk space.", str(error))
            return
        self._run = _Run(volume, scan.affine, job)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._scene_closing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._node_removed)
        self.on_stage("starting")
        self._process.start(job.folder, self._read_line, self._finish)

    def wait(self) -> None:
        """Block until the run has ended. For scripts: the application is frozen meanwhile."""
        self._process.wait()

    def cancel(self, reason: str = "Cancelled.") -> None:
        if run := self._end_run():
            self._process.stop()
            run.job.remove()
            self.on_cancel(reason)

    def _end_run(self) -> _Run | None:
        self.removeObservers()
        run, self._run = self._run, None
        return run

    def _scene_closing(self, *_: object) -> None:
        self.cancel("Cancelled, because the scene was closed.")

    def _node_removed(self, *_: object) -> None:
        if self._run and not slicer.mrmlScene.IsNodePresent(self._run.volume):
            self.cancel("Cancelled, because the volume was deleted.")

    def _read_line(self, line: str) -> None:
        if line.startswith(STAGE_PREFIX):
            self.on_stage(line.removeprefix(STAGE_PREFIX).strip())

    def _finish(self, log: str) -> None:
        run = self._end_run()
        assert run is not None  # a stopped process does not call back
        try:
            outcome = _outcome(run)
        except Exception:  # raised into Qt's event loop, it would leave the panel waiting
            outcome, log = "The result could not be loaded. Free some memory and try again.", traceback.format_exc()
        finally:
            run.job.remove()
        if isinstance(outcome, str):
            self.on_failure(outcome, log)
        else:
            self.on_result(outcome)


def _outcome(run: _Run) -> VesselResult | str:
    """Put the worker's result in the scene, or return the reason why there is none."""
    if run.job.failure.exists():
        return run.job.failure.read_text(encoding="utf-8")
    if not run.job.report.exists():
        return f"The computation stopped unexpectedly. If memory is short, {OUT_OF_MEMORY} If not, report the details."
    if not np.allclose(affine_of(run.volume), run.affine):
        return "The volume's position or spacing was changed during the run. Press Generate Mesh again."
    return VesselResult.add(run.job, run.volume)
