"""The module as Slicer loads, tests and installs it."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import pytest

import DVasMesh
from DVasMeshLib import process
from DVasMeshLib.result import VesselResult
from stand_ins.scripted_module import ModuleParent

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_the_shipped_model_meshes_the_sample_scan(temporary_folder):
    """The module's own test, with nothing substituted: it expects curves named LM, LAD, LCX and RCA."""
    (test,) = unittest.defaultTestLoader.loadTestsFromTestCase(DVasMesh.DVasMeshTest)
    test.debug()


def test_slicer_finds_one_module_and_its_icon():
    assert [path.name for path in (ROOT / "DVasMesh").glob("*.py")] == ["DVasMesh.py"], "Slicer runs each at start-up"
    assert DVasMesh.DVasMesh(ModuleParent()).parent.title == "DVasMesh"
    assert (ROOT / "DVasMesh/Resources/Icons/DVasMesh.svg").is_file()


def test_the_panel_opens_with_only_what_slicer_bundles():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torch_geometric", "safetensors", "skimage", "matplotlib", "networkx"]))
sys.path[:0] = ["DVasMesh", "Testing"]
from stand_ins import desktop
desktop.install()
import DVasMesh, qt
parent = qt.QWidget()
layout = qt.QVBoxLayout(parent)
DVasMesh.DVasMeshWidget(parent).setup()
print(layout.count())
"""
    opened = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=False)
    assert opened.stdout.split() == ["1"], opened.stderr


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The source and the installed copy of a module to which weights have just been added."""
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    source, build, prefix = tmp_path / "source", tmp_path / "build", tmp_path / "Slicer extensions"
    shutil.copytree(ROOT / "DVasMesh", source / "DVasMesh", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    shutil.copy(ROOT / "CMakeLists.txt", source)
    for name in ("models/new/weights.safetensors", "__pycache__/stale.pyc"):
        (path := source / "DVasMesh/dvasmesh" / name).parent.mkdir(parents=True)
        path.touch()
    subprocess.run(["cmake", "-S", source, "-B", build, f"-DSlicer_DIR={ROOT}/Testing/stand_ins/cmake"], check=True)
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    monkeypatch.setattr(process, "_MODULE_FOLDER", prefix / "qt-scripted-modules")
    return source / "DVasMesh", prefix / "qt-scripted-modules"


def test_cmake_installs_every_file_and_the_worker_runs_from_there(installed, module, volume, launcher):
    source, copy = installed
    assert files_under(source) - files_under(copy) == {Path("CMakeLists.txt"), Path("dvasmesh/__pycache__/stale.pyc")}
    module.generate()
    assert Path(launcher.seen["engine"]).is_relative_to(copy)
    assert VesselResult.of_volume(volume)[0].model
