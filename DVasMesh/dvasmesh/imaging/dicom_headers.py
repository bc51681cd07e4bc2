"""Finding the stacks of slices among DICOM files. Only geometry and series fields are kept."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom

from dvasmesh.arrays import Floats

SAME_PLACE = 0.01  # mm; positions are stored as short decimals
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"
# Where one series holds several images of each place, one of these tells them apart.
_PHASE_KEYS = (
    "NominalPercentageOfCardiacPhase",
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "EchoNumbers",
    "AcquisitionNumber",
    "TriggerTime",
    "NominalCardiacTriggerDelayTime",
    "ImageType",
)
_FRAME_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "FrameContentSequence",
    "CardiacSynchronizationSequence",
)


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of one file.

    Attributes:
        position: the LPS position of the first pixel.
        steps: (3, 2) the LPS steps to the next row and to the next column.
        series: the series' number and identifier.
        phase: the values of the fields that can tell phases apart.
        complete: whether the file holds all its pixels.
    """

    path: Path
    frame: int
    shape: tuple[int, int]
    position: Floats
    steps: Floats
    series: tuple[int, str]
    description: str
    phase: tuple[str, ...]
    complete: bool

    @property
    def height(self) -> float:
        """The distance of the slice's plane from the origin."""
        normal = np.cross(self.steps[:, 1], self.steps[:, 0])
        return float(self.position @ normal / np.linalg.norm(normal))


def find_stacks(path: Path) -> list[list[Slice]]:
    """Return each run of parallel grey slices of one series and phase, sorted along its normal."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    stacks: dict[Any, list[list[Slice]]] = defaultdict(list)
    for found in (found for file in files for found in _read_slices(file)):
        alike = stacks[found.series, found.shape]
        parallel = next((stack for stack in alike if np.abs(stack[0].steps - found.steps).max() < 5e-4), None)
        if parallel is None:
            alike.append([found])
        else:
            parallel.append(found)
    in_order = (sorted(stack, key=lambda one: one.height) for key in sorted(stacks) for stack in stacks[key])
    return [phase for stack in in_order for phase in _split_phases(stack)]


def count_places(stack: list[Slice]) -> int:
    return 1 + int((np.diff([one.height for one in stack]) > SAME_PLACE).sum())


def _split_phases(stack: list[Slice]) -> list[list[Slice]]:
    """Split by the first field that leaves one image at each place, where most places have several."""
    places = count_places(stack)
    if len(stack) < 1.5 * places:
        return [stack]
    for field in range(len(_PHASE_KEYS)):
        phases = defaultdict(list)
        for one in stack:
            phases[one.phase[field]].append(one)
        if all(places / 2 < count_places(phase) == len(phase) for phase in phases.values()):
            return [phases[value] for value in sorted(phases, key=lambda text: (len(text), text))]
    return [stack]


def _read_slices(path: Path) -> list[Slice]:
    """Return nothing for a stray file: a report, a screenshot, an index, or no DICOM at all."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = file.read(132)
        if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):  # the preamble may be absent
            return []
        file.seek(0)
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            if header.SamplesPerPixel != 1 or "LOCALIZER" in header.get("ImageType", ()):
                return []
            frames = int(header.get("NumberOfFrames") or 1)
            complete = _holds_all_pixels(header, file, frames)
            return [_describe(path, header, frame, complete) for frame in range(frames)]
        except Exception:  # pydicom reports a malformed or missing field in many ways
            return []


def _describe(path: Path, header: Any, frame: int, complete: bool) -> Slice:
    # A multi-frame file keeps its geometry in groups: the frame's own, then those that all frames share.
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    groups = [*own, *header.get("SharedFunctionalGroupsSequence", [])]
    sources = [item for group in groups for name in _FRAME_GROUPS for item in group.get(name, [])] + [header]

    def value(name: str) -> Any:
        return next((source.get(name) for source in sources if name in source), None)

    along_row, along_column = np.array(value("ImageOrientationPatient"), float).reshape(2, 3)
    position = np.array(value("ImagePositionPatient"), float).reshape(3)
    if frame and not own:
        position += frame * float(value("SpacingBetweenSlices")) * np.cross(along_row, along_column)
    steps = np.c_[along_column, along_row] * np.array(value("PixelSpacing"), float).reshape(2)
    if not np.isfinite(position).all() or np.linalg.matrix_rank(steps) < 2:
        raise ValueError("the slice has no place in the patient")
    return Slice(
        path,
        frame,
        (int(header.Rows), int(header.Columns)),
        position,
        steps,
        (int(header.get("SeriesNumber") or 0), str(header.get("SeriesInstanceUID"))),
        f"{header.get('Modality', '')} {header.get('SeriesDescription') or ''}".strip(),
        tuple(str(value(name)) for name in _PHASE_KEYS),
        complete,
    )


def _holds_all_pixels(header: Any, rest: BinaryIO, frames: int) -> bool:
    """The decoder fills a file's missing end with zeros and reports nothing."""
    syntax = header.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    if syntax == pydicom.uid.DeflatedExplicitVRLittleEndian:
        return True  # reading the header has unpacked it all
    if syntax.is_transfer_syntax and syntax.is_compressed:
        return _END_OF_FRAGMENTS in rest.read()
    start = rest.tell() + (8 if syntax == pydicom.uid.ImplicitVRLittleEndian else 12)  # past the element's own header
    return rest.seek(0, 2) >= start + frames * header.Rows * header.Columns * header.BitsAllocated // 8
