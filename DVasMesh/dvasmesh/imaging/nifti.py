"""What ITK's NIfTI reader leaves out: it pads a truncated file with zeros, and refuses or drops a shear."""

import gzip
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from dvasmesh.arrays import Floats
from dvasmesh.errors import InputError

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES_PER_UNIT = {1: 1000.0, 3: 0.001}  # by the low bits of xyzt_units


@contextmanager
def shear_allowed() -> Iterator[None]:
    """Let ITK open a file whose axes are not at right angles. It has no other switch than this variable."""
    name = "ITK_NIFTI_SFORM_PERMISSIVE"
    was_set = name in os.environ
    os.environ.setdefault(name, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[name]


def check_complete(path: Path, header: sitk.ImageFileReader) -> None:
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        return
    needed = int(float(header.GetMetaData("vox_offset")))
    needed += math.prod(header.GetSize()) * int(header.GetMetaData("bitpix")) // 8
    held = _unpacked_size(path, needed) if path.suffix.lower() == ".gz" else path.stat().st_size
    if held < needed:
        raise InputError("the file is truncated or damaged")


def sheared_affine(header: sitk.ImageFileReader) -> Floats | None:
    """Return the matrix from indices [z, y, x] to LPS if the file's sform has a shear, as gantry tilt leaves."""
    if not int(header.GetMetaData("sform_code")):
        return None
    sform = np.eye(4)
    sform[:3] = [header.GetMetaData(f"srow_{axis}").split() for axis in "xyz"]
    sform[:3] *= _MILLIMETRES_PER_UNIT.get(int(header.GetMetaData("xyzt_units")) & 7, 1.0)
    return (_RAS_TO_LPS @ sform)[:, [2, 1, 0, 3]] if is_sheared(sform) else None


def is_sheared(affine: Floats) -> bool:
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0).clip(1e-12)
    return bool(np.abs(np.triu(axes.T @ axes, 1)).max() > 1e-5)


def _unpacked_size(path: Path, expected: int) -> int:
    with path.open("rb") as file:
        # A gzip file ends with its unpacked size, which spares a whole file a second unpacking.
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected % 2**32:
            return expected
    try:
        with gzip.open(path) as unpacked:
            return unpacked.seek(0, os.SEEK_END)
    except (EOFError, OSError, zlib.error):
        return 0
