import shutil

import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.transforms import v2

import viewsel
from tests.export.runs import CAMERA, add_colour_images, read_json, read_pixels
from tests.segmentation.test_predict_command import save_photo
from tests.synthetic_scenes import write_example_frames

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def job(configure_copy):
    add_colour_images(job := configure_copy("export.formats=coco", "export.val_fraction=0.4"))
    return job


def test_a_run_has_the_split_and_the_objects_of_its_export(job):
    viewsel.export_views(job)
    for subset in ("train", "val"):
        dataset = viewsel.FrameDataset(job.out, subset, instances=True)
        assert dataset.names == sorted(read_json(job.out / "export/scenes.json")["split"][subset])
        assert viewsel.FrameDataset(job.out / "dataset", subset).names == dataset.names
        coco = COCO(job.out / f"export/coco/instances_{subset}.json")
        annotations = {image["view_id"]: coco.imgToAnns[image["id"]] for image in coco.imgs.values()}
        for sample in dataset:
            np.testing.assert_array_equal(sample["mask"], read_pixels(job, "label", sample["name"]))
            np.testing.assert_allclose(
                sample["depth"], read_pixels(job, "depth", sample["name"]) / 1000, 1e-6
            )
            objects = zip(sample["masks"], sample["boxes"].tolist(), sample["labels"], strict=True)
            for (mask, (x0, y0, x1, y1), label), entry in zip(
                objects, annotations[sample["name"]], strict=True
            ):
                np.testing.assert_array_equal(mask, coco.annToMask(entry))
                assert [x0, y0, x1 - x0, y1 - y0] == entry["bbox"]
                assert dataset.classes[label] == coco.cats[entry["category_id"]]["name"]


def test_geometric_transforms_move_every_layer_and_colour_transforms_only_the_image(job):
    dataset = viewsel.FrameDataset(job.out, instances=True)
    torch.manual_seed(0)
    colour = v2.Compose(
        [
            v2.ColorJitter(0.5),
            v2.GaussianBlur(3),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.5] * 3, [0.2] * 3),
        ]
    )
    geometry = v2.Compose(
        [
            v2.RandomResizedCrop((90, 100), (0.3, 0.6)),
            v2.RandomHorizontalFlip(1),
            v2.RandomRotation(20, v2.InterpolationMode.BILINEAR),
            v2.Pad(3),
            v2.SanitizeBoundingBoxes(),
        ]
    )
    for sample in dataset:
        recoloured, moved = colour(sample), geometry(sample)
        assert recoloured["image"].dtype == torch.float32
        assert all(torch.equal(recoloured[key], sample[key]) for key in ("depth", "mask", "masks", "boxes"))
        assert moved["depth"].shape == moved["mask"].shape == moved["masks"].shape[1:] == (96, 106)
        assert np.isin(moved["depth"], [0, *sample["depth"].unique()]).all()
        assert (moved["mask"][0] == dataset.ignore_index).all() and not moved["depth"][0].any()
        assert (moved["image"][0] - moved["depth"] * 1000 / 64).abs().median() < 2
        assert len(moved["masks"]) == len(moved["boxes"]) == len(moved["labels"])
        assert all(
            (moved["mask"][mask > 0] == label).all()
            for mask, label in zip(moved["masks"], moved["labels"], strict=True)
        )
    padded = v2.Pad(1, fill={tv_tensors.Mask: 255, "others": 0})(dataset[0])
    assert (padded["mask"][0, 0], padded["depth"][0, 0]) == (255, 0)


@pytest.mark.parametrize("context", ["fork", "forkserver"])
def test_workers_give_the_batches_of_the_main_process(job, context):
    dataset = viewsel.FrameDataset(job.out, "train", v2.Resize((30, 40)))
    batches = list(DataLoader(dataset, 4, num_workers=1, multiprocessing_context=context))
    for batch, expected in zip(batches, DataLoader(dataset, 4), strict=True):
        assert batch["name"] == expected["name"]
        assert all(torch.equal(batch[key], expected[key]) for key in ("image", "depth", "mask"))
    assert batches[0]["image"].shape == (4, 3, 30, 40) and batches[0]["mask"].shape == (4, 30, 40)


def test_labels_of_a_run_without_colour_are_not_transformed_as_the_image(configure_copy):
    dataset = viewsel.FrameDataset(configure_copy().out, instances=True)
    sample = next(sample for sample in dataset if len(sample["labels"]))
    transform = v2.Compose(
        [v2.RandomHorizontalFlip(1), v2.ToDtype(torch.float32, scale=True), v2.SanitizeBoundingBoxes(1, 1)]
    )
    assert "image" not in sample and transform(sample)["labels"].tolist() == sample["labels"].tolist()


def test_instances_are_collated_as_lists(job):
    dataset = viewsel.FrameDataset(job.out, instances=True)
    batch = next(iter(DataLoader(dataset, 3, collate_fn=dataset.collate)))
    assert batch["image"].shape == (3, 3, CAMERA.height, CAMERA.width)
    assert [len(boxes) for boxes in batch["boxes"]] == [len(dataset[index]["labels"]) for index in range(3)]


def test_a_directory_is_split_by_recording_or_into_blocks(tmp_path, capsys):
    frames = write_example_frames(tmp_path / "frames", 30)
    for index in range(30):
        save_photo(frames / f"rgb/{index}.jpg", 2 * CAMERA.width, 2 * CAMERA.height)
    table = tmp_path / "recordings.csv"
    table.write_text("frame,recording\n" + "".join(f"{index},{index % 5}\n" for index in range(30)))
    train, val = (viewsel.FrameDataset(frames, split, recordings=table) for split in ("train", "val"))
    assert len(val) == 6 and len({int(name) % 5 for name in val.names}) == 1
    assert sorted(map(int, train.names + val.names)) == list(range(30))
    assert val[0]["image"].shape[1:] == val[0]["mask"].shape
    blocks = viewsel.FrameDataset(frames, "val", use_depth=False)
    assert len(blocks) == 6 and len({int(name) // 2 for name in blocks.names}) == 3
    assert "depth" not in blocks[0] and "blocks of consecutive frames" in capsys.readouterr().err


def test_input_that_cannot_be_split_or_has_no_instances_is_refused(job, tmp_path):
    shutil.copytree(job.out / "dataset", tmp_path / "renders", ignore=shutil.ignore_patterns("instance"))
    for options, message in (
        ({"split": "val"}, "scenes of the renders .* are unknown"),
        ({"split": "test"}, "expected 'train', 'val' or None"),
        ({"transforms": None}, "transforms"),
        ({"val_fraction": 20}, "val_fraction=20"),
        ({"instances": True}, "instance in render.layers"),
    ):
        with pytest.raises(viewsel.UserError, match=message):
            viewsel.FrameDataset(tmp_path / "renders", **options)
