"""The child process: ``python -m DVasMeshLib.worker FOLDER [LIBRARIES]``. It has no scene and no Qt.

Packages in LIBRARIES take the place of Slicer's own, so nothing up here may import numpy.
"""

from __future__ import annotations

import faulthandler
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from dvasmesh.errors import InputError
from dvasmesh.own_process import tune_for_speed
from DVasMeshLib.exchange import OUT_OF_MEMORY, Exchange, Kind, Request, encode

if TYPE_CHECKING:
    from DVasMeshLib.workbench import Workbench

_HEARTBEAT_SECONDS = 0.1
_POLL_SECONDS = 0.01


class Channel:
    """The pipe to Slicer, which also tells when nobody wants the worker any more.

    Cancelling kills only the PythonSlicer launcher, and a crash of Slicer kills nothing. Both close this pipe, so the
    worker keeps writing to it and ends at the first failure.
    """

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._lock = threading.Lock()
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # whatever libraries print goes to the log
        self._write(b"\n")  # ends any line that the launcher began
        threading.Thread(target=self._beat, daemon=True).start()

    def send(self, kind: Kind, content: object = None) -> None:
        self._write(encode(kind, content))

    def leave(self) -> NoReturn:
        self._exchange.remove()
        os._exit(1)

    def _write(self, line: bytes) -> None:
        with self._lock:
            try:
                self._pipe.write(line)
                self._pipe.flush()
            except OSError:
                self.leave()

    def _beat(self) -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            self._write(b"\n")


def serve(exchange: Exchange, channel: Channel) -> NoReturn:
    from DVasMeshLib.workbench import Workbench

    bench = Workbench(exchange, channel.send)
    while True:
        if request := exchange.take_request():
            channel.send(*answer(request, bench, exchange))
            if devices := sys.modules.get("dvasmesh.deformation.devices"):
                devices.release_gpu_memory()  # Slicer's own rendering needs it
        else:
            time.sleep(_POLL_SECONDS)


def answer(request: Request, bench: Workbench, exchange: Exchange) -> tuple[Kind, str]:
    bench.load(request.scans)
    try:
        exchange.put_result(request.task.run(bench))
    except InputError as error:
        return "refused", request.task.REFUSAL.format(str(error).rstrip("."))
    return "done", ""


def advice(error: Exception) -> tuple[Kind, str]:
    """Return what the user should be told."""
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):  # torch's is a RuntimeError
        return "failed", f"There is not enough memory: {OUT_OF_MEMORY}"
    if isinstance(error, ImportError) or _arose_in_loading_torch(error):
        return "damaged", (
            f"A Python package is missing or damaged ({error}). Try again, and DVasMesh offers to repair it. If that "
            "does not help, first run slicer.util.pip_uninstall('torch torch-geometric') in the Python console."
        )
    if isinstance(error, OSError):
        return "failed", f"A file could not be read or written ({error}). Check the free disk space."
    return "failed", f"DVasMesh failed ({type(error).__name__}: {error}). Please report the details."


def _arose_in_loading_torch(error: Exception) -> bool:
    """A library that is absent from torch's folder raises OSError."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any((frame.f_code.co_name, frame.f_globals.get("__name__")) == ("<module>", "torch") for frame in frames)


def main(folder: str, *libraries: str) -> NoReturn:
    faulthandler.enable()  # a crash in compiled code then leaves a trace in the log
    sys.path[:0] = libraries
    tune_for_speed()
    exchange = Exchange(Path(folder))
    channel = Channel(exchange)
    try:
        serve(exchange, channel)
    except Exception as error:  # after it, half-made imports or a failed GPU could spoil the next task
        kind, message = advice(error)
        channel.send(kind, [message, traceback.format_exc()])
        channel.leave()


if __name__ == "__main__":
    main(*sys.argv[1:])
