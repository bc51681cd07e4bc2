"""The child process: ``python -m DVasMeshLib.worker JOB_FOLDER``. It has no scene and no Qt."""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path

import dvasmesh
from dvasmesh.errors import InputError
from DVasMeshLib.job import OUT_OF_MEMORY, STAGE_PREFIX, Job

_HEARTBEAT_SECONDS = 0.1


class Channel:
    """The pipe to Slicer, which also tells when nobody wants the result any more.

    Cancelling kills only the PythonSlicer launcher, and a crash of Slicer kills nothing. Both close this pipe, so the
    worker keeps writing to it and ends at the first failure.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._pipe = os.dup(1)
        os.dup2(2, 1)  # whatever libraries print goes to the log

    def start_heartbeat(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()

    def send_stage(self, stage: str) -> None:
        self.send(STAGE_PREFIX + stage)

    def send(self, line: str = "") -> None:
        try:
            os.write(self._pipe, f"{line}\n".encode())
        except OSError:
            self._job.remove()
            os._exit(1)

    def _beat(self) -> None:
        while True:
            self.send()
            time.sleep(_HEARTBEAT_SECONDS)


def work(job: Job, channel: Channel) -> None:
    scan, anatomy = job.take_request()
    channel.start_heartbeat()  # only now, because Windows cannot remove the scan's copy while it is open

    from dvasmesh.formats import graph_json, vtk_data

    result = dvasmesh.generate(scan, anatomy=anatomy, progress=channel.send_stage)
    channel.send_stage("adding the result to the scene")
    graph_json.write_graph(result.graph, job.graph)
    if result.is_valid:
        vtk_data.write_xml(vtk_data.hex_grid(result.mesh), job.mesh)
    job.report.write_text(json.dumps(result.report()), encoding="utf-8")


def advice(error: Exception) -> str:
    """Return what the user should be told."""
    if isinstance(error, InputError):
        return f"No mesh was made: {str(error).rstrip('.')}.\nCheck the chosen volume and anatomy."
    if isinstance(error, MemoryError):
        return f"There is not enough memory: {OUT_OF_MEMORY}"
    if isinstance(error, ImportError):
        return (
            f"A Python package is missing or damaged ({error}). Run "
            "slicer.util.pip_uninstall('torch torch-geometric safetensors') in the Python console, then press "
            "Generate Mesh to install them afresh."
        )
    return f"DVasMesh failed ({type(error).__name__}: {error}). Please report the details."


def main(folder: str) -> int:
    faulthandler.enable()  # a crash in compiled code then leaves a trace in the log
    job = Job(Path(folder))
    channel = Channel(job)
    try:
        work(job, channel)
    except Exception as error:
        traceback.print_exc()
        job.failure.write_text(advice(error), encoding="utf-8")
        return 1
    finally:
        channel.send()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
