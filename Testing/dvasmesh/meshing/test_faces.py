import re
from dataclasses import replace

import numpy as np
import pytest

from dvasmesh.errors import InputError
from dvasmesh.graph.vessel_graph import VesselGraph
from dvasmesh.meshing.mesher import mesh_graph
from dvasmesh.meshing.names import face_names
from meshing_support.checks import LIGHT, assert_sound, face_points
from meshing_support.shapes import heading, star, straight

FORK = star(2, [(35, 0, 1.6), (50, 180, 1.2)])


def centres(mesh):
    return {face.name: np.array(face.centre) for face in mesh.faces}


def test_caps_are_flat_and_measured():
    mesh = mesh_graph(FORK)
    assert [(face.id, face.name, face.kind) for face in mesh.faces] == [
        (1, "wall_parent", "wall"),
        (2, "inlet_parent", "inlet"),
        (3, "outlet_d0", "outlet"),
        (4, "outlet_d1", "outlet"),
    ]
    for face, normal, radius in zip(
        mesh.faces[1:], [heading(180), heading(35), heading(50, 180)], [2, 1.6, 1.2], strict=True
    ):
        assert face.normal == pytest.approx(normal, abs=1e-5)
        assert face.centre == pytest.approx(20 * normal, abs=1e-5)
        assert face.area == pytest.approx(np.pi * radius**2, rel=0.005)
        assert np.ptp(face_points(mesh, face.name) @ face.normal) < 1e-9


def test_caps_keep_their_names_when_other_branches_change():
    before = centres(mesh_graph(FORK, LIGHT))
    after = centres(mesh_graph(star(3, [(35, 0, 0.8), (50, 180, 2.5), (80, 90, 1)]), LIGHT))
    for name in ("inlet_parent", "outlet_d0", "outlet_d1"):
        assert after[name] == pytest.approx(before[name], abs=1e-4)


def test_any_branch_names_give_distinct_identifiers():
    branches = ["LAD", "lad", "LAD", "LAD_2", "L A/D <b>", "", "左冠動脈", "右冠動脈", "x" * 200, "x" * 201, "2nd"]
    names = face_names(["outlet"] * len(branches), branches)
    assert len({name.lower() for name in names}) == len(branches)
    assert all(re.fullmatch(r"[a-z][A-Za-z0-9_]{0,79}", name) for name in names)
    assert names[0] == "outlet_LAD"
    assert names[3] == "outlet_LAD_2"
    assert face_names(["outlet"], ["右冠動脈"]) == [names[7]]


def test_each_piece_has_its_own_wall():
    lines = [("RCA", straight([9, 0, 0], [9, 0, 9], 1)), ("LM", straight([0, 0, 0], [0, 0, 9], 1))]
    mesh = mesh_graph(VesselGraph.from_branches(lines), LIGHT)
    assert_sound(mesh)
    assert {face.name: face.piece for face in mesh.faces} == {
        f"{kind}_{branch}": piece for kind in ("wall", "inlet", "outlet") for piece, branch in enumerate(["LM", "RCA"])
    }


def test_extensions_for_all_ends_and_for_one():
    mesh = mesh_graph(FORK, replace(LIGHT, extension=2, extensions={"inlet_parent": 5, "outlet_d1": 0}))
    assert_sound(mesh)
    lengths = [np.linalg.norm(centres(mesh)[name]) for name in ("inlet_parent", "outlet_d0", "outlet_d1")]
    assert lengths == pytest.approx([20 + 5 * 4, 20 + 2 * 3.2, 20])
    assert len(mesh.graph.points) == len(FORK.points)


def test_an_extension_of_an_unknown_cap_names_the_known_ones():
    with pytest.raises(InputError, match=r"no cap named 'LAD'.*outlet_d0"):
        mesh_graph(FORK, replace(LIGHT, extensions={"LAD": 3}))
