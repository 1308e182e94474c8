import json
import shutil

import numpy as np
import pytest
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import viewsel
from tests.export.runs import read_pixels
from viewsel.classes import NYU40, STRUCTURE_CLASSES
from viewsel.export.coco import encode_annotations

ANNOTATIONS_FILE = "export/coco/instances.json"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.mark.parametrize("seed", range(12))
def test_masks_boxes_and_areas_match_pycocotools(seed):
    rng = np.random.default_rng(seed)
    coarse_ids = rng.integers(0, rng.integers(2, 6), rng.integers(1, 12, 2)) * 9000
    instance = np.kron(coarse_ids, np.ones(rng.choice([1, 3, 150], 2), int)).astype(np.uint16)
    annotations = [
        json.loads(b"{" + fragment)
        for fragment in encode_annotations(instance, instance // 9000, np.ones(6, bool), 1)
    ]
    assert [annotation["instance_id"] for annotation in annotations] == sorted(set(coarse_ids.ravel()) - {0})
    for annotation in annotations:
        expected = masks.encode(np.asfortranarray(instance == annotation["instance_id"], np.uint8))
        assert annotation["segmentation"] == {"size": expected["size"], "counts": expected["counts"].decode()}
        assert (annotation["bbox"], annotation["area"]) == (
            masks.toBbox(expected).tolist(),
            masks.area(expected),
        )


def test_every_object_of_the_dataset_is_annotated(exported_job):
    coco = COCO(exported_job.out / ANNOTATIONS_FILE)
    assert [category["name"] for category in coco.cats.values()] == [
        name for name in NYU40 if name not in STRUCTURE_CLASSES
    ]
    assert len(coco.imgs) == len(viewsel.load_views(exported_job.out / "views.parquet").rows)
    for image in coco.imgs.values():
        instance, label = (
            read_pixels(exported_job, layer, image["view_id"]) for layer in ("instance", "label")
        )
        decoded = np.zeros((2, image["height"], image["width"]), int)
        for annotation in coco.imgToAnns[image["id"]]:
            decoded[:, coco.annToMask(annotation) > 0] = [
                [annotation["instance_id"]],
                [annotation["category_id"]],
            ]
        np.testing.assert_array_equal(decoded, np.isin(label, list(coco.cats)) * np.array([instance, label]))
    detections = [{**annotation, "score": 1} for annotation in coco.dataset["annotations"]]
    evaluation = COCOeval(coco, coco.loadRes(detections), "segm")
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    assert len(detections) > 20 and evaluation.stats[0] == pytest.approx(1)


def test_annotations_rendered_on_workers_match_those_from_dataset_images(
    exported_job, configure_copy, workers
):
    job = configure_copy("export.formats=coco")
    shutil.rmtree(job.out / "dataset")
    viewsel.export_views(job, workers)
    assert (job.out / ANNOTATIONS_FILE).read_bytes() == (exported_job.out / ANNOTATIONS_FILE).read_bytes()


def test_classes_and_small_objects_can_be_excluded(configure_copy):
    job = configure_copy("export.formats=coco", "export.coco_skip=Cabinet", "export.coco_min_pixels=500")
    viewsel.export_views(job)
    coco = COCO(job.out / ANNOTATIONS_FILE)
    names = {coco.cats[annotation["category_id"]]["name"] for annotation in coco.anns.values()}
    assert "wall" in names and "cabinet" not in names
    assert min(annotation["area"] for annotation in coco.anns.values()) >= 500
    with pytest.raises(viewsel.UserError, match=r"export\.coco_skip names 'wal'"):
        viewsel.export_views(configure_copy("export.coco_skip=wal"))
