"""Installs what the network needs into Slicer's Python, and leaves Slicer's own packages as they are."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import slicer.util
from packaging.requirements import Requirement

# Lower bounds only: every extension shares this Python, and on macOS torch stops at 2.2.
REQUIREMENTS = tuple(map(Requirement, ("torch>=2.2", "torch-geometric>=2.5", "safetensors>=0.4")))
_SLICERS_OWN = ("numpy", "scipy", "vtk", "SimpleITK", "pydicom", "pillow", "requests", "packaging", "pip")


class InstallError(RuntimeError):
    """The packages cannot be had. The message says what to do."""


def missing_requirements() -> list[Requirement]:
    """Return what has to be installed. Only metadata is read, so torch stays out of Slicer's own process."""
    is_intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64")
    if is_intel_mac and not _is_met(Requirement("numpy<2")):
        raise InstallError(
            "The PyTorch that runs in Slicer on macOS needs numpy 1, and this Slicer has a newer one. Use the dvasmesh "
            "command, or run slicer.util.pip_install('numpy<2') in the Python console and restart Slicer."
        )
    importlib.invalidate_caches()
    return [requirement for requirement in REQUIREMENTS if not _is_met(requirement)]


def install_question(missing: list[Requirement]) -> str:
    question = (
        f"Generate Mesh needs {', '.join(requirement.name for requirement in missing)}. Download and install now? "
        "This is done once, needs an internet connection and can take several minutes."
    )
    if _torch_among(missing):
        question += " PyTorch takes up to several gigabytes."
        if not _has_pytorch_extension():
            question += (
                "\n\nFor a PyTorch that suits your NVIDIA graphics card, cancel and first add the PyTorch extension "
                "in the Extensions Manager."
            )
    return question


def install(missing: list[Requirement]) -> None:
    try:
        with _slicers_packages_held():
            if (torch := _torch_among(missing)) and _has_pytorch_extension():
                logic = importlib.import_module("PyTorchUtils").PyTorchUtilsLogic()
                logic.installTorch(askConfirmation=False, torchVersionRequirement=str(torch.specifier))
            if rest := missing_requirements():
                slicer.util.pip_install([str(requirement) for requirement in rest])
    except Exception as error:  # the PyTorch extension and pip raise many kinds
        raise InstallError(
            "The installation failed. Check the internet connection and the free disk space, then press Generate Mesh "
            "again. The Python console shows the cause."
        ) from error
    if missing_requirements():
        raise InstallError("The installation is not complete. Restart Slicer and press Generate Mesh again.")


@contextmanager
def _slicers_packages_held() -> Iterator[None]:
    """Constrain every pip that starts meanwhile. The PyTorch extension takes no constraints as an argument."""
    pins = [f"{name}=={version}" for name in _SLICERS_OWN if (version := _installed_version(name))]
    earlier = os.environ.get("PIP_CONSTRAINT")
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(pins), encoding="utf-8")
        os.environ["PIP_CONSTRAINT"] = f"{earlier or ''} {constraints.as_uri()}".strip()  # pip splits this at spaces
        try:
            yield
        finally:
            del os.environ["PIP_CONSTRAINT"]
            if earlier is not None:
                os.environ["PIP_CONSTRAINT"] = earlier


def _torch_among(requirements: list[Requirement]) -> Requirement | None:
    return next((requirement for requirement in requirements if requirement.name == "torch"), None)


def _has_pytorch_extension() -> bool:
    return importlib.util.find_spec("PyTorchUtils") is not None


def _is_met(requirement: Requirement) -> bool:
    version = _installed_version(requirement.name)
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def _installed_version(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None
