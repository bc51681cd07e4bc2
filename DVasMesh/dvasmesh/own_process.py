"""Settings for a process that is ours alone, as the command's and the Slicer worker's are. Light to import."""

import atexit
import gc
import os


def tune_for_speed() -> None:
    """Call this before torch is imported."""
    # Mapping large tensors page by page takes as long as the U-Net's arithmetic.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Importing torch makes half a million lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
