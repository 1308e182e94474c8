"""Rendered labels and exports use the ids of the examples' files, and keep the classes of props."""

import json

import numpy as np
import pytest
import yaml
from PIL import Image

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_example_frames, write_obj
from viewsel.classes import NYU40

IDS = {"wall": 0, "floor": 1, "table": 7, "cabinet": 20, "ceiling": 3}
PROP_ID, UNLABELLED_ID = 21, 255


def read_layer(out, layer):
    return np.array([np.asarray(Image.open(path)) for path in sorted(out.glob(f"dataset/{layer}/*"))])


@pytest.fixture(scope="module")
def job(tmp_path_factory, workers):
    root = tmp_path_factory.mktemp("label_ids")
    frames = write_example_frames(root / "frames")
    ids = np.array([UNLABELLED_ID, *(IDS.get(name, UNLABELLED_ID) for name in NYU40)], np.uint8)
    for path in frames.glob("label/*"):
        Image.fromarray(ids[np.asarray(Image.open(path))]).save(path)
    spec = yaml.safe_load((frames / "dataset.yaml").read_text())
    spec |= {"classes": {value: name for name, value in IDS.items()}, "unlabelled": UNLABELLED_ID}
    (frames / "dataset.yaml").write_text(yaml.safe_dump(spec))
    write_obj(root / "props/acme_carton/a.obj", (0, 0, 0, 0.4, 0.4, 0.4))
    job = viewsel.configure(
        *SMALL_BUDGET_OVERRIDES, "examples=folder", f"examples.path={frames}", "scenes.count=2", "views=8",
        f"scenes.props={root}/props", "render.layers=[depth,label,instance]", "render.width=80",
        f"out={root}/run",
    ).job  # fmt: skip
    viewsel.run(job, workers)
    return job


def test_labels_have_the_ids_of_the_examples(job):
    labels = read_layer(job.out, "label")
    assert {0, 1, PROP_ID, UNLABELLED_ID} <= set(np.unique(labels)) <= {*IDS.values(), PROP_ID, UNLABELLED_ID}
    rows = np.indices(labels.shape)[1]
    assert rows[labels == IDS["floor"]].mean() > rows[labels == IDS["wall"]].mean()
    spec = yaml.safe_load((job.out / "dataset/dataset.yaml").read_text())
    assert spec["classes"] == {value: name for name, value in IDS.items()} | {PROP_ID: "acme_carton"}
    assert spec["unlabelled"] == UNLABELLED_ID


def test_props_are_not_reported_as_unlabelled(job):
    assert not any(
        "acme" in name for name in json.loads((job.out / "manifest.json").read_text())["unlabelled_objects"]
    )


def test_exports_have_the_ids_of_the_labels(job, workers):
    viewsel.export_views(job, workers)
    coco = json.loads((job.out / "export/coco/instances.json").read_text())
    assert {entry["name"]: entry["id"] for entry in coco["categories"]} == {
        "table": 7,
        "cabinet": 20,
        "acme_carton": PROP_ID,
    }
    prop_area = sum(entry["area"] for entry in coco["annotations"] if entry["category_id"] == PROP_ID)
    assert prop_area == np.sum(read_layer(job.out, "label") == PROP_ID)
    data = next(job.out.glob("export/glb/*.glb")).read_bytes()
    nodes = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])["nodes"]
    ids = {node["extras"]["class_name"]: node["extras"]["category_id"] for node in nodes if "extras" in node}
    assert {"wall": 0, "acme_carton": PROP_ID, "": UNLABELLED_ID}.items() <= ids.items()


def test_repeating_select_keeps_the_metrics_and_the_report(job, workers):
    viewsel.select(job, workers)
    assert (job.out / "metrics.json").is_file() and (job.out / "report.html").is_file()
