import json

import numpy as np
import pytest
import torch

from dvasmesh.anatomy.catalogue import CORONARY
from dvasmesh.anatomy.template import Layout
from dvasmesh.cli.main import main
from dvasmesh.deformation.gauge import Gauge
from dvasmesh.deformation.network import Network
from dvasmesh.deformation.unet import UNet
from dvasmesh.errors import InputError
from dvasmesh.formats.graph_json import read_graph
from dvasmesh.simulation.bodies import draw_phantom
from dvasmesh.simulation.phantom import CERTAIN, UNKNOWN
from dvasmesh.simulation.sample import sample_case
from dvasmesh.training import lessons, loop
from dvasmesh.training.dataset import Dataset
from dvasmesh.training.graph_loss import graph_loss
from dvasmesh.training.patches import segmentation_loss
from dvasmesh.training.recipe import Recipe
from dvasmesh.training.strips import cut_strips, gauge_loss
from dvasmesh.training.trainer import train

RECIPE = {"anatomy": "coronary", "trees": "*.swc", "test": ["c2"], "steps": {"unet": 0, "graph": 4, "joint": 0}}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    for seed in range(3):
        tree = sample_case(np.random.default_rng(seed)).arteries
        ids = np.arange(1, len(tree.rows) + 1)
        parents = np.where(tree.parents + 1 == ids, -1, tree.parents + 1)
        np.savetxt(folder / f"c{seed}.swc", np.c_[ids, 0 * ids, tree.rows, parents], "%g")
    return folder


def command(verb, recipe, trees, output, *more):
    (file := output.with_name("recipe.json")).write_text(json.dumps(recipe))
    return main([verb, str(file), "--data", str(trees), "-o", str(output), *more])


def test_the_graph_loss_matches_a_hand_calculation():
    layout = Layout({"only": np.arange(3)})
    target = torch.tensor([[[[0.0, 0, 0, 1], [2, 0, 0, 1], [4, 0, 0, 1]]]])
    assert graph_loss(layout, target[0], target, squared=True) == 0
    moved = target[0] + torch.tensor([0, 0.5, 0, 0.2])
    assert graph_loss(layout, moved, target, squared=True) == pytest.approx(2 * (0.25 + 0.04))
    uneven = target[0].clone()
    uneven[0, 1, 0] = 2.5  # squared edges of 6.25 and 2.25 against 4
    assert graph_loss(layout, uneven, target, squared=True) == pytest.approx(2 * 0.25 / 3 + 0.01 * (2.25 + 1.75) / 2)


def test_unknown_voxels_teach_nothing():
    logits = torch.zeros((1, 4, 4, 4, 4), requires_grad=True)
    targets = torch.zeros(logits.shape, dtype=torch.uint8)
    targets[:, :, :2] = UNKNOWN
    segmentation_loss(logits, targets).backward()
    assert (logits.grad[:, :, :2] == 0).all()
    assert (logits.grad[:, :, 2:] > 0).all()


def test_the_unet_can_overfit_one_case(tmp_path):
    torch.manual_seed(0)
    targets = torch.zeros((1, 4, 16, 16, 16), dtype=torch.uint8)
    targets[:, :, 5:9, 6:10] = CERTAIN
    image, unet = targets[:, :1] / CERTAIN + 0.2 * torch.randn(16, 16, 16), UNet((8, 16, 16), (0, 1, 1, 1, 0))
    loop.run_phase(
        loop.Phase("unet", unet, lambda _: segmentation_loss(unet(image)[0], targets), 100, 2e-2), tmp_path / "a.pt"
    )
    assert ((unet(image)[0] > 0) == (targets > 0)).float().mean() > 0.995


