"""Measures results against known vessels."""
