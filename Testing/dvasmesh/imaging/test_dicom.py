import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from dvasmesh.errors import InputError
from dvasmesh.imaging.reading import read_scan

ROW, COLUMN = np.array([0.8, 0.6, 0]), np.array([-0.6, 0.8, 0])
ORIENTATION, SPACING = [*ROW, *COLUMN], [0.5, 0.75]
HEIGHTS = np.arange(12.0)


def hounsfield(points):
    """A linear field, which shows any voxel that is out of place."""
    return points @ [7, -11, 23] - 300


def position(height, tilt=0.0):
    return np.array([-5, 8, 2 + height]) + tilt * height * COLUMN


def stored(height, tilt=0.0):
    rows, columns = np.indices((32, 40))[..., None]
    points = position(height, tilt) + rows * SPACING[0] * COLUMN + columns * SPACING[1] * ROW
    return np.rint(hounsfield(points) + 1024).astype(np.uint16)


def item(**fields):
    dataset = Dataset()
    for name, value in fields.items():
        setattr(dataset, name, value)
    return dataset


def save(path, pixels, storage=uid.CTImageStorage, series=1, **fields):
    dataset = item(SOPClassUID=storage, SOPInstanceUID=uid.generate_uid(), Modality="CT", PatientName="Doe^Jane")
    dataset.update(item(SeriesInstanceUID=f"1.2.3.{series}", SeriesNumber=series, **fields))
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, heights=HEIGHTS, tilt=0.0, offset=0, **fields):
    names = np.random.default_rng(offset).permutation(len(heights))
    fields |= {"ImageOrientationPatient": ORIENTATION, "PixelSpacing": SPACING, "RescaleIntercept": -1024}
    return [
        save(
            folder / f"IM{name}",
            stored(height, tilt) + offset,
            ImagePositionPatient=position(height, tilt).round(4).tolist(),
            RescaleSlope=1,
            **fields,
        )
        for name, height in zip(names, heights, strict=True)
    ]


def assert_in_place(volume, slices=12, offset=0):
    assert volume.voxels.shape == (slices, 32, 40)
    assert volume.voxels.dtype == np.int16
    indices = np.argwhere(np.ones(volume.voxels.shape))
    assert_allclose(volume.voxels.ravel(), hounsfield(volume.to_points(indices)) + offset, atol=1.01)


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_shuffled_slices_among_stray_files_and_a_scout(tmp_path, tilt):
    write_series(tmp_path / "sub folder", tilt=tilt)
    write_series(tmp_path / "scout", [0, 50], series=2)
    save(tmp_path / "screenshot.dcm", stored(0), uid.SecondaryCaptureImageStorage, series=3)
    (tmp_path / "notes.txt").write_text("hello")
    assert_in_place(read_scan(tmp_path))


@pytest.mark.parametrize(("compressor", "syntax"), [("JPEG2000", uid.JPEG2000Lossless), ("JPEG", uid.JPEGLosslessSV1)])
def test_compressed_slices(tmp_path, compressor, syntax):
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetImageIO("GDCMImageIO")
    writer.UseCompressionOn()
    writer.SetCompressor(compressor)
    for file in write_series(tmp_path):
        dataset = pydicom.dcmread(file)
        writer.SetFileName(str(file))
        writer.Execute(sitk.GetImageFromArray(dataset.pixel_array))
        packed = pydicom.dcmread(file)
        dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = packed["PixelData"], syntax
        assert packed.file_meta.TransferSyntaxUID == syntax
        dataset.save_as(file)
    assert_in_place(read_scan(tmp_path))
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("heights", "slices"),
    [(np.delete(HEIGHTS, [3, 7, 8]), 12), (np.r_[0:3:0.5, 3:12:2.0], 23)],
    ids=["holes", "uneven"],
)
def test_uneven_slices_are_interpolated_in_place(tmp_path, heights, slices):
    told = []
    write_series(tmp_path, heights, tilt=0.2)
    assert_in_place(read_scan(tmp_path, warn=told.append), slices)
    assert "interpolated" in told[0]


def test_a_large_gap_is_refused(tmp_path):
    write_series(tmp_path, np.r_[0:6, 14:20])
    with pytest.raises(InputError, match=r"gap of 9\.0 mm"):
        read_scan(tmp_path)


def test_copies_are_left_out(tmp_path):
    write_series(tmp_path / "one")
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    told = []
    assert_in_place(read_scan(tmp_path, warn=told.append))
    assert told == ["12 duplicate slices were left out"]


@pytest.mark.parametrize("field", ["series", "NominalPercentageOfCardiacPhase", "AcquisitionNumber"])
def test_several_series_or_phases_are_listed_to_choose_from(tmp_path, field):
    write_series(tmp_path / "a", SeriesDescription="systole", **{field: 40})
    write_series(tmp_path / "b", SeriesDescription="diastole", offset=100, **{field: 75})
    with pytest.raises(InputError, match=r"--series: 1 = 'CT systole', 12 slices; 2 = 'CT diastole'"):
        read_scan(tmp_path)
    assert_in_place(read_scan(tmp_path, series=2), offset=100)


def test_phases_that_nothing_tells_apart_are_never_mixed(tmp_path):
    write_series(tmp_path / "a")
    write_series(tmp_path / "b", offset=100)
    with pytest.raises(InputError, match="different images of one place"):
        read_scan(tmp_path)


def test_each_frame_of_a_multi_frame_file_has_its_own_place(tmp_path):
    heights = np.delete(HEIGHTS, 4)[::-1]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=ORIENTATION)],
        PixelMeasuresSequence=[item(PixelSpacing=SPACING)],
        PixelValueTransformationSequence=[item(RescaleIntercept=-1024, RescaleSlope=1, RescaleType="HU")],
    )
    frames = [item(PlanePositionSequence=[item(ImagePositionPatient=position(at).tolist())]) for at in heights]
    file = save(
        tmp_path / "enhanced.dcm",
        np.stack([stored(height) for height in heights]),
        uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )
    assert_in_place(read_scan(file))


def test_a_cut_slice_a_lone_slice_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="no grey DICOM slices"):
        read_scan(tmp_path)
    files = write_series(tmp_path)
    with pytest.raises(InputError, match="2D"):
        read_scan(files[0])
    files[5].write_bytes(files[5].read_bytes()[:-4])
    with pytest.raises(InputError, match="truncated"):
        read_scan(tmp_path)