def test_the_gauge_can_overfit_one_case(tmp_path):
    torch.manual_seed(0)
    rng, gauge = np.random.default_rng(0), Gauge()
    strips = cut_strips(draw_phantom(sample_case(rng), CORONARY, 1.0, rng), "CT", 2, rng)
    values, targets = (torch.stack(each).float() for each in zip(*strips, strict=True))
    loop.run_phase(loop.Phase("gauge", gauge, lambda _: gauge_loss(gauge(values), targets), 80, 5e-3), tmp_path / "a")
    assert (gauge(values) - targets)[..., :3].abs().mean() < 0.06 < targets[..., :2].abs().mean()


def test_a_recipe_without_steps_for_the_gauge_leaves_the_radii_to_its_own_unet(trees, tmp_path):
    train(Dataset(Recipe(**RECIPE, start="shipped"), trees), tmp_path)
    assert Network.load(tmp_path).gauge is None
    with pytest.raises(InputError, match="no steps"):
        train(Dataset(Recipe(**RECIPE, start="shipped"), trees), tmp_path, phases=["gauge"])

    more = Recipe(**RECIPE | {"steps": RECIPE["steps"] | {"gauge": 1}}, start="shipped")
    assert train(Dataset(more, trees), tmp_path, phases=["graph"]).gauge


def test_an_interrupted_run_ends_with_the_weights_of_a_whole_one(trees, tmp_path, monkeypatch):
    dataset = Dataset(Recipe(**RECIPE), trees)
    whole = train(dataset, tmp_path / "whole").state_dict()
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    steps, graph = [], lessons.Lessons.graph

    def stopping_once(self, step):
        steps.append(step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return graph(self, step)

    monkeypatch.setattr(lessons.Lessons, "graph", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        train(dataset, tmp_path / "resumed")
    resumed = train(dataset, tmp_path / "resumed").state_dict()

    assert steps == [0, 1, 2, 2, 3]
    assert whole["graph_stages.stages.0.head.weight"].abs().max() > 0
    assert all(torch.equal(value, resumed[name]) for name, value in whole.items())


@pytest.mark.slow
def test_the_command_trains_every_phase_and_protects_its_result(trees, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(lessons, "_STRIPS", 1)
    recipe = RECIPE | {"steps": {"unet": 1, "graph": 1, "joint": 1, "gauge": 1}}
    assert command("train", recipe, trees, tmp_path / "model") == 0
    network = Network.load(tmp_path / "model")
    assert network.anatomy is CORONARY
    assert network.gauge
    assert command("train", recipe, trees, tmp_path / "model", "--seed", "1") == 2
    assert "another recipe or seed" in capsys.readouterr().err


def test_the_template_is_built_without_held_out_cases(trees, tmp_path, capsys):
    assert command("template", RECIPE, trees, tmp_path / "template.json") == 0
    assert "from 2 trees" in capsys.readouterr().out
    assert read_graph(tmp_path / "template.json").branch_names == ("LM", "LAD", "LCX", "RCA")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"test": ["c9"]}, "holds out 'c9'"),
        ({"anatomy": "renal"}, "choose from"),
        ({"steps": {"unet": 1}}, "whole number"),
        ({"tree_axes": "LRS"}, "three axes"),
        ({"trees": "/trees/*.swc"}, "relative"),
        ({"test": "c2"}, "list of names"),
        ({"epochs": 3}, "not a recipe"),
        ({"configuration": "paper"}, "no graph phase"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_written(change, message, trees, tmp_path, capsys):
    assert command("train", RECIPE | change, trees, tmp_path / "model") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_tracers_recipe_goes_to_the_tracers_trainer(trees, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "dvasmesh.training.tracer.trainer.train_tracer", lambda *given, **named: calls.append((given, named))
    )
    recipe = {"tracer": "light", "bodies": [], "rounds": 1, "pretraining": 0, "steps": 100}
    assert command("train", recipe, trees, tmp_path / "model", "--steps", "7", "--from", "shipped") == 0
    ((given, named),) = calls
    assert (given[0].steps, given[2], named["start"].name) == (7, tmp_path / "model", "tracer")
