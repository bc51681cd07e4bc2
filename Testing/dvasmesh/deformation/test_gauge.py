import numpy as np
import pytest

from dvasmesh.deformation.gauge import STEP, section_axes
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.refinement import gauged
from dvasmesh.graph import polyline
from dvasmesh.graph.stenoses import find_stenoses
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.models import SHIPPED
from dvasmesh.simulation.canvas import Canvas
from dvasmesh.simulation.scanner import Scanner

ALONG = np.arange(0, 50, STEP)
CURVE = polyline.respace(np.c_[0.6 * ALONG, 0.7 * ALONG, 8 * np.sin(ALONG / 16)], STEP)[: len(ALONG) - 8]


def narrowed(percent, length):
    profile = np.cos(np.pi * (np.abs(ALONG[: len(CURVE)] - 24) / length).clip(0, 0.5)) ** 2
    return np.c_[CURVE, 1.7 * (1 - percent / 100 * profile)]


def measured(truth, *, is_mr=False, calcium=None):
    """Return the shipped gauge's rows, from a first line that is 0.4 mm off."""
    rng = np.random.default_rng(0)
    canvas = Canvas(np.array([CURVE.min(axis=0) - 8, CURVE.max(axis=0) + 8]), 0.5, rng)
    tissue, blood, noise = (0.2, 1.0, 0.02) if is_mr else (-70, 420, 20)
    canvas.image += tissue
    if calcium is not None:
        canvas.paint_stroke(canvas.stroke(calcium[:-1], calcium[1:]), 1200)
    canvas.paint_stroke(canvas.stroke(truth[:-1], truth[1:]), blood)
    scanner = Scanner(np.array([0.4, 0.4, 0.6]), np.full(3, 0.45), 0.0, noise, 1.5, is_mr)
    scan = scanner.scan(canvas.volume(canvas.image), rng)
    gauge = Network.load(SHIPPED / ("cerebral" if is_mr else "coronary")).gauge
    first = truth[4:-4, :3] + 0.4 * section_axes(truth)[4:-4, 0]
    return gauged(first, lambda line: gauge.measure(scan, (0.0, 1.0) if is_mr else None, line))[:, :4]


@pytest.mark.parametrize("is_mr", [False, True])
@pytest.mark.parametrize(("percent", "length"), [(35, 8), (50, 6), (75, 12)])
def test_a_stenosis_is_graded_within_ten_points(percent, length, is_mr):
    truth = narrowed(percent, length)
    rows = measured(truth, is_mr=is_mr)
    (stenosis,) = find_stenoses(VesselGraph.from_branches([("LAD", rows)]))
    assert stenosis.diameter_percent == pytest.approx(percent, abs=10)
    assert np.linalg.norm(rows[:, :3] - truth[4:-4, :3], axis=1).mean() < 0.12


def test_calcium_in_the_wall_is_neither_lumen_nor_a_stenosis():
    truth = narrowed(0, 1)
    calcium = np.c_[CURVE[40:52] + 2.3 * section_axes(CURVE)[40:52, 1], np.full(12, 0.8)]
    assert measured(truth, calcium=calcium)[:, 3] == pytest.approx(1.7, abs=0.2)


def test_an_ectasia_of_8_mm_is_measured():
    assert measured(narrowed(-135, 30))[:, 3].max() == pytest.approx(4.0, abs=0.35)


def test_the_axes_of_sections_do_not_twist():
    turns = np.linspace(0, 12, 200)
    helix = np.c_[4 * np.cos(turns), 4 * np.sin(turns), 2 * turns]
    u, v = section_axes(helix).transpose(1, 0, 2)
    assert np.abs(np.einsum("ij,ij->i", u[:-1], v[1:])).max() < 3e-3  # a Frenet frame turns by 0.027
    assert np.einsum("ij,ij->i", np.cross(u, v), polyline.tangents(helix))[5:-5] == pytest.approx(1, abs=1e-3)
