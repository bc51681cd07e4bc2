"""Settings for a process that is ours alone, as the command's and the Slicer worker's are. Light to import."""

import atexit
import gc


def tune_for_speed() -> None:
    """Call this before torch is imported."""
    # Importing torch makes a great many lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
