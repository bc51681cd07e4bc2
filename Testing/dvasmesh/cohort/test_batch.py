import csv
import logging
import os
import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster, WorkerPlugin

from dvasmesh.cli.main import main
from dvasmesh.cohort import cluster as clusters
from dvasmesh.cohort.listing import Case, is_same_input, list_cases
from dvasmesh.cohort.work import run_case
from dvasmesh.graph.vessel_graph import VesselGraph
from small_vessels import line, narrowed, swc_text

COARSE = ["--mesh", "--around", "8", "--boundary-layers", "0"]


def write_tube(path, percent=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = narrowed(line((0, 0, 0), (0, 0, 40), 2.0), 20, percent, 8)
    path.write_text(swc_text(VesselGraph.from_branches([("", rows)])))


def summary(folder):
    with (folder / "summary.csv").open(newline="", encoding="utf-8-sig") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **settings) as started:
        yield started


@pytest.fixture
def run(cluster, tmp_path):
    def run(*more):
        address = cluster.scheduler_address
        return main(["batch", str(tmp_path / "Jane Doe"), "-o", str(tmp_path / "out"), "--scheduler", address, *more])

    return run


def test_a_cohort_goes_past_a_bad_case_and_skips_finished_ones(run, tmp_path, capsys):
    cohort, out = tmp_path / "Jane Doe", tmp_path / "out"
    write_tube(cohort / "case_10.swc", 60)
    write_tube(cohort / "=a&b.swc")
    (cohort / "case_2.swc").write_text("no tree")
    assert run(*COARSE) == 3
    assert "[3/3" in capsys.readouterr().out
    rows = summary(out)
    assert [(name, row["status"]) for name, row in rows.items()] == [
        ("'=a&b", "valid"),
        ("case_2", "failed"),
        ("case_10", "valid"),
    ]
    assert float(rows["case_10"]["tightest_percent"]) == pytest.approx(60, abs=1)
    assert rows["case_2"]["problem"]
    page = (out / "gallery.html").read_text("utf-8")
    assert 'src="./%3Da%26b/preview.png"' in page
    assert "<td>=a&amp;b</td>" in page
    assert not any(b"Jane" in file.read_bytes() for file in out.rglob("*.*") if file.is_file())

    written = (out / "=a&b/mesh.vtu").stat().st_mtime_ns
    write_tube(cohort / "case_2.swc")
    write_tube(cohort / "case_10.swc", 40)
    assert run(*COARSE) == 0
    assert "3 cases, 1 finished earlier" in capsys.readouterr().out
    assert (out / "=a&b/mesh.vtu").stat().st_mtime_ns == written
    assert float(summary(out)["case_10"]["tightest_percent"]) == pytest.approx(40, abs=1)

    assert run(*COARSE, "--spacing", "1") == 2
    assert "other settings, listed in batch.json" in capsys.readouterr().err


def test_a_worker_killed_in_mid_run_loses_no_case(run, cluster, tmp_path):
    class Killer(WorkerPlugin):
        """Kills the first worker that is about to write case 3's preview, when half of its files exist."""

        def setup(self, worker):
            from dvasmesh.output import preview

            write = preview.write_preview

            def dying(result, path):
                if result.stenoses and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").write_text(str(os.getpid()))
                    psutil.Process().kill()
                write(result, path)

            preview.write_preview = dying

    for number in range(6):
        write_tube(tmp_path / f"Jane Doe/{number}.swc", 50 * (number == 3))
    with cluster.get_client() as client:
        client.register_plugin(Killer())
    assert run(*COARSE) == 0
    assert not psutil.pid_exists(int((tmp_path / "killed").read_text()))
    assert [row["status"] for row in summary(tmp_path / "out").values()] == ["valid"] * 6
    assert len(list((tmp_path / "out").glob("*/mesh.vtu"))) == 6
    assert not list((tmp_path / "out").rglob(".*"))


def test_a_case_that_kills_every_worker_fails_alone(cluster, monkeypatch):
    def work(is_deadly):
        time.sleep(0.05)
        return psutil.Process().kill() if is_deadly else ""

    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 1)
    with clusters.connected(cluster.scheduler_address, None, 3) as client:
        calls = {"before": (False,), "deadly": (True,), "after": (False,)}
        problems = dict(clusters.as_finished(client, work, calls, print))
    assert "died" in problems.pop("deadly")
    assert problems == {"before": "", "after": ""}


def test_the_default_cluster_listens_to_this_machine_alone():
    with clusters.connected(None, 1, 5) as client:
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        open_to = {each.laddr.ip for one in processes for each in one.net_connections() if each.status == "LISTEN"}
    assert open_to == {"127.0.0.1"}


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch, capsys):
    write_tube(tmp_path / "a.swc")
    monkeypatch.setattr(clusters, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["batch", str(tmp_path), "-o", str(tmp_path / "out"), "--scheduler", address, *COARSE]) == 2
    assert "no Dask scheduler" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_unforeseen_error_says_nothing_of_the_patient(tmp_path, monkeypatch):
    monkeypatch.setattr("dvasmesh.api.mesh", np.load)
    problem = run_case(tmp_path / "Jane Doe", tmp_path / "out", True, {})
    assert problem.startswith("FileNotFoundError")
    assert "Jane" not in problem


def test_cases_are_named_after_their_files_and_folders(tmp_path):
    files = ["a.nii.gz", "a_label.nii.gz", "b/Jane_Doe.nrrd", "c/study/1.dcm", "notes.txt", "out/a/graph.json"]
    files += ["imagesTr/d_0000.mha", "imagesTr/e_0000.mha", "labelsTr/d.mha"]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    cases = list_cases([tmp_path], tmp_path / "out", takes_vessels=False)
    assert {case.name: case.path.relative_to(tmp_path) for case in cases} == {
        "a": Path(files[0]),
        "b": Path(files[2]),
        "c": Path("c"),
        "d": Path(files[6]),
        "e": Path(files[7]),
    }


@pytest.mark.parametrize(("case", "file"), [("a.nii", "a.nii"), ("a.mhd", "a.raw"), (".", "a.raw")])
def test_one_changed_voxel_makes_another_input_and_a_new_date_does_not(tmp_path, case, file):
    for name in ("a.nii", "a.mhd", "a.raw"):
        (tmp_path / name).write_bytes(bytes(2**21))
    signature = Case("a", tmp_path / case).signature
    first = signature()
    os.utime(tmp_path / file, (0, 0))
    assert is_same_input(first, signature(first))
    (tmp_path / file).write_bytes(bytes(2**21 - 1) + b"\1")
    assert not is_same_input(first, signature(first))


def test_a_file_of_the_wrong_kind_is_refused_without_its_path(tmp_path):
    (source := tmp_path / "Jane Doe.stl").touch()
    assert run_case(source, tmp_path / "out", True, {}).startswith("centerlines must be")
