"""One volume from DICOM files, with every slice at the place that its header gives."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError
from dvasmesh.imaging.dicom_headers import SAME_PLACE, Slice, count_places, find_stacks
from dvasmesh.imaging.itk_images import check_size, voxels_of
from dvasmesh.imaging.volume import Volume

FEW_SLICES = 10  # beside a larger series, one with fewer is a scout or a bolus monitor
LARGEST_GAP = 3.5  # in slice spacings: two missing slices in a row are filled in, three are not
ROUNDING = 0.05  # in slice spacings: how far a stored position may lie from its place on an even grid


def read_dicom(path: Path, series: int | None, warn: Callable[[str], None]) -> Volume:
    """Return the chosen series. Gantry tilt stays in the matrix as a shear, so no voxel moves."""
    stack = _choose(find_stacks(path), series)
    check_size((*stack[0].shape[::-1], count_places(stack)))
    decode = lru_cache(maxsize=1)(_decode)

    def pixels(one: Slice) -> NDArray[Any]:
        if not one.complete:
            raise InputError(f"{one.path.name} is truncated")
        return decode(one.path).reshape(-1, *one.shape)[one.frame]

    stack = _without_repeats(stack, pixels, warn)
    places = _even_places(np.array([one.height for one in stack]), warn)
    check_size((*stack[0].shape[::-1], len(places)))
    affine = np.eye(4)
    affine[:3] = np.c_[_travel(stack) / (len(places) - 1), stack[0].steps, stack[0].position]
    voxels: NDArray[Any] = np.empty((len(stack), *stack[0].shape), np.int16)
    for index, one in enumerate(stack):
        plane = pixels(one)
        if voxels.dtype == np.int16 and not _fits_int16(plane):
            voxels = voxels.astype(np.float32)
        voxels[index] = plane
    return Volume(_interpolated(voxels, places), affine)


def _choose(stacks: list[list[Slice]], series: int | None) -> list[Slice]:
    if not stacks:
        raise InputError("holds no grey DICOM slices with a position in the patient")
    least = min(FEW_SLICES, max(map(count_places, stacks)))
    stacks = [stack for stack in stacks if count_places(stack) >= least]
    if series is None and len(stacks) == 1:
        return stacks[0]
    if series is not None and 1 <= series <= len(stacks):
        return stacks[series - 1]
    listed = "; ".join(
        f"{number} = {stack[0].description!r}, {count_places(stack)} slices" for number, stack in enumerate(stacks, 1)
    )
    raise InputError(f"holds {len(stacks)} series or phases; choose one with --series: {listed}")


def _without_repeats(
    stack: list[Slice], pixels: Callable[[Slice], NDArray[Any]], warn: Callable[[str], None]
) -> list[Slice]:
    kept = stack[:1]
    for one in stack[1:]:
        if one.height - kept[-1].height > SAME_PLACE:
            kept.append(one)
        elif not np.array_equal(pixels(one), pixels(kept[-1])):
            raise InputError(
                f"{kept[-1].path.name} and {one.path.name} are different images of one place; keep one phase alone"
            )
    if len(kept) < len(stack):
        warn(f"{len(stack) - len(kept)} duplicate slices were left out")
    return kept


def _travel(stack: list[Slice]) -> Floats:
    """Return the vector from the first slice to the last, on which all the others must lie."""
    offsets = np.array([one.position for one in stack]) - stack[0].position
    heights = np.array([one.height for one in stack]) - stack[0].height
    stray = np.linalg.norm(offsets - np.outer(heights / heights[-1], offsets[-1]), axis=1).max()
    if stray > 0.5 * np.linalg.norm(stack[0].steps, axis=0).min():
        raise InputError(f"the slices are shifted sideways against each other by up to {stray:.1f} mm")
    return offsets[-1]


def _even_places(heights: Floats, warn: Callable[[str], None]) -> Floats:
    """Return the fractional slice numbers of evenly spaced planes from the first slice to the last."""
    gaps = np.diff(heights)
    if np.abs(heights - np.linspace(heights[0], heights[-1], len(heights))).max() <= ROUNDING * gaps.mean():
        return np.arange(len(heights), dtype=float)
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    usual = np.where(np.abs(beside - gaps) <= ROUNDING * gaps, gaps, np.minimum(beside, np.median(gaps)))
    worst = (gaps / usual).argmax()
    if gaps[worst] > LARGEST_GAP * usual[worst]:
        raise InputError(f"slices are missing: a gap of {gaps[worst]:.1f} mm among slices {usual[worst]:.2f} mm apart")
    step = np.median(gaps[gaps <= 1.25 * np.sort(gaps)[len(gaps) // 10]])
    even = np.linspace(heights[0], heights[-1], round((heights[-1] - heights[0]) / step) + 1)
    warn(f"slices lay {gaps.min():.2f} to {gaps.max():.2f} mm apart and were interpolated to {step:.2f} mm")
    return np.interp(even, heights, np.arange(len(heights)))


def _interpolated(voxels: NDArray[Any], places: Floats) -> NDArray[Any]:
    if np.array_equal(places, np.arange(len(voxels))):
        return voxels
    result = np.empty((len(places), *voxels.shape[1:]), voxels.dtype)
    for index, place in enumerate(places.tolist()):
        below = min(int(place), len(voxels) - 2)
        plane = voxels[below] * (below + 1 - place) + voxels[below + 1] * (place - below)
        result[index] = plane.round() if voxels.dtype == np.int16 else plane
    return result


def _decode(path: Path) -> NDArray[Any]:
    """Return the file's frames, unpacked and with the rescale slope and intercept applied."""
    try:
        return voxels_of(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
    except RuntimeError as error:
        raise InputError(f"the pixels of {path.name} cannot be decoded") from error


def _fits_int16(plane: NDArray[Any]) -> bool:
    return plane.dtype.kind != "f" and plane.min() >= -(2**15) and plane.max() < 2**15
