"""A PythonSlicer for the tests, and the scan that its substituted ``extract_graph`` understands."""

import json
import shlex
import sys
import time
from pathlib import Path

import numpy as np

MARKS_IJK = np.array([[20, 14, 4], [21, 15, 18], [8, 12, 32], [36, 19, 30]])
"""Where the LM starts and forks, and where the LAD and the LCX end."""


def marked_voxels():
    voxels = np.random.default_rng(0).integers(-100, 0, (36, 30, 44), np.int16)
    voxels[tuple(MARKS_IJK.T[::-1])] = [1, 2, 3, 4]
    return voxels


class Launcher:
    """Like the real one, it starts the interpreter as a child of its own, which outlives it when it is killed."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "PythonSlicer"
        python = shlex.join([sys.executable, str(Path(__file__).with_name("substituted_python.py"))])
        self.path.write_text(f'#!/bin/sh\n{python} "$@"\nexit $?\n')
        self.path.chmod(0o755)
        self.behave("well")

    def behave(self, behaviour):
        (self.folder / "behaviour").write_text(behaviour)

    def release(self):
        """Let a worker that was told to "wait" go on."""
        (self.folder / "go").touch()

    @property
    def seen(self):
        return json.loads((self.folder / "seen.json").read_text())

    def worker_is_alive(self):
        try:
            return Path(f"/proc/{self.seen['pid']}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False


def wait_until(condition, seconds=120):
    """Run Qt's event loop until the condition holds."""
    import slicer

    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        slicer.app.processEvents()
        time.sleep(0.01)
