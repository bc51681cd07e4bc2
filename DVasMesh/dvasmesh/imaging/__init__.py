"""Scans and masks in patient space."""
