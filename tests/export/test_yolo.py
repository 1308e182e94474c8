"""The YOLO export, and the split that it shares with the other formats."""

import dataclasses

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

import viewsel
from tests.export.runs import CAMERA, add_colour_images, read_exported_files, read_json
from tests.export.test_polygons import compute_winding_numbers
from tests.export.test_stage import edit_views

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def export_copy(configure_copy):
    """A function that exports a copy of the run with colour images, and returns the export directory."""
    add_colour_images(configure_copy())

    def export_views(*overrides):
        viewsel.export_views(job := configure_copy("export.formats=[coco,yolo]", *overrides))
        return job.out / "export"

    return export_views


def read_subsets(root):
    """Return the view ids of each subset, after checking that all formats agree on them."""
    index, subsets = read_json(root / "scenes.json"), {}
    for subset in ("train", "val"):
        subsets[subset] = view_ids = set(index["split"][subset])
        for kind in ("images", "labels"):
            assert {path.stem for path in (root / "yolo" / kind / subset).iterdir()} == view_ids
        assert {
            image["view_id"] for image in read_json(root / f"coco/instances_{subset}.json")["images"]
        } == view_ids
        scenes = [scene for scene in index["scenes"] if scene["subset"] == subset]
        assert {view_id for scene in scenes for view_id in scene["views"]} == view_ids
    return subsets


def test_polygons_are_the_objects_of_coco(export_copy):
    root = export_copy("export.coco_min_pixels=20")
    data = yaml.safe_load((root / "yolo/data.yaml").read_bytes())
    assert "path" not in data and list(data["names"]) == list(range(37)) and all(read_subsets(root).values())
    everything, annotation_count = COCO(root / "coco/instances.json"), 0
    for subset in ("train", "val"):
        coco = COCO(root / f"coco/instances_{subset}.json")
        for image in coco.imgs.values():
            assert (root / "yolo" / data[subset] / image["file_name"]).is_file()
            lines = (root / f"yolo/labels/{subset}/{image['view_id']}.txt").read_text().splitlines()
            for line, annotation in zip(lines, coco.imgToAnns[image["id"]], strict=True):
                class_index, *values = line.split()
                assert data["names"][int(class_index)] == coco.cats[annotation["category_id"]]["name"]
                polygon = np.array(values, float).reshape(-1, 2) * (CAMERA.width, CAMERA.height)
                assert [*polygon.min(0), *np.ptp(polygon, axis=0)] == pytest.approx(
                    annotation["bbox"], abs=1e-3
                )
                mask = coco.annToMask(annotation)
                np.testing.assert_array_equal(compute_winding_numbers(polygon, mask.shape), mask)
                assert annotation == everything.anns[annotation["id"]]
                annotation_count += 1
    assert annotation_count == len(everything.anns) > 20


def test_chosen_classes_are_numbered_in_the_given_order(export_copy):
    root = export_copy("export.classes=[Cabinet,floor,wall,cabinet]", "export.coco_skip=wall")
    assert yaml.safe_load((root / "yolo/data.yaml").read_bytes())["names"] == {0: "cabinet", 1: "floor"}
    class_indices = [
        line[0] for path in root.glob("yolo/labels/*/*") for line in path.read_text().splitlines()
    ]
    category_ids = [entry["category_id"] for entry in read_json(root / "coco/instances.json")["annotations"]]
    assert [class_indices.count(index) for index in "01"] == [category_ids.count(3), category_ids.count(2)]
    assert set(category_ids) == {2, 3}
    with pytest.raises(viewsel.UserError, match=r"export\.classes names 'chiar'"):
        export_copy("export.classes=chiar")


def test_a_new_split_replaces_the_old_one_and_is_remembered(export_copy):
    first = read_subsets(export_copy())
    second = read_subsets(root := export_copy("export.val_fraction=0.6"))
    assert len(second["val"]) > len(first["val"]) and not second["val"] & second["train"]
    assert read_subsets(export_copy("export.formats=gaps")) == second
    export_copy("export.formats=gaps", "export.val_fraction=0.2")
    assert not (root / "yolo").exists() and [path.name for path in (root / "coco").iterdir()] == [
        "instances.json"
    ]


def test_edits_reach_neither_the_dataset_nor_the_other_subset(export_copy, configure_copy):
    root, job = export_copy(), configure_copy()
    image = next((root / "yolo/images/val").iterdir())
    original = (source := job.out / "dataset/rgb" / image.name).read_bytes()
    assert image.read_bytes() == original
    image.write_bytes(b"edited in place")
    assert source.read_bytes() == original
    files = read_exported_files(job)
    with pytest.raises(viewsel.UserError, match=image.name):
        export_copy("export.val_fraction=0")
    assert read_exported_files(job) == files
    edit_views(job, rows=lambda rows: rows.take(np.arange(len(rows))[::-1]))  # the manifest drops the image
    with pytest.raises(viewsel.UserError, match=image.name):
        export_copy("export.val_fraction=0")


def test_one_room_has_no_validation_set(export_copy, configure_copy):
    edit_views(job := configure_copy(), rows=lambda rows: rows.slice(0, 1))
    with pytest.raises(viewsel.UserError, match=r"one room.*export\.val_fraction=0"):
        export_copy()
    result = viewsel.export_views(
        dataclasses.replace(job, export=dataclasses.replace(job.export, formats="coco"))
    )
    assert any("one room" in note for note in result.notes)
    assert (
        yaml.safe_load((export_copy("export.val_fraction=0") / "yolo/data.yaml").read_bytes())["val"]
        == "images/train"
    )


@pytest.mark.parametrize("user_file", ["data.yaml", "labels/train.cache"])
def test_new_class_ids_are_not_mixed_with_a_file_that_has_the_old_ones(export_copy, user_file):
    root = export_copy("export.classes=[floor,wall]") / "yolo"
    with (root / user_file).open("a") as file:
        file.write("path: .\n")
    labels = {path: path.read_bytes() for path in root.glob("labels/*/*")}
    with pytest.raises(viewsel.UserError, match=user_file):
        export_copy("export.classes=[wall,floor]")
    assert {path: path.read_bytes() for path in root.glob("labels/*/*")} == labels
    (root / user_file).unlink()
    export_copy("export.classes=[wall,floor]")
    assert {path: path.read_bytes() for path in root.glob("labels/*/*")}.keys() == labels.keys()
    assert any(path.read_bytes() != text for path, text in labels.items())
