"""First use, with a pip that only keeps notes."""

import os
import platform
import subprocess
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
import slicer.util
from packaging.requirements import Requirement

from DVasMeshLib import installer


class Packages:
    def __init__(self):
        self.versions = {"numpy": "2.4.6", "scipy": "1.17.1", "SimpleITK": "2.5.5", "pillow": "12.2.0"}
        self.calls = []
        self.is_offline = False

    def install(self, requirements, tool="pip"):
        constraints = Path(url2pathname(urlparse(os.environ["PIP_CONSTRAINT"].split()[-1]).path)).read_text().split()
        assert {"numpy==2.4.6", "scipy==1.17.1", "SimpleITK==2.5.5", "pillow==12.2.0"} == set(constraints)
        names = [Requirement(requirement).name for requirement in requirements]
        self.calls.append((tool, names))
        if self.is_offline:
            raise subprocess.CalledProcessError(1, "pip install")
        self.versions |= dict.fromkeys(names, "9.0+cpu")


@pytest.fixture
def packages(monkeypatch):
    packages = Packages()
    monkeypatch.setattr(installer, "_installed_version", packages.versions.get)
    monkeypatch.setattr(slicer.util, "pip_install", packages.install)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.delenv("PIP_CONSTRAINT", raising=False)
    return packages


def test_nothing_is_installed_or_run_without_consent(module, volume, dialogs, packages):
    dialogs.answer = False
    module.ui.generateButton.click()
    assert "torch, torch-geometric, safetensors" in dialogs.questions[0]
    assert (packages.calls, dialogs.errors, module.widget.logic.is_running) == ([], [], False)


def test_only_what_is_missing_or_too_old_is_installed_and_the_run_follows(module, volume, dialogs, packages):
    packages.versions |= {"torch": "2.2.2+cu118", "torch-geometric": "2.0.4"}
    module.ui.generateButton.click()
    assert packages.calls == [("pip", ["torch-geometric", "safetensors"])]
    assert module.widget.logic.is_running
    assert "PIP_CONSTRAINT" not in os.environ


def test_a_failed_installation_can_be_tried_again(module, volume, dialogs, packages):
    packages.is_offline = True
    module.ui.generateButton.click()
    assert "internet connection" in dialogs.errors[0]
    assert not module.widget.logic.is_running
    packages.is_offline = False
    module.ui.generateButton.click()
    assert module.widget.logic.is_running


def test_torch_comes_through_the_pytorch_extension(packages, monkeypatch):
    class PyTorchUtilsLogic:
        def installTorch(self, askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
            packages.install([f"torch{torchVersionRequirement}"], "extension")

    extension = ModuleType("PyTorchUtils")
    extension.__spec__, extension.PyTorchUtilsLogic = ModuleSpec("PyTorchUtils", None), PyTorchUtilsLogic
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
    monkeypatch.setenv("PIP_CONSTRAINT", "theirs.txt")
    installer.install(installer.missing_requirements())
    assert packages.calls == [("extension", ["torch"]), ("pip", ["torch-geometric", "safetensors"])]
    assert os.environ["PIP_CONSTRAINT"] == "theirs.txt"


def test_macos_is_told_about_numpy_before_any_download(packages, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(installer.InstallError, match="needs numpy 1"):
        installer.missing_requirements()
    packages.versions["numpy"] = "1.26.4"
    assert len(installer.missing_requirements()) == 3


def test_the_requirements_are_those_of_the_package():
    declared = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert [requirement for requirement in installer.REQUIREMENTS if f'"{requirement}"' not in declared] == []
