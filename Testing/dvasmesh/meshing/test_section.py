import numpy as np
import pytest

from dvasmesh.meshing.options import MeshOptions
from dvasmesh.meshing.section import outline_section, refinement, section_for
from meshing_support.checks import corner_jacobians


@pytest.mark.parametrize("around", [8, 16, 24, 48, 96])
def test_a_straight_slab_is_as_good_as_an_o_grid_can_be(around):
    section = section_for(MeshOptions(around=around))
    points = np.vstack([np.c_[section.nodes, np.full(section.size, z)] for z in (0, 0.5)])
    cells = section.hexahedra(np.arange(2 * section.size).reshape(2, -1))
    assert corner_jacobians(points, cells).min() > 0.84
    assert np.allclose(np.linalg.norm(section.nodes[section.wall], axis=1), 1)


@pytest.mark.parametrize("around", [8, 24, 48])
def test_permutations_are_the_symmetries_that_they_claim(around):
    section = section_for(MeshOptions(around=around))
    nodes = section.nodes @ [1, 1j]
    assert np.allclose(nodes[section.mirror], nodes.conj())
    for quarters in range(4):
        assert np.allclose(nodes[section.turned(quarters)], nodes * 1j**quarters)


@pytest.mark.parametrize(("layers", "growth"), [(3, 1.0), (5, 1.2), (8, 1.5)])
def test_boundary_layers_grow_by_the_given_ratio(layers, growth):
    section = section_for(MeshOptions(boundary_layers=layers, growth=growth))
    thickness = np.diff(np.linalg.norm(section.nodes[section.circles[-layers - 1 :]], axis=2), axis=0)
    assert np.allclose(thickness[:-1] / thickness[1:], growth)
    assert np.allclose(thickness, thickness[:, :1])


@pytest.mark.parametrize("around", [24, 48])
def test_refining_the_coarse_section_gives_the_fine_one(around):
    refined = refinement(16, around, 2) @ outline_section(16).nodes
    assert np.abs(refined - outline_section(around).nodes).max() < 0.02
