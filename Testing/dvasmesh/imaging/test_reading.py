import gc
import gzip
import itertools
import struct

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dvasmesh.errors import InputError
from dvasmesh.imaging.labels import select_labels
from dvasmesh.imaging.reading import as_volume, read_scan, write_volume
from dvasmesh.imaging.volume import Volume

VOXELS = np.random.default_rng(0).integers(-1000, 3000, (12, 14, 16)).astype(np.int16)
CLEAN = Volume.upright(VOXELS, np.array([-30.0, 12.0, 400.0]), np.array([0.4, 0.5, 1.25]))
SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]


def assert_same_in_the_patient(volume, truth):
    indices = np.argwhere(np.ones(truth.voxels.shape))
    found = volume.to_indices(truth.to_points(indices))
    assert_allclose(found, found.round(), atol=2e-3)
    assert np.array_equal(volume.voxels[tuple(found.round().astype(int).T)], truth.voxels.ravel())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_all_48_orientations_give_the_same_patient(tmp_path, suffix):
    path = tmp_path / f"scan{suffix}"
    write_volume(CLEAN, path)
    image = sitk.ReadImage(path)
    assert image.GetPixel(3, 2, 1) == VOXELS[3, 2, 1]
    for order in itertools.permutations(["LR", "PA", "SI"]):
        for letters in itertools.product(*order):
            sitk.WriteImage(sitk.DICOMOrient(image, "".join(letters)), path)
            assert_same_in_the_patient(read_scan(path), CLEAN)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_oblique_volume_survives_a_path_in_any_alphabet(tmp_path, suffix):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec([0.5, 0.9, -0.4]).as_matrix()
    oblique, path = Volume(VOXELS, turn @ CLEAN.affine), tmp_path / "новая папка" / f"扫描 1{suffix}"
    write_volume(oblique, path)
    volume = read_scan(path)
    gc.collect()
    assert volume.voxels.dtype == np.int16
    assert_same_in_the_patient(volume, oblique)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize("shear", [1e-3, 0.4])
def test_a_shear_is_kept(tmp_path, shear):
    affine = CLEAN.affine.copy()
    affine[1, 2] = shear
    write_volume(Volume(VOXELS, affine), tmp_path / "tilted.nrrd")
    assert_same_in_the_patient(read_scan(tmp_path / "tilted.nrrd"), Volume(VOXELS, affine))

    write_volume(CLEAN, tmp_path / "tilted.nii")
    raw = bytearray((tmp_path / "tilted.nii").read_bytes())
    struct.pack_into("<f", raw, 304, -shear)  # srow_y[2], in RAS
    for qform_code in (1, 0):
        struct.pack_into("<h", raw, 252, qform_code)
        (tmp_path / "tilted.nii").write_bytes(raw)
        assert_same_in_the_patient(read_scan(tmp_path / "tilted.nii"), Volume(VOXELS, affine))
    with pytest.raises(InputError, match="right angles"):
        write_volume(Volume(VOXELS, affine), tmp_path / "tilted.nii")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.97])
def test_a_truncated_file_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"scan{suffix}"
    write_volume(CLEAN, path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"truncated|not a readable image"):
        read_scan(path)


def test_a_gzip_file_in_several_members_is_whole(tmp_path):
    write_volume(CLEAN, tmp_path / "scan.nii")
    raw = (tmp_path / "scan.nii").read_bytes()
    (tmp_path / "parts.nii.gz").write_bytes(gzip.compress(raw[:2000]) + gzip.compress(raw[2000:]))
    assert_same_in_the_patient(read_scan(tmp_path / "parts.nii.gz"), CLEAN)


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("flat.png", sitk.Image(8, 8, sitk.sitkUInt8), "2D"),
        ("slice.nrrd", sitk.Image(8, 8, 1, sitk.sitkInt16), "2D"),
        ("colour.nrrd", sitk.Image([8, 8, 8], sitk.sitkVectorUInt8, 3), "3 values"),
        ("phases.nii", sitk.Image([8, 8, 8, 3], sitk.sitkInt16), "4D"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_volume_is_refused(tmp_path, name, image, cause):
    sitk.WriteImage(image, tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / name)


def test_a_header_past_the_limit_is_refused_before_reading(tmp_path):
    header = "NDims = 3\nDimSize = 4000 4000 4000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    (tmp_path / "huge.mha").write_text(header)
    with pytest.raises(InputError, match="past the limit"):
        read_scan(tmp_path / "huge.mha")


def test_nan_becomes_background_without_touching_the_callers_array():
    voxels, told = VOXELS.astype(np.float32), []
    voxels[1, 2, 3] = np.nan
    volume = as_volume(Volume(voxels, CLEAN.affine), warn=told.append)
    assert volume.voxels[1, 2, 3] == VOXELS.min()
    assert np.isnan(voxels[1, 2, 3])
    assert "NaN" in told[0]


def test_labels_are_chosen_and_a_scan_is_no_mask():
    voxels, told = np.zeros((4, 4, 4), np.uint8), []
    voxels[0, 0] = [1, 1, 2, 5]
    mask = Volume(voxels, np.eye(4))
    assert [select_labels(mask, label, told.append).voxels.sum() for label in (1, [1, 5], None)] == [2, 3, 4]
    assert told == ["took all of the labels 1, 2, 5 as vessel; --label chooses among them"]
    with pytest.raises(InputError, match="no label 3; it has 1, 2, 5"):
        select_labels(mask, 3, told.append)
    with pytest.raises(InputError, match="no label mask"):
        select_labels(CLEAN, None, told.append)
