"""Measure `generate` on a recipe's held-out trees (simulated scans) and scans (real).

python benchmarks/accuracy.py recipes/coronary.json --data ../shared/data [--split validation] [--output DIR]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

import dvasmesh
from dvasmesh.anatomy.catalogue import Anatomy
from dvasmesh.anatomy.named_tree import NamedTree
from dvasmesh.anatomy.template import mean_distance
from dvasmesh.cli.train import add_recipe_arguments, dataset_of
from dvasmesh.deformation.extraction import Extraction, extract_graph
from dvasmesh.errors import InputError
from dvasmesh.evaluation.overlap import overlap
from dvasmesh.graph import polyline
from dvasmesh.graph.branches import branch_lines
from dvasmesh.imaging.reading import read_scan
from dvasmesh.imaging.volume import Volume
from dvasmesh.simulation.scans import simulate_scan
from dvasmesh.simulation.shapes import pose
from dvasmesh.training.dataset import Dataset

_HOLLOW = 2.5  # the radius of a carotid, in millimetres


def simulated_scans(dataset: Dataset, per_tree: int) -> Iterator[tuple[str, Volume, NamedTree]]:
    for number, (file, case) in enumerate(dataset.cases.items()):
        for draw in range(per_tree):
            rng = np.random.default_rng([len(dataset.split), number, draw])
            yield f"{file.name.partition('.')[0]}-{draw}", *simulate_scan(pose(case, rng), dataset.anatomy, rng)


def against_tree(found: Extraction, truth: NamedTree, anatomy: Anatomy) -> dict[str, float]:
    """As in CAT08, a vessel runs from its inlet, so the left main counts in both the LAD and the LCX."""
    lines, figures, overlaps = branch_lines(found.graph), {}, []
    for branch in (branch for branch in anatomy.branches if not anatomy.children(branch)):
        names = [each.name for each in anatomy.lineage(branch)]
        figures[f"OV {branch.name}"] = 0.0
        if branch.name in lines:
            line, true_line = (np.concatenate([get(name) for name in names]) for get in (lines.get, truth.line))
            if not anatomy.has_ostia:  # the simulated carotid goes on down the neck, below the traced one
                line = line[np.linalg.norm(line[:, :3] - true_line[0, :3], axis=1).argmin() :]
            overlaps.append(overlap(line, true_line))
            figures[f"OV {branch.name}"] = 100 * overlaps[-1].share
    figures["OV"] = np.mean(list(figures.values()))
    figures["AI"] = np.nanmean([each.distance for each in overlaps])
    figures["radius error"] = np.nanmean([each.radius_error for each in overlaps])
    true_lines = {name: polyline.respace(truth.line(name), 0.5) for name in found.fit.placed}
    for stage, template in (("placed", found.fit.placed), ("deformed", found.fit.deformed)):
        distances = [mean_distance(polyline.respace(template[name], 0.5), line) for name, line in true_lines.items()]
        figures[stage] = np.average(distances, weights=[len(line) for line in true_lines.values()])
    return figures


def against_label(found: Extraction, label: Volume) -> dict[str, float]:
    """Return how much of the centerline is on the label, inside it once its hollows are closed, and near it."""
    lines = branch_lines(found.graph)
    points = np.concatenate([polyline.respace(line, 0.1)[:, :3] for line in lines.values()])
    voxels = np.rint(label.to_indices(points)).astype(int).clip(0, np.array(label.voxels.shape) - 1)
    lengths = {f"{name} mm": polyline.arc_lengths(line)[-1] for name, line in lines.items()}
    reach = _HOLLOW / label.spacing
    closed = distance_transform_edt(distance_transform_edt(label.voxels == 0, 1 / reach) <= 1, 1 / reach) > 1
    shares = {
        name: 100 * np.mean(mask[tuple(voxels.T)] != 0)
        for name, mask in (("on label", label.voxels), ("inside", closed))
    }
    gaps = KDTree(label.to_points(np.argwhere(label.voxels))).query(points)[0]
    return shares | {"within 1 mm": 100 * np.mean(gaps <= 1), "within 2 mm": 100 * np.mean(gaps <= 2)} | lengths


def show(name: str, figures: dict[str, float]) -> None:
    print(f"{name:24}", ", ".join(f"{key} {value:.2f}" for key, value in figures.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_recipe_arguments(parser)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--per-tree", type=int, default=3, help="simulated scans of each tree")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--output", type=Path, help="also mesh each result into a folder here")
    arguments = parser.parse_args()
    dataset = dataset_of(arguments, arguments.split)

    def extract(name: str, scan: Volume) -> Extraction:
        found = extract_graph(scan, model=arguments.model)
        if arguments.output:
            dvasmesh.mesh(found.graph).save(arguments.output / name)
        return found

    rows = []
    for name, scan, truth in simulated_scans(dataset, arguments.per_tree):
        try:
            rows.append(against_tree(extract(name, scan), truth, dataset.anatomy))
        except InputError as error:
            print(name, "was refused:", error)
            rows.append(dict.fromkeys(("OV", *(f"OV {branch.name}" for branch in dataset.anatomy.branches)), 0.0))
        show(f"simulated {name}", rows[-1])
    keys = next((row for row in rows if "AI" in row), {})
    for title, summary in (("mean", np.mean), ("deviation", np.std), ("median", np.median)):
        show(f"simulated {title}", {key: summary([row[key] for row in rows if key in row]) for key in keys})
    for image, label in dataset.scans:
        name = image.name.partition(".")[0]
        show(f"real {name}", against_label(extract(name, read_scan(image)), read_scan(label)))


if __name__ == "__main__":
    main()
