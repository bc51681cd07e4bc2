"""Scans and masks from files: DICOM, NIfTI, NRRD, MetaImage and whatever else SimpleITK reads."""

import locale
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from dvasmesh.errors import InputError, about
from dvasmesh.imaging import nifti
from dvasmesh.imaging.choosing import Choice
from dvasmesh.imaging.itk_images import affine_of, count_itk_phases, phases_of, to_itk
from dvasmesh.imaging.sizes import check_size
from dvasmesh.imaging.values import cleaned
from dvasmesh.imaging.volume import Volume
from dvasmesh.imaging.volume_files import read_volume_file
from dvasmesh.output.folder import whole_file
from dvasmesh.paths import utf8_path

Image: TypeAlias = Volume | sitk.Image | str | os.PathLike[str]
_log = logging.getLogger(__name__)


def read_scan(path: str | Path, *, series: int | None = None, warn: Callable[[str], None] = _log.warning) -> Volume:
    """Return the volume in a file or a DICOM folder, in the order in which it is stored.

    Whole numbers stay whole. Padding becomes background, and so do NaN voxels that cannot be interpolated.

    Args:
        path: an image file, or a folder whose subfolders are searched too.
        series: which series or phase, counted from 1, where there are several. The error without it lists them.
        warn: hears of each repair. The messages hold no path and nothing about the patient.
    """
    return as_volume(path, series=series, warn=warn)


def as_volume(image: Image, *, series: int | None = None, warn: Callable[[str], None]) -> Volume:
    """Return a checked volume from any of the forms that the API takes."""
    return _volumes(image, Choice([] if series is None else [series], takes_phases=False), warn)[0]


def read_phases(
    scan: Image, *, series: int | Sequence[int] | None = None, warn: Callable[[str], None] = _log.warning
) -> list[Volume]:
    """Return the phases of a 4D image or a DICOM folder in the order of time. A 3D scan gives a list of one.

    Args:
        scan: a path, a SimpleITK image or a volume.
        series: the series or phases to read, counted from 1. Needed where a folder holds more than one scan's phases.
        warn: hears of each repair.
    """
    numbers = [] if series is None else np.atleast_1d(series).tolist()
    return _volumes(scan, Choice(numbers, takes_phases=True), warn)


def write_volume(volume: Volume, path: str | Path, *, keep_axes: bool = False) -> None:
    """Write a volume in the format that the name's ending asks for. The file appears only when complete.

    The file's axes are those nearest to L, P and S, or with ``keep_axes`` those of the file that the volume came from.
    """
    path = Path(path)
    with whole_file(path) as staged, _plain_itk():
        check_volume_name(path)
        if ".nii" in path.name.lower() and nifti.is_sheared(volume.affine):
            raise InputError("the volume's axes are not at right angles; write it as .nrrd or .mha")
        try:
            sitk.WriteImage(to_itk(volume, keep_axes), str(staged), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError("the file cannot be written; the disk may be full") from error
        _check_room_was_left(staged)


def check_volume_name(path: Path) -> None:
    """Refuse a name from which ``write_volume`` could tell no format."""
    if not path.name.lower().endswith((".nii", ".nii.gz", ".nrrd", ".mha")):
        raise InputError("the name must end in .nii, .nii.gz, .nrrd or .mha")


def _check_room_was_left(path: Path) -> None:
    """ITK's NIfTI and NRRD writers stop silently at a full disk. A file that can still grow was not cut short."""
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(bytes(2**17))
        file.flush()
        file.truncate(size)


def _volumes(image: Image, choice: Choice, warn: Callable[[str], None]) -> list[Volume]:
    if isinstance(image, Volume):
        return [_checked(image, warn)]
    if isinstance(image, sitk.Image):
        chosen = choice.of_phases(count_itk_phases(image, image.GetNumberOfComponentsPerPixel()))
        return [_checked(Volume(voxels, affine_of(image)), warn) for voxels in phases_of(image, chosen)]
    if not isinstance(image, str | os.PathLike):
        raise InputError(f"expected a Volume, a SimpleITK image or a path, not {type(image).__name__}")
    with about(image), utf8_path(Path(image)) as path, _plain_itk():
        return [_checked(volume, warn, may_change=True) for volume in _read(path, choice, warn)]


def _read(path: Path, choice: Choice, warn: Callable[[str], None]) -> list[Volume]:
    if not path.exists():
        raise InputError("no such file or folder")
    if path.is_file():
        with path.open("rb") as file:
            is_dicom = file.read(132)[128:] == b"DICM"
        if nifti.is_nifti(path) and not is_dicom:
            return nifti.read_nifti(path, choice, warn)
        image_io = "GDCMImageIO" if is_dicom else sitk.ImageFileReader.GetImageIOFromFileName(str(path))
        if not image_io:
            raise InputError("not a readable image (DICOM, NIfTI, NRRD or MetaImage), or truncated or damaged")
        if image_io != "GDCMImageIO":
            return read_volume_file(path, image_io, choice)
    from dvasmesh.imaging.dicom import read_dicom

    return read_dicom(path.parent if path.name.upper() == "DICOMDIR" else path, choice, warn)


def _checked(volume: Volume, warn: Callable[[str], None], may_change: bool = False) -> Volume:
    """Return the volume ready for use, or say why it is none."""
    check_size(volume.voxels.shape[::-1])
    if volume.voxels.dtype.kind not in "biuf":
        raise InputError(f"the voxels are {volume.voxels.dtype}; real numbers are needed")
    if not (np.abs(volume.affine) < 1e9).all() or abs(np.linalg.det(volume.affine)) < 1e-15:
        raise InputError("the image's spacing, direction or origin is not valid")
    return Volume(cleaned(volume.voxels, warn, may_change), volume.affine)


@contextmanager
def _plain_itk() -> Iterator[None]:
    """Silence ITK's warnings, and keep a locale's decimal comma from its NRRD code, which would trip on it."""
    shown, numbers = sitk.ProcessObject.GetGlobalWarningDisplay(), locale.setlocale(locale.LC_NUMERIC)
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    locale.setlocale(locale.LC_NUMERIC, "C")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_NUMERIC, numbers)
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)
