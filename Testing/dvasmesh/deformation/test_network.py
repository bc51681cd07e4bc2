import json
import shutil

import numpy as np
import pytest
import torch

from dvasmesh.anatomy.catalogue import ANATOMIES, CORONARY
from dvasmesh.deformation.configuration import CONFIGURATIONS
from dvasmesh.deformation.devices import choose_device
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.sampling import Pyramid, circle_directions, sample_circles
from dvasmesh.errors import InputError
from dvasmesh.models import SHIPPED


@pytest.fixture(scope="module")
def shipped():
    return Network.load(SHIPPED / "coronary")


def test_the_sampling_operator_reads_48_points_on_three_circles_across_the_vessel():
    affine = np.array([[0, -0.5, 0, 10], [0.5, 0, 0, -9], [0, 0, 0.7, -12], [0, 0, 0, 1]])
    places = np.stack(np.indices((40, 40, 40)), axis=-1) @ affine[:3, :3].T + affine[:3, 3]
    coordinates = Pyramid([torch.tensor(places, dtype=torch.float32).movedim(-1, 0)], affine)
    centre, tangent = torch.tensor([[[1.0, 0.5, 2]]]), torch.tensor([[[0.6, 0, 0.8]]])

    offsets = sample_circles([coordinates], 0, centre, torch.tensor([[2.0]]), circle_directions(tangent))[0, 0] - centre

    assert offsets.shape == (3, 48, 3)
    assert offsets.norm(dim=-1).numpy() == pytest.approx(np.outer([1, 2, 3], np.ones(48)), abs=1e-4)
    assert (offsets @ tangent[0, 0]).abs().max() < 1e-4
    assert offsets.mean(dim=1).abs().max() < 1e-4


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_loss_on_the_graph_reaches_the_first_layer_of_the_unet(name, shipped):
    torch.manual_seed(0)
    network = Network(CORONARY, shipped.template, CONFIGURATIONS[name])
    for stage in network.graph_stages.stages:
        torch.nn.init.normal_(stage.head.weight, std=0.01)
    affine = np.diag([8.0, 8, 8, 1])
    affine[:3, 3] = -64
    features = network.pyramids(network.volumes(torch.randn(16, 16, 16))[1:], affine)[1]

    vertices = network.graph_stages([features], torch.tensor(network.template_rows[None], dtype=torch.float32))[-1][1]
    vertices.square().sum().backward()

    assert vertices.shape == (1, 126, 4)
    assert network.unet.encoder[0][0].weight.grad.abs().max() > 0


def test_a_saved_model_loads_the_same(shipped, tmp_path):
    shipped.save(tmp_path)
    loaded = Network.load(tmp_path)
    assert all(torch.equal(value, loaded.state_dict()[name]) for name, value in shipped.state_dict().items())
    assert np.array_equal(loaded.template_rows, shipped.template_rows)


def test_the_shipped_models_are_small_and_hold_no_pickle():
    files = [file for name in ANATOMIES for file in (SHIPPED / name).rglob("*.*")]
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) < 8e6


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.json", None, "no model.json"),
        ("model.json", json.dumps({"version": 99}), "upgrade"),
        ("model.json", "[]", "damaged"),
        ("weights.safetensors", "cut short", "damaged"),
        ("template.json", None, "damaged"),
        ("gauge/gauge.json", json.dumps({"version": 99}), "upgrade"),
        ("gauge/weights.safetensors", None, "damaged"),
    ],
)
def test_a_broken_model_is_refused(file, content, message, tmp_path):
    folder = shutil.copytree(SHIPPED / "coronary", tmp_path / "model")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        Network.load(folder)


def test_an_absent_device_is_refused():
    with pytest.raises(InputError, match="choose from cpu"):
        choose_device("cuda:99")
