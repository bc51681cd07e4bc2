"""Scans and masks from files: DICOM, NIfTI, NRRD, MetaImage and whatever else SimpleITK reads."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from dvasmesh.errors import InputError, about
from dvasmesh.imaging import nifti
from dvasmesh.imaging.itk_images import check_size, from_itk, to_itk
from dvasmesh.imaging.volume import Volume

_log = logging.getLogger(__name__)


def read_scan(path: str | Path, *, series: int | None = None, warn: Callable[[str], None] = _log.warning) -> Volume:
    """Return the volume in a file or a DICOM folder, in the order in which it is stored.

    Whole numbers stay whole, and voxels that are not finite become background.

    Args:
        path: an image file, or a folder whose subfolders are searched too.
        series: which DICOM series, counted from 1, where there are several. The error without it lists them.
        warn: hears of each repair. The messages hold no path and nothing about the patient.
    """
    path = Path(path)
    with about(path), _quiet_itk():
        if not path.exists():
            raise InputError("no such file or folder")
        image_io = "GDCMImageIO" if path.is_dir() else sitk.ImageFileReader.GetImageIOFromFileName(str(path))
        if image_io == "GDCMImageIO":
            from dvasmesh.imaging.dicom import read_dicom

            return _checked(read_dicom(path, series, warn), warn)
        return _checked(_read_file(path, image_io), warn)


def as_volume(
    image: Volume | sitk.Image | str | os.PathLike[str], *, series: int | None = None, warn: Callable[[str], None]
) -> Volume:
    """Return a checked volume from any of the forms that the API takes."""
    if isinstance(image, str | os.PathLike):
        return read_scan(Path(image), series=series, warn=warn)
    if not isinstance(image, Volume | sitk.Image):
        raise InputError(f"expected a Volume, a SimpleITK image or a path, not {type(image).__name__}")
    return _checked(image if isinstance(image, Volume) else from_itk(image), warn)


def write_volume(volume: Volume, path: str | Path) -> None:
    """Write a volume in the format that the name's ending asks for. The file appears only when complete."""
    path = Path(path)
    with about(path), _quiet_itk():
        if not path.name.lower().endswith((".nii", ".nii.gz", ".nrrd", ".mha")):
            raise InputError("the name must end in .nii, .nii.gz, .nrrd or .mha")
        if ".nii" in path.name.lower() and nifti.is_sheared(volume.affine):
            raise InputError("the volume's axes are not at right angles; write it as .nrrd or .mha")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}.{path.name}")
        try:
            sitk.WriteImage(to_itk(volume), str(partial), useCompression=True, compressionLevel=1)
            partial.replace(path)
        except RuntimeError as error:
            raise InputError("the file cannot be written") from error
        finally:
            partial.unlink(missing_ok=True)


def _checked(volume: Volume, warn: Callable[[str], None]) -> Volume:
    """Return the volume ready for use, or say why it is none. The caller's voxels are never changed."""
    voxels = volume.voxels
    check_size(voxels.shape[::-1])
    if voxels.dtype.kind not in "biuf":
        raise InputError(f"the voxels are {voxels.dtype}; real numbers are needed")
    if not np.isfinite(volume.affine).all() or abs(np.linalg.det(volume.affine)) < 1e-15:
        raise InputError("the image's spacing, direction or origin is not valid")
    if voxels.dtype.kind == "f":
        voxels = voxels.astype(np.float32, copy=False)
        if not np.isfinite([voxels.min(), voxels.max()]).all():
            finite = np.isfinite(voxels)
            warn(f"{finite.size - np.count_nonzero(finite):,} voxels were NaN or infinite and count as background")
            voxels = np.where(finite, voxels, voxels.min(where=finite, initial=0))
    return Volume(voxels, volume.affine)


def _read_file(path: Path, image_io: str) -> Volume:
    if not image_io:
        raise InputError("not a readable image (DICOM, NIfTI, NRRD or MetaImage)")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    affine = None
    try:
        with nifti.shear_allowed():
            reader.ReadImageInformation()
            check_size(reader.GetSize(), reader.GetNumberOfComponents())
            if image_io == "NiftiImageIO" and reader.HasMetaDataKey("sform_code"):
                nifti.check_complete(path, reader)
                affine = nifti.sheared_affine(reader)
            volume = from_itk(reader.Execute())
    except RuntimeError as error:
        raise InputError("the file is truncated or damaged") from error
    return volume if affine is None else Volume(volume.voxels, affine)


@contextmanager
def _quiet_itk() -> Iterator[None]:
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)
