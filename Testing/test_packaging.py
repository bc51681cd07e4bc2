import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from small_vessels import fork, swc_text

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "DVasMesh" / "dvasmesh"


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Return the scripts and packages folders of a fresh environment that has the wheel and borrows our libraries."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    venv.create(folder / "env")
    paths = sysconfig.get_paths(vars={"base": folder / "env", "platbase": folder / "env"})
    scripts, packages = Path(paths["scripts"]), Path(paths["purelib"])
    install = ["install", "--no-deps", "--no-index", "--no-compile", *folder.glob("*.whl")]
    run(sys.executable, "-m", "pip", "--python", scripts / Path(sys.executable).name, *install, cwd=folder)
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    return scripts, packages


def test_the_installed_command_meshes_outside_the_checkout(installed, tmp_path):
    scripts, packages = installed
    found = run(scripts / Path(sys.executable).name, "-c", "import dvasmesh; print(dvasmesh.__file__)", cwd=tmp_path)
    assert Path(found).is_relative_to(packages)
    (tmp_path / "tree.swc").write_text(swc_text(fork()))
    assert "hexahedra" in run(scripts / "dvasmesh", "mesh", "tree.swc", "--around", "16", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out" / "mesh.vtu").is_file()


def test_the_wheel_holds_all_code_weights_and_templates(installed):
    def files(folder):
        wanted = (".py", ".safetensors", ".json", ".npz", ".md")
        return {file.relative_to(folder) for file in folder.rglob("*") if file.suffix in wanted}

    assert files(installed[1] / "dvasmesh") == files(PACKAGE)


def test_the_lock_files_satisfy_the_declared_requirements(installed):
    text = (ROOT / "requirements.lock").read_text() + (ROOT / ".ci" / "requirements.lock").read_text()
    locked = dict(re.findall(r"^([\w-]+)==(\S+)$", text, re.MULTILINE))
    (distribution,) = Distribution.discover(name="dvasmesh", path=[str(installed[1])])
    assert len(distribution.requires) > 5
    for requirement in map(Requirement, distribution.requires):
        assert locked[canonicalize_name(requirement.name)] in requirement.specifier
