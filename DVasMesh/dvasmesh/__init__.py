"""Hexahedral vessel meshes from angiograms."""
