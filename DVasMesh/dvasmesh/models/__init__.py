"""The trained models, a folder for each anatomy."""

from pathlib import Path

SHIPPED = Path(__file__).parent
