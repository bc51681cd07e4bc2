"""Hexahedral vessel meshes from angiograms."""

__version__ = "0.1.0"
