import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk

import dvasmesh
from drawn_scans import scan_of
from dvasmesh.cli.main import main
from dvasmesh.meshing.hex_mesh import Place
from dvasmesh.output.folder import FILES
from dvasmesh.tracing import ends, sparing
from small_vessels import fork, fork_lines, mask_of, swc_text

COARSE = ["--around", "16", "-o", "out"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tree.swc").write_text(swc_text(fork()))
    mask = mask_of(*fork_lines().values())
    noise = np.random.default_rng(0).normal(0, 20, mask.voxels.shape)
    dvasmesh.write_volume(mask, "mask.nii")
    dvasmesh.write_volume(replace(mask, voxels=np.pad(mask.voxels * np.abs(noise) / 80, 15)), "soft.nii")
    dvasmesh.write_volume(replace(mask, voxels=(400.0 * mask.voxels + noise).astype(np.int16)), "Jane Doe/scan.mha")


@pytest.fixture
def extractions(monkeypatch):
    """Put a known graph in place of the network's, and record the calls."""
    calls = []

    def extract_graph(scan, **choices):
        calls.append((scan, choices))
        return SimpleNamespace(graph=fork(), anatomy="coronary", device="cpu", warnings=["faint"], timings={"net": 1.0})

    monkeypatch.setitem(sys.modules, "dvasmesh.deformation.extraction", SimpleNamespace(extract_graph=extract_graph))
    return calls


def report():
    return json.loads(Path("out/report.json").read_text())


def modules_after(code):
    environment = os.environ | {"PYTHONPATH": str(Path(dvasmesh.__file__).parents[1])}
    script = f"import atexit, sys\natexit.register(lambda: print(*sys.modules))\n{code}"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_heavy_library():
    loaded = modules_after("import runpy\nsys.argv[1:] = ['--help']\nrunpy.run_module('dvasmesh', run_name='__main__')")
    assert "dvasmesh.cli.mesh" in loaded
    assert not loaded & {"numpy", "torch", "vtkmodules", "SimpleITK"}


def test_meshing_needs_only_what_slicer_bundles_and_no_opengl():
    loaded = modules_after(f"from dvasmesh.cli.main import main\nsys.exit(main({['mesh', 'mask.nii', *COARSE]}))")
    assert not loaded & {"torch", "matplotlib", "networkx", "skimage", "vtkmodules.vtkRenderingCore"}


def test_every_public_name_exists():
    assert all(getattr(dvasmesh, name).__name__ == name for name in dvasmesh.__all__)
    assert not hasattr(dvasmesh, "nothing")


def test_options_reach_the_mesh_and_the_graph_meshes_again_alike():
    options = ["--boundary-layers", "2", "--extension", "2", *COARSE]
    assert main(["mesh", "tree.swc", "--inlet", "-8", "9", "14", *options]) == 0
    first = report()
    assert (first["options"]["around"], first["options"]["boundary_layers"]) == (16, 2)
    (inlet,) = (face for face in first["faces"] if face["kind"] == "inlet")
    assert np.linalg.norm(np.subtract(inlet["centre"], [-8, 9, 14])) == pytest.approx(2 * 2.4, abs=0.05)
    assert main(["mesh", "out/graph.json", *options]) == 0
    assert (report()["faces"], report()["cells"]) == (first["faces"], first["cells"])
    assert main(["mesh", "out", "--extension", f"{inlet['name']}=1", *COARSE]) == 0
    assert report()["options"]["extensions"] == {inlet["name"]: 1}


def test_generate_writes_the_folder_without_the_scans_path(extractions):
    assert (
        main(
            ["generate", "Jane Doe/scan.mha", "--anatomy", "coronary", "--device", "cpu", "--branches", "main", *COARSE]
        )
        == 0
    )
    ((scan, choices),) = extractions
    assert (scan.voxels.dtype, choices["anatomy"], choices["device"]) == (np.int16, "coronary", "cpu")
    assert (report()["anatomy"], report()["warnings"], report()["timings"]["net"]) == ("coronary", ["faint"], 1)
    assert not any(word in Path("out", name).read_bytes() for name in FILES for word in (b"Jane", b"scan.mha"))


def test_trace_writes_a_mesh_and_its_ends_and_adds_to_an_earlier_graph():
    dvasmesh.write_volume(scan_of(*fork_lines().values()), "Jane Doe/fork.mha")
    assert main(["trace", "Jane Doe/fork.mha", "--seed", "5", "7", "-15", "--to", "14", "7", "18", *COARSE]) == 0
    assert {end["reason"] for end in report()["ends"]} == {ends.SEED, ends.TARGET}
    assert main(["trace", "Jane Doe/fork.mha", "--seed", "-5", "8.5", "11", "--onto", "out/graph.json", *COARSE]) == 0
    assert sorted(face["kind"] for face in report()["faces"]) == ["inlet", "outlet", "outlet", "wall"]
    assert not any(b"Jane" in Path("out", name).read_bytes() for name in FILES)


def test_generate_takes_an_image_in_memory_and_writes_nothing(extractions):
    before, stages = set(Path().rglob("*")), []
    image = sitk.ReadImage("Jane Doe/scan.mha")
    result = dvasmesh.generate(image, branches="main", options=dvasmesh.MeshOptions(around=16), progress=stages.append)
    assert result.is_valid
    assert extractions[0][0].sample(np.array([[5.0, 7, -10]])) > 300
    assert (stages[0], stages[-1]) == ("reading", "meshing")
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mesh", "absent.swc"], "absent.swc: no such file"),
        (["mesh", "tree.swc", "--around", "20"], "multiple of 8"),
        (["mesh", "tree.swc", "--spacing", "wide"], "--spacing"),
        (["mesh", "tree.swc", "--extension", "cap_none=3"], "cap_none"),
        (["mesh", "tree.swc", "--extension", "long"], "outlet_LAD=5"),
        (["mesh", "tree.swc", "--inlet", "0", "0", "nan"], "three numbers"),
        (["mesh", "tree.swc", "mask.nii"], "only input"),
        (["mesh", "Jane Doe/scan.mha"], "no label mask"),
        (["mesh", "mask.nii", "--label", "4"], "no label 4"),
        (["generate", "mask.nii"], "it is a mask"),
        (["generate", "cut.mha"], "truncated"),
        (["generate", "Jane Doe"], "no grey DICOM"),
        (["generate", "Jane Doe/scan.mha", "--branches", "some"], "invalid choice"),
        (["generate", "Jane Doe/scan.mha", "absent.nii"], "absent.nii"),
        (["generate", "soft.nii"], "a mask or a map"),
        (["trace", "Jane Doe/scan.mha"], "--seed"),
        (["trace", "Jane Doe/scan.mha", "--seed", "5", "7", "900"], "(5.0, 7.0, 900.0) is outside"),
        (["trace", "Jane Doe/scan.mha", "--seed", "5", "7", "0", "--max-length", "-1"], "above 0"),
        (["trace", "mask.nii", "--seed", "5", "7", "0"], "it is a mask"),
        (["draw"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(capfd, arguments, cause):
    Path("cut.mha").write_bytes(Path("Jane Doe/scan.mha").read_bytes()[:9000])
    assert main([*arguments, "-o", "out"]) == 2
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err
    assert not Path("out").exists()


def test_a_file_in_place_of_the_folder_is_kept(capfd):
    assert main(["mesh", "tree.swc", "-o", "tree.swc/out"]) == 2
    assert "tree.swc is a file" in capfd.readouterr().err


def test_any_verb_that_cannot_write_gives_one_line(monkeypatch, capfd):
    monkeypatch.setattr("dvasmesh.cli.template.run", lambda arguments: arguments.output.write_text("{}"))
    assert main(["template", "recipe.json", "-o", "tree.swc/template.json"]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "tree.swc" in line


def test_simulate_refuses_a_name_of_no_format_before_it_draws(monkeypatch, capfd):
    monkeypatch.setattr("dvasmesh.simulation.sample.sample_scan", lambda _: pytest.fail("a scan was drawn"))
    assert main(["simulate", "-o", "scan"]) == 2
    assert "error: scan: the name must end in" in capfd.readouterr().err


def test_a_label_map_without_a_scan_names_the_option(capfd):
    assert main(["export", "out", "--to", "labelmap", "-o", "labels"]) == 2
    assert "--scan" in capfd.readouterr().err


def test_an_invalid_mesh_exits_with_3_and_names_the_place(monkeypatch, capfd):
    place, mesh_graph = Place("invalid", "left at (9, 7, 8): inverted", "left", (9.0, 7.0, 8.0)), sparing.mesh_graph
    monkeypatch.setattr(sparing, "mesh_graph", lambda *given: replace(mesh_graph(*given), invalid=(place,)))
    assert main(["mesh", "tree.swc", *COARSE]) == 3
    assert str(place) in capfd.readouterr().err
    assert not Path("out/mesh.vtu").exists()
    assert Path("out/graph.json").exists()
