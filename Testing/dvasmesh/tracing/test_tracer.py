import numpy as np
import pytest
from scipy.spatial import KDTree

from drawn_scans import CT, MR, scan_of
from dvasmesh.errors import InputError
from dvasmesh.evaluation.tubes import Samples
from dvasmesh.formats.inputs import read_vessels
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_lines
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.imaging.reading import read_scan
from dvasmesh.imaging.volume import Volume
from dvasmesh.tracing import ends
from dvasmesh.tracing.fronts import Rules
from dvasmesh.tracing.options import METHODS, TraceOptions
from dvasmesh.tracing.tracer import Tracer
from small_vessels import fork_lines, line, narrowed, topology

FORK = fork_lines()
TUBE = line((0, 0, 0), (12, 8, 55), 1.8)


def covered(graph, rows):
    """Return the share of a line, less its rounded ends, that has the graph within half a radius."""
    along = polyline.arc_lengths(rows)
    rows = rows[(along > 2 * rows[0, 3] + 1) & (along < along[-1] - 2 * rows[-1, 3] - 1)]
    dense = np.concatenate([np.linspace(*graph.points[edge], 8) for edge in graph.edges])
    return (KDTree(dense).query(rows[:, :3])[0] < 0.5 * rows[:, 3] + 0.1).mean()


def strays(graph, *lines):
    rows = np.concatenate(lines)
    distances, nearest = KDTree(rows[:, :3]).query(graph.points)
    return (distances > rows[nearest, 3] + 0.5).sum()


def reason_near(trace, point):
    return min(trace.ends, key=lambda end: np.linalg.norm(np.subtract(end.position, point[:3]))).reason


@pytest.fixture(scope="module")
def fork_tracer():
    return Tracer(scan_of(*FORK.values()), device="cpu")


@pytest.fixture(scope="module")
def tube_tracer():
    return Tracer(scan_of(TUBE), device="cpu")


