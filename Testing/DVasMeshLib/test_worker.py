"""The worker when Slicer itself goes away."""

import subprocess
from pathlib import Path

import DVasMesh
from DVasMeshLib.job import STAGE_PREFIX, Job
from DVasMeshLib.volumes import add_volume, scan_of


def test_an_abandoned_worker_cleans_up_and_ends(launcher, volume, temporary_folder):
    launcher.behave("wait")
    job = Job.create(scan_of(volume), None)
    command = [launcher.path, "-m", "DVasMeshLib.worker", job.folder]
    with subprocess.Popen(command, cwd=Path(DVasMesh.__file__).parent, stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert f"{STAGE_PREFIX}locating the vessels\n" in worker.stdout
            worker.stdout.close()  # all that a crash of Slicer does to the worker
            worker.wait(10)
        finally:
            launcher.release()  # or leaving the block would wait for ever
    assert not job.folder.exists()


def test_a_scan_is_the_same_after_a_trip_through_the_scene(volume):
    scan = scan_of(volume)
    again = scan_of(add_volume(scan, "copy"))
    assert (again.voxels == scan.voxels).all()
    assert (again.affine == scan.affine).all()
