"""Geometry of one line. Rows are (x, y, z) followed by any values that travel with the point."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dvasmesh.arrays import Floats, Indices


def arc_lengths(line: Floats) -> Floats:
    """Return each row's distance from the start, along the line."""
    return np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1))]


def rows_at(line: Floats, distances: Floats) -> Floats:
    """Return the rows interpolated at the given distances from the start."""
    along = arc_lengths(line)
    return np.stack([np.interp(distances, along, column) for column in line.T], axis=-1)


def resample(line: Floats, count: int) -> Floats:
    """Return ``count`` evenly spaced rows with exactly the same ends."""
    return rows_at(line, np.linspace(0, arc_lengths(line)[-1], count))


def respace(line: Floats, step: float) -> Floats:
    """Return evenly spaced rows at most ``step`` apart, with exactly the same ends."""
    return resample(line, max(int(np.ceil(arc_lengths(line)[-1] / step)), 1) + 1)


def smooth(line: Floats, sigma: float) -> Floats:
    """Return the rows blurred over ``sigma`` rows. The ends stay, and a straight line stays straight."""
    margin = int(4 * sigma) + 1
    padded = np.pad(line, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    blurred = gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]
    blurred[[0, -1]] = line[[0, -1]]
    return blurred


def smooth_unevenly(line: Floats, sigmas: Floats) -> Floats:
    """Return each row blurred over its own number of rows, for a line that runs from the aorta into a twig."""
    octaves = np.log2(sigmas)
    levels = range(int(np.floor(octaves.min())), int(np.ceil(octaves.max())) + 1)
    return np.sum([(1 - np.abs(octaves - level)).clip(0)[:, None] * smooth(line, 2.0**level) for level in levels], 0)


def unit(vectors: Floats) -> Floats:
    """Return the vectors (..., 3) scaled to length 1. Zero stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def tangents(line: Floats) -> Floats:
    """Return the unit direction at each row."""
    return unit(np.gradient(line[:, :3], axis=0))


def normals(directions: Floats) -> tuple[Floats, Floats]:
    """Return two unit vectors u, v across each unit direction t, with v = t x u."""
    across = unit(np.cross(directions, np.eye(3)[np.abs(directions).argmin(axis=-1)]))
    return across, np.cross(directions, across)


def steady_normals(directions: Floats) -> tuple[Floats, Floats]:
    """Return ``normals`` of a line's directions that turn as little as they can from one row to the next."""
    u, v = normals(directions)
    twists = np.arctan2((u[:-1] * v[1:]).sum(axis=1), (u[:-1] * u[1:]).sum(axis=1))
    turns = np.r_[0, np.cumsum(twists)][:, None]
    return np.cos(turns) * u + np.sin(turns) * v, np.cos(turns) * v - np.sin(turns) * u


def subdivide(line: Floats, counts: Indices) -> Floats:
    """Return the line with each span cut into its count of equal steps. The given rows all stay."""
    places = np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], np.arange(len(line)))
    return np.stack([np.interp(places, np.arange(len(line)), column) for column in line.T], axis=-1)


def spline_through(line: Floats) -> Floats:
    """Return a smooth curve through rows (x, y, z, radius), with rows added where they lie over a radius apart."""
    from scipy.interpolate import CubicSpline

    along = arc_lengths(line)
    moved = np.diff(along, prepend=-1) > 1e-9
    measured = line[moved, 3] > 0
    if moved.sum() < 3 or not measured.any():
        return line
    line, along = line[moved], along[moved]
    radii = np.interp(along, along[measured], line[measured, 3])
    counts = np.ceil(np.diff(along) / np.minimum(radii[:-1], radii[1:])).clip(1, 20).astype(int)
    dense = subdivide(np.c_[along, radii], counts)
    curve = np.c_[CubicSpline(along, line[:, :3], bc_type="natural")(dense[:, 0]), dense[:, 1]]
    curve[np.r_[0, np.cumsum(counts)]] = line
    return curve