@pytest.mark.parametrize("look", [CT, MR], ids=["CT", "MR"])
@pytest.mark.parametrize("radius", [0.7, 2.0, 6.0, 18.0])
def test_an_off_centre_seed_gives_the_whole_tube_at_any_calibre(radius, look):
    tube = line((0, 0, 0), np.array([3, 2, 14]) * (radius + 1), radius, step=radius / 3)
    scan = scan_of(tube, look=look, spacing=max(0.35, radius / 5), margin=3 * radius + 4)
    graph = Tracer(scan).trace(tube[len(tube) // 2, :3] + (0.6 * radius, 0, 0)).graph
    assert topology(graph) == (1, 2, 0)
    assert covered(graph, tube) > 0.95
    assert np.median(graph.radii) == pytest.approx(radius, rel=0.1, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("start", list(FORK))
def test_a_fork_is_found_from_each_of_its_arms(fork_tracer, method, start):
    trace = fork_tracer.trace(FORK[start][20, :3], options=TraceOptions(method))
    graph = trace.graph
    assert topology(graph) == (1, 3, 0)
    assert min(covered(graph, rows) for rows in FORK.values()) > 0.9
    assert np.linalg.norm(graph.points[graph.degrees == 3][0] - (5, 7, 0)) < 2
    assert graph.points[graph.inlets, 2] == pytest.approx([-20], abs=4)
    assert sorted(end.position for end in trace.ends) == sorted(map(tuple, graph.points[graph.ends]))
    assert all(graph.branch_names)


def test_the_order_and_direction_of_a_scans_axes_change_nothing(fork_tracer):
    scan = fork_tracer.volume
    reverse = np.diag([-1.0, 1, 1, 1])
    reverse[0, 3] = scan.voxels.shape[2] - 1
    turned = Volume(scan.voxels.astype(np.float32).transpose(2, 0, 1)[::-1], scan.affine[:, [2, 0, 1, 3]] @ reverse)
    one, other = (tracer.trace((5, 7, -10)).graph for tracer in (fork_tracer, Tracer(turned, device="cpu")))
    assert topology(one) == topology(other)
    assert np.median(KDTree(one.points).query(other.points)[0]) < 0.3


def test_a_loop_is_closed():
    angles = np.linspace(0, 2 * np.pi, 160)
    ring = np.c_[12 * np.cos(angles), 12 * np.sin(angles), 2 * np.sin(angles), np.full(160, 1.3)]
    stem = line((12, 0, 0), (32, 0, 4), 1.6)
    assert topology(Tracer(scan_of(ring, stem)).trace((24, 0, 2.4)).graph) == (1, 1, 1)


@pytest.mark.parametrize(("plaque", "tolerance"), [(40, 0.2), (1200, 0.4)], ids=["soft", "calcified"])
def test_a_stenosis_is_passed_and_measured(plaque, tolerance):
    tube = narrowed(TUBE, at=28, percent=60, length=14)
    calcium = line(tube[52, :3] + (1.7, 0, 0), tube[62, :3] + (1.7, 0, 0), 0.9)
    graph = (
        Tracer(scan_of(tube, others=[(calcium, plaque)]))
        .trace(tube[15, :3], options=TraceOptions(min_radius=1.2))
        .graph
    )
    assert topology(graph) == (1, 2, 0)
    assert graph.edge_lengths.sum() > 50
    assert graph.radii[np.linalg.norm(graph.points - tube[56, :3], axis=1) < 4].min() == pytest.approx(
        0.72, abs=tolerance
    )


def test_a_gap_is_crossed_only_with_a_warning_and_low_confidence():
    trace = Tracer(scan_of(TUBE[:52], TUBE[66:])).trace(TUBE[15, :3])
    assert covered(trace.graph, TUBE) > 0.9
    assert [text for text in trace.warnings if "gap" in text]
    assert trace.graph.confidence[np.linalg.norm(trace.graph.points - TUBE[59, :3], axis=1).argmin()] < 0.3


def test_a_long_gap_ends_the_vessel():
    trace = Tracer(scan_of(TUBE[:40], TUBE[85:])).trace(TUBE[15, :3])
    assert strays(trace.graph, TUBE[:42]) == 0
    assert reason_near(trace, TUBE[40]) == ends.FADED


@pytest.mark.parametrize(
    ("neighbour", "value"),
    [
        (line((4.6, 0, 0), (16.6, 8, 55), 1.8), 400),
        (line((-10, 7.2, 28), (22, 7.2, 28), 1.8), 150),
        (line((15, 4, 26), (15.5, 4, 28), 6.5), 400),
        (line((6, -10, 28), (6, -2, 28), 3.5), 1000),
    ],
    ids=["artery beside", "vein across", "chamber", "bone"],
)
def test_it_keeps_out_of_its_neighbours(neighbour, value):
    graph = Tracer(scan_of(TUBE, others=[(neighbour, value)])).trace(TUBE[15, :3]).graph
    assert covered(graph, TUBE) > 0.95
    assert strays(graph, TUBE) == 0


class TestOstium:
    AORTA, BRANCH = line((0, 0, -38), (0, 0, 38), 10.0, step=2), line((0, 0, 0), (42, 6, 10), 2.2)

    @pytest.fixture(scope="class")
    @classmethod
    def tracer(cls):
        return Tracer(scan_of(cls.AORTA, cls.BRANCH, spacing=0.8))

    def test_a_small_vessel_stops_there_and_is_fed_from_there(self, tracer):
        trace = tracer.trace(self.BRANCH[65, :3])
        (inlet,) = trace.graph.points[trace.graph.inlets]
        assert np.hypot(*inlet[:2]) == pytest.approx(11, abs=2.5)
        assert reason_near(trace, inlet) == ends.OSTIUM
        assert trace.graph.radii.max() < 3

    def test_the_large_vessel_takes_the_small_one(self, tracer):
        graph = tracer.trace((0, 0, -20)).graph
        assert topology(graph) == (1, 3, 0)
        assert covered(graph, self.BRANCH[26:]) > 0.9

    def test_the_least_radius_leaves_it_out(self, tracer):
        assert topology(tracer.trace((0, 0, -20), options=TraceOptions(min_radius=4)).graph) == (1, 2, 0)

    def test_a_seed_at_the_mouth_still_ends_there(self, tracer):
        assert reason_near(tracer.trace(self.BRANCH[27, :3]), self.BRANCH[20]) == ends.OSTIUM

    def test_seeds_on_both_sides_give_one_tree(self, tracer):
        assert topology(tracer.trace([self.BRANCH[45, :3], (0, 0, -20)]).graph) == (1, 3, 0)

    def test_the_large_vessel_joins_an_earlier_small_one_and_feeds_it(self, tracer):
        graph = tracer.trace((0, 0, -20), onto=VesselGraph.from_branches([("RCA", self.BRANCH[24:])])).graph
        assert topology(graph) == (1, 3, 0)
        assert graph.radii[graph.inlets] == pytest.approx([10], abs=3)
        assert np.abs(branch_lines(graph)["RCA"][:, 2]).max() < 12

    def test_a_route_may_pass_it(self, tracer):
        graph = tracer.trace(self.BRANCH[65, :3], target=(0, 0, 30)).graph
        assert topology(graph) == (1, 2, 0)
        assert graph.radii.max() == pytest.approx(10, rel=0.15)


def test_a_route_runs_from_the_seed_to_the_target_alone(fork_tracer):
    seed, target = FORK["trunk"][10, :3], FORK["right"][30, :3]
    trace = fork_tracer.trace(seed, target=target)
    (rows,) = branch_lines(trace.graph).values()
    assert rows[[0, -1], :3] == pytest.approx(np.array([seed, target]), abs=1)
    assert (reason_near(trace, seed), reason_near(trace, target)) == (ends.SEED, ends.TARGET)


@pytest.mark.parametrize(
    ("row", "limit", "message"),
    [(10, None, "less than the vessel's radius"), (100, 18, "within the length limit"), (100, 30, "over the length")],
)
def test_a_route_of_no_length_or_past_the_limit_is_refused(tube_tracer, row, limit, message):
    with pytest.raises(InputError, match=message):
        tube_tracer.trace(TUBE[10, :3], target=TUBE[row, :3], options=TraceOptions(max_length=limit))


def test_a_stopped_route_says_that_it_is_unfinished(tube_tracer):
    trace = tube_tracer.trace(TUBE[10, :3], target=TUBE[100, :3], watch=lambda _: np.False_)
    assert trace.warnings == ["the trace was stopped before the route reached the target"]


@pytest.mark.parametrize("row", [50, 51, 62, 90])
def test_two_seeds_in_one_vessel_give_it_once(tube_tracer, row):
    assert topology(tube_tracer.trace(TUBE[[50, row], :3]).graph) == (1, 2, 0)


@pytest.mark.parametrize(
    ("choices", "cause"), [({"min_radius": 3}, "least radius is 3 mm"), ({"max_length": 0.1}, "limit of 0.1 mm")]
)
def test_a_limit_that_leaves_nothing_is_named(tube_tracer, choices, cause):
    with pytest.raises(InputError, match=cause):
        tube_tracer.trace(TUBE[50, :3], options=TraceOptions(**choices))


def test_a_seed_that_gives_nothing_is_named_though_another_gives_a_vessel():
    thin = line((16, 0, 0), (28, 8, 55), 0.8)
    trace = Tracer(scan_of(TUBE, thin)).trace([TUBE[50, :3], thin[50, :3]], options=TraceOptions(min_radius=1.3))
    (warning,) = trace.warnings
    assert "from the seed (21.3, 3.5, 24.1)" in warning


def test_a_target_in_another_vessel_is_refused():
    other = TUBE + np.array([18, 0, 0, 0])
    with pytest.raises(InputError, match="no route from the seed"):
        Tracer(scan_of(TUBE, other)).trace(TUBE[30, :3], target=other[30, :3])


def test_a_real_aorta_is_traced_into_both_iliacs_and_its_dim_background_is_refused(shared_data):
    tracer = Tracer(read_scan(shared_data / "aorta-mra" / "aorta.mha"))
    truth = read_vessels(shared_data / "aorta-mra" / "aorta-centerline.vtp", space="ras")
    found = Samples.of(tracer.trace(truth.points[truth.radii.argmax()]).graph)
    distances, nearest = found.nearest(truth.points)
    assert (distances < truth.radii / 2).mean() > 0.95
    assert np.abs(found.radii[nearest] / truth.radii - 1).mean() < 0.15
    with pytest.raises(InputError, match="is in no vessel"):
        tracer.trace((-256.9, -170.6, 22.0))


def test_an_end_that_meets_a_vessel_without_joining_it_says_so(fork_tracer):
    onto = VesselGraph.from_branches([("A", np.r_[FORK["trunk"], FORK["left"][1:]]), ("B", FORK["right"][:24:-1])])
    trace = fork_tracer.grow(onto, TraceOptions(), Rules(closes_loops=lambda _: False))
    assert ends.TOUCHES in {end.reason for end in trace.ends}


def test_the_length_limit_holds_both_ways(tube_tracer):
    trace = tube_tracer.trace(TUBE[56, :3], options=TraceOptions(max_length=12))
    assert trace.graph.edge_lengths.sum() == pytest.approx(24, abs=1.5)
    assert [end.reason for end in trace.ends] == [ends.TOO_LONG] * 2


def test_a_vessel_is_followed_to_the_edge_of_the_scan(tube_tracer):
    scan = Volume(tube_tracer.volume.voxels[:, :, :100], tube_tracer.volume.affine)
    trace = Tracer(scan).trace(TUBE[20, :3])
    assert trace.graph.points[:, 2].max() == pytest.approx(scan.bounds[1, 2], abs=0.6)
    assert reason_near(trace, TUBE[-1]) == ends.SCAN_EDGE
    from_the_edge = Tracer(scan).trace(TUBE[-1, :3] * scan.bounds[1, 2] / TUBE[-1, 2])
    assert reason_near(from_the_edge, TUBE[-1]) == ends.SCAN_EDGE


def test_stopping_keeps_what_was_traced(tube_tracer):
    heard = []
    trace = tube_tracer.trace(TUBE[56, :3], watch=lambda edges: heard.append(edges) or len(heard) < 2)
    assert [edges.shape for edges in heard] == [(2, 2, 4)] * 2
    assert 10 < trace.graph.edge_lengths.sum() < 25
    assert {end.reason for end in trace.ends} == {ends.STOPPED}


class TestAddingToAGraph:
    MAIN = VesselGraph.from_branches([("LM", FORK["trunk"]), ("LAD", FORK["left"])])

    def test_a_missed_branch_joins_at_its_fork_and_the_rest_is_unchanged(self, fork_tracer):
        graph = fork_tracer.trace(FORK["right"][28, :3], onto=self.MAIN).graph
        assert topology(graph) == (1, 3, 0)
        assert np.linalg.norm(graph.points[graph.degrees == 3][0] - (5, 7, 0)) < 2
        assert np.array_equal(graph.points[graph.inlets], self.MAIN.points[self.MAIN.inlets])
        for name, rows in branch_lines(self.MAIN).items():
            assert np.array_equal(branch_lines(graph)[name], rows)

    @pytest.mark.parametrize("row", [36, 80], ids=["on the end", "beyond it"])
    def test_an_end_is_carried_on_under_its_name(self, tube_tracer, row):
        graph = tube_tracer.trace(TUBE[row, :3], onto=VesselGraph.from_branches([("RCA", TUBE[:40])])).graph
        assert (topology(graph), graph.branch_names) == ((1, 2, 0), ("RCA",))
        assert covered(graph, TUBE) > 0.95

    def test_an_inlet_that_is_carried_on_moves_upstream(self, tube_tracer):
        tapered = np.c_[TUBE[70:, :3], np.linspace(1.8, 2.2, len(TUBE) - 70)]  # its outlet is the widest end
        graph = tube_tracer.trace(TUBE[20, :3], onto=VesselGraph.from_branches([("RCA", tapered)])).graph
        assert graph.points[graph.inlets, 2] == pytest.approx([0], abs=5)

    def test_the_length_limit_is_not_taken_for_a_gap(self, tube_tracer):
        onto = VesselGraph.from_branches([("RCA", TUBE[:40])])
        (warning,) = tube_tracer.trace(TUBE[58, :3], onto=onto, options=TraceOptions(max_length=4)).warnings
        assert "a piece apart" in warning

    def test_an_empty_graph_is_as_good_as_none(self, tube_tracer):
        empty = self.MAIN.with_edges(np.empty(0, int))
        assert topology(tube_tracer.trace(TUBE[50, :3], onto=empty).graph) == (1, 2, 0)

    def test_a_click_on_what_is_traced_changes_nothing(self, tube_tracer):
        whole = VesselGraph.from_branches([("RCA", TUBE)])
        trace = tube_tracer.trace(TUBE[56, :3], onto=whole)
        assert trace.graph is whole
        assert "traced already" in trace.warnings[0]

    def test_side_branches_are_found_without_a_seed(self, fork_tracer):
        graph = fork_tracer.grow(self.MAIN, TraceOptions(), Rules()).graph
        assert topology(graph) == (1, 3, 0)
        assert covered(graph, FORK["right"]) > 0.9


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ((-6, 14, 40), r"seed \(-6.0, 14.0, 40.0\).* is in no vessel"),
        ([TUBE[9, :3], (0, 0, 400)], r"seed \(0.0, 0.0, 400.0\).* is outside the scan"),
        ((-20, -15, 30), "if it is RAS"),
        ((1, 2), "three numbers"),
        ((1, 2, np.nan), "three numbers"),
        ([], "at least one seed"),
    ],
)
def test_a_bad_seed_is_named(tube_tracer, seeds, message):
    with pytest.raises(InputError, match=message):
        tube_tracer.trace(seeds)


@pytest.mark.parametrize(
    "choices", [{"method": "guess"}, {"max_length": 0}, {"max_length": np.nan}, {"min_radius": -1}]
)
def test_bad_options_are_refused(choices):
    with pytest.raises(InputError):
        TraceOptions(**choices)


def test_a_trace_ends_at_the_faces_of_its_box():
    box = [(TUBE[:, :3].min(axis=0) - 8).tolist(), (TUBE[60, :3] + (30, 30, 0)).tolist()]
    graph = Tracer(scan_of(TUBE), within=box).trace(TUBE[20, :3]).graph
    assert graph.points[:, 2].max() == pytest.approx(TUBE[60, 2], abs=2)


def test_a_short_trunk_is_kept_and_feeds_the_tree_from_its_ostium():
    aorta, fork = line((0, 0, -40), (0, 0, 40), 16.0, step=2), (23, 0, 0)
    lines = aorta, line((0, 0, 0), fork, 2.3), line(fork, (42, -26, -8), 1.9), line(fork, (36, 28, -10), 1.8)
    trace = Tracer(scan_of(*lines, spacing=0.7)).trace(lines[2][40, :3])
    assert topology(trace.graph) == (1, 3, 0)
    assert trace.graph.points[trace.graph.inlets[0]] == pytest.approx((16.5, 0, 0), abs=2.5)
    assert reason_near(trace, (16, 0, 0)) == ends.OSTIUM


def test_a_wide_vessel_lying_wall_to_wall_is_no_branch():
    aorta, trunk = line((0, 0, -45), (0, 0, 45), 14.0, step=2), line((27.5, -35, -20), (27.5, 35, 20), 12.0, step=2)
    assert strays(Tracer(scan_of(aorta, trunk, spacing=1.2)).trace((0, 0, -25)).graph, aorta) == 0
