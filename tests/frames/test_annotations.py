"""Exports of annotation tools."""

import base64
import io
import pickle

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from tests.frames.annotation_files import (
    CUP,
    HEIGHT,
    TABLE,
    WIDTH,
    build_coco,
    encode_rle,
    paint_boxes,
    read_ids,
    to_polygon,
    write_file,
    write_photos,
)
from viewsel.errors import UserError
from viewsel.experiments.split import split_dataset
from viewsel.frames.directory import has_labels, open_frame_directory
from viewsel.frames.listing import list_input_frames
from viewsel.frames.name_matching import match_names
from viewsel.frames.reader import read_label
from viewsel.frames.validation import validate_frames
from viewsel.learning.real_frames import open_test_frames
from viewsel.prior.examples import ExampleFolder

SHAPES = [(3, [to_polygon(CUP)]), (7, [to_polygon(TABLE)])]
EXPECTED = paint_boxes(0, (TABLE, 7), (CUP, 3))
FOV = {"camera": {"fov_deg": 70}}
assert_equal = np.testing.assert_array_equal


def write_coco(directory, shapes=SHAPES, categories=None):
    write_photos(directory, "rgb/a.jpg")
    write_file(directory / "coco.json", build_coco({"a.jpg": shapes}, categories))
    return directory


def format_yolo_line(class_id, box):
    return " ".join(map(str, [class_id, *(np.reshape(to_polygon(box), (4, 2)) / (WIDTH, HEIGHT)).ravel()]))


@pytest.mark.parametrize(
    ("json_name", "file_name", "photo", "frame_name"),
    [
        ("annotations/instances_default.json", "a.jpg", "images/default/a.jpg", "default/a"),  # CVAT
        ("result.json", "images\\1f2e3d4c-a.jpg", "images/1f2e3d4c-a.jpg", "1f2e3d4c-a"),  # Label Studio
        ("result.json", "/home/me/media/upload/2/1f2e3d4c-my_a.jpg", "rgb/my a.png", "my a"),
        ("result.json", "/data/local-files/?d=hall/t%C3%BCr.jpg", "rgb/hall/tür.jpg", "hall/tür"),
        ("train/_annotations.coco.json", "a_jpg.rf.9f.jpg", "train/a_jpg.rf.9f.jpg", "train/a_jpg.rf.9f"),
        ("labels/coco.json", "a.jpg", "a.jpg", "a"),
    ],
)
def test_coco_exports_need_no_setting(tmp_path, json_name, file_name, photo, frame_name):
    write_photos(tmp_path, photo)
    write_file(tmp_path / json_name, build_coco({file_name: SHAPES}))
    spec, ids = read_ids(tmp_path)
    assert (spec.classes, spec.background, list(ids)) == (
        ("background", "cup", "table"),
        "background",
        [frame_name],
    )
    assert_equal(ids[frame_name], EXPECTED)
    assert has_labels(tmp_path)
    assert [frame.name for frame in list_input_frames(tmp_path, ["rgb"])] == [frame_name]


@pytest.mark.parametrize("seed", range(5))
def test_coco_masks_equal_those_of_pycocotools(tmp_path, seed):
    rng = np.random.default_rng(seed)
    polygons = rng.uniform(-10, 90, (2, 10)).round(1).tolist()
    mask = rng.random((HEIGHT, WIDTH)) < (0.001, 0.5, 0.999, 1, 0.1)[seed]
    flat = np.r_[False, mask.ravel("F")]
    counts = np.diff(np.flatnonzero(flat[1:] != flat[:-1]), prepend=0, append=mask.size).tolist()
    shapes = {
        "a.jpg": polygons,
        "b.jpg": encode_rle(mask),
        "c.jpg": {"size": [HEIGHT, WIDTH], "counts": counts},
    }
    write_file(tmp_path / "coco.json", build_coco({name: [(3, shape)] for name, shape in shapes.items()}))
    _, ids = read_ids(tmp_path)  # without images
    assert_equal(
        ids["a"] == 3, coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, HEIGHT, WIDTH)))
    )
    assert_equal(ids["b"] == 3, mask)
    assert_equal(ids["c"] == 3, mask)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((3, {"size": [HEIGHT, WIDTH], "counts": "5ooooo"}), "RLE text is malformed"),
        ((3, {"size": [HEIGHT, WIDTH], "counts": "ooo1ooo1"}), "does not cover the 80x60 image"),
        ((3, {"size": [HEIGHT, WIDTH], "counts": [4900, -100]}), "does not cover"),
        ((3, {"size": [WIDTH, HEIGHT], "counts": [4800]}), "RLE has the size"),
        ((3, [[0, 0, 1e9, 0, 5, 5]]), "far outside"),
        ((3, [[0, 0, None, 0, 5, 5]]), "far outside"),
        ((3, [[0, 0, 9, 0, 5, 5, 1]]), "7 coordinates"),
        ((4, [to_polygon(CUP)]), "category_id 4"),
        ((3, []), "only bounding boxes"),
    ],
)
def test_invalid_coco_annotations_are_named(tmp_path, shape, message):
    with pytest.raises(UserError, match=f"coco.json.*{message}"):
        read_ids(write_coco(tmp_path, [shape]))


def test_roboflow_splits_are_one_dataset_without_the_project_category(tmp_path):
    for split in ("train", "valid"):
        coco = build_coco({"a.jpg": SHAPES[: 1 + (split == "train")]}, {0: "cup", 3: "cup", 7: "table"})
        for category in coco["categories"]:
            category["supercategory"] = "cup" if category["id"] else "none"
        write_file(tmp_path / split / "_annotations.coco.json", coco)
        write_photos(tmp_path, f"{split}/a.jpg")
    _, ids = read_ids(tmp_path)
    assert_equal(ids["train/a"], paint_boxes(0, (TABLE, 7), (CUP, 3)))
    assert_equal(ids["valid/a"], paint_boxes(0, (CUP, 3)))
    assert read_ids(tmp_path, annotations="train/_annotations.coco.json")[1]["valid/a"] is None


def test_ids_from_zero_duplicate_names_and_boxes(tmp_path):
    shapes = [(0, [to_polygon(CUP)]), (1, [to_polygon(TABLE)]), (2, [to_polygon((0, 0, 4, 4))]), (1, [])]
    spec, ids = read_ids(write_coco(tmp_path, shapes, {0: "cup", 1: "table", 2: "Cup"}))
    assert spec.classes == read_ids(tmp_path, unlabelled=0)[0].classes == ("cup", "table", "background")
    assert_equal(ids["a"], paint_boxes(3, (TABLE, 1), (CUP, 0), ((0, 0, 8, 8), 255), ((0, 0, 4, 4), 0)))


def test_images_without_annotations_are_unlabelled(tmp_path, capsys):
    write_photos(tmp_path, "rgb/a.jpg", "rgb/listed.jpg", "rgb/unlisted.jpg")
    write_file(tmp_path / "coco.json", build_coco({"a.jpg": SHAPES, "listed.jpg": []}))
    assert [name for name, ids in read_ids(tmp_path)[1].items() if ids is None] == ["listed", "unlisted"]
    assert "1 listed image without annotations" in capsys.readouterr().err
    assert [frame.name for frame in open_frame_directory(tmp_path, FOV)[1]] == ["a"]
    spec, frames = open_frame_directory(tmp_path, FOV | {"keep_empty": True})
    assert (read_label(frames[1], spec) == 1 + spec.classes.index("background")).all() and len(frames) == 2


def test_narrow_gaps_are_unlabelled_unless_a_setting_says_otherwise(tmp_path):
    left, right = (1, 1, 39, 59), (41, 1, 79, 59)
    write_coco(tmp_path, [(3, [to_polygon(left)]), (7, [to_polygon(right)])])
    assert read_ids(tmp_path)[0].classes == ("cup", "table")
    assert read_ids(tmp_path, unannotated="background")[0].classes == ("background", "cup", "table")
    assert read_ids(tmp_path, background="rest")[0].classes == ("rest", "cup", "table")
    assert_equal(read_ids(tmp_path, unannotated="table")[1]["a"], paint_boxes(7, (left, 3)))
    assert read_ids(write_coco(tmp_path), unannotated="unlabelled")[0].classes == ("cup", "table")


def test_a_class_list_selects_categories(tmp_path):
    assert_equal(
        read_ids(write_coco(tmp_path), classes=["Table"])[1]["a"], paint_boxes(0, (TABLE, 7), (CUP, 0))
    )
    with pytest.raises(UserError, match=r"'sofa', which .* does not list"):
        read_ids(tmp_path, classes=["sofa"])
    write_file(tmp_path / "dataset.yaml", "classes: nyu40\nannotations: coco.json")
    write_file(tmp_path / "label/a.png", paint_boxes(1))
    assert_equal(read_ids(tmp_path)[1]["a"], EXPECTED)


def test_ambiguous_exports_are_rejected(tmp_path):
    write_file(write_coco(tmp_path) / "old.json", build_coco({"b.jpg": SHAPES}))
    with pytest.raises(UserError, match=r"\(coco.json, old.json\); set examples.annotations"):
        read_ids(tmp_path)
    with pytest.raises(UserError, match=r"annotates b\.jpg, which matches no image"):
        read_ids(tmp_path, annotations="old.json")
    write_file(tmp_path / "old.json", build_coco({"a.jpg": SHAPES, "a.png": SHAPES[:1]}))
    with pytest.raises(UserError, match="two different annotations"):
        read_ids(tmp_path, annotations="old.json")


def test_a_name_never_matches_the_frame_of_another_sequence():
    assert match_names(["a/5.jpg", "5.jpg", "x/b/6.jpg"], ["a/4.png", "b/5.png", "b/6.png"]) == [
        None,
        None,
        2,
    ]
    assert match_names(["5.jpg"], ["a/5.png", "b/5.png"]) == [None]


@pytest.mark.parametrize("is_displayed_size", [True, False])
def test_exif_rotation(tmp_path, is_displayed_size):
    exif = Image.Exif()
    exif[0x0112] = 6  # displayed after a clockwise quarter turn
    Image.new("RGB", (HEIGHT, WIDTH)).save(tmp_path / "a.jpg", exif=exif)
    mask = EXPECTED == 3 if is_displayed_size else np.rot90(EXPECTED == 3)
    write_file(tmp_path / "coco.json", build_coco({"a.jpg": [(3, encode_rle(mask))]}, size=mask.shape[::-1]))
    assert_equal(read_ids(tmp_path)[1]["a"], paint_boxes(0, (CUP, 3)))


def test_frames_carry_only_their_own_annotation(tmp_path):
    shapes = {f"{index}.jpg": SHAPES for index in range(300)}
    write_file(tmp_path / "coco.json", build_coco(shapes))
    _, before = open_frame_directory(tmp_path, FOV)
    write_file(tmp_path / "coco.json", build_coco(shapes | {"0.jpg": SHAPES[:1]}))
    spec, after = open_frame_directory(tmp_path, FOV)
    assert [
        old.compute_cache_key() == new.compute_cache_key() for old, new in zip(before, after, strict=True)
    ] == [
        False,
        *[True] * 299,
    ]
    data = pickle.dumps(after[1])
    (tmp_path / "coco.json").unlink()
    assert len(data) < 2000 and read_label(pickle.loads(data), spec).max() == 3


@pytest.mark.parametrize(("json_directory", "photo"), [(".", "a.jpg"), ("labels", "images/a.jpg")])
def test_labelme(tmp_path, json_directory, photo):
    Image.fromarray(np.eye(3, dtype=np.uint8)).save(buffer := io.BytesIO(), "png")
    shapes = [
        ("table", "rectangle", [[71, 55], [8, 20]]),
        ("cup", "polygon", [[24, 12], [39, 12], [39, 31], [24, 31]]),
        ("_background_", "rectangle", [[50, 40], [53, 43]]),
        ("__ignore__", "oriented_rectangle", [[60, 40], [63, 40], [63, 43], [60, 43]]),
        ("cup", "mask", [[1, 2], [3, 4]]),
        ("cup", "circle", [[70, 8], [70, 11]]),
        ("handle", "point", [[5, 5]]),
    ]
    mask = base64.b64encode(buffer.getvalue()).decode()
    entries = [
        {"label": name, "shape_type": kind, "points": points, "mask": mask} for name, kind, points in shapes
    ]
    document = {"shapes": entries, "imagePath": "..\\old.jpg", "imageHeight": HEIGHT, "imageWidth": WIDTH}
    write_file(tmp_path / json_directory / "a.json", document)
    write_photos(tmp_path, photo)
    spec, ids = read_ids(tmp_path)
    expected = paint_boxes(0, (TABLE, 2), (CUP, 1), ((50, 40, 54, 44), 0), ((60, 40, 64, 44), 255))
    expected[[2, 3, 4], [1, 2, 3]] = 1
    assert spec.classes == ("background", "cup", "table")
    assert_equal(ids["a"][:, :64], expected[:, :64])
    assert ids["a"][8, 66:75].tolist() == [0, *[1] * 7, 0]
    write_file(tmp_path / "labels.txt", "__ignore__\n_background_\ntable\nsofa\ncup\n")
    assert read_ids(tmp_path)[1]["a"][[0, 15, 50], 30].tolist() == [0, 3, 1]
    write_file(tmp_path / "labels.txt", "__ignore__\n_background_\ntable\n")
    with pytest.raises(UserError, match="the class 'cup', which has no entry"):
        read_ids(tmp_path)


@pytest.mark.parametrize(
    ("names_file", "names", "label", "photo", "root"),
    [
        ("data.yaml", "names: {0: cup, 1: no}", "labels/train/a.txt", "images/train/a.jpg", ""),
        ("data.yaml", "nc: 2\nnames: [cup, no]", "train/labels/a.txt", "train/images/a.jpg", ""),
        ("data.yaml", "names: [cup, no]", "train/labels/a.txt", "train/images/a.jpg", "train"),
        ("dataset.yaml", "names: [cup, no]", "labels/a.txt", "images/a.jpg", ""),
        ("classes.txt", "\ufeffcup\r\nno\r\n\r\n", "labels/a.txt", "images/a.jpg", ""),
        ("obj.names", "cup\nno", "obj_train_data/a.txt", "obj_train_data/a.jpg", ""),
    ],
)
def test_yolo(tmp_path, names_file, names, label, photo, root):
    write_file(tmp_path / names_file, names)
    write_file(
        tmp_path / label, f"{format_yolo_line(0, CUP)}\n{format_yolo_line(1, TABLE)}\n0 .05 .1 .1 .2\n"
    )
    write_photos(tmp_path, photo)
    spec, ids = read_ids(tmp_path / root)
    assert spec.classes == ("cup", "no", "background")
    assert_equal(list(ids.values()), [paint_boxes(2, (TABLE, 1), (CUP, 0), ((0, 0, 8, 12), 255))])
    assert read_ids(tmp_path / root, annotations=tmp_path / names_file)[0] == spec


def test_yolo_without_names_and_with_invalid_lines(tmp_path):
    write_photos(tmp_path, "images/a.jpg")
    write_file(tmp_path / "labels/a.txt", format_yolo_line(1, CUP))
    with pytest.raises(UserError, match="class 1, which has no entry"):
        read_ids(tmp_path)
    assert_equal(read_ids(tmp_path, classes=["table", "cup"])[1]["a"], paint_boxes(2, (CUP, 1)))
    for line, message in (("0 8 8 40 8 40 40", "from 0 to 1"), ("0 .1 .1 .5 .1 .5 .5 .93", "confidence")):
        write_file(tmp_path / "labels/a.txt", f"\n{line}")
        with pytest.raises(UserError, match=f"line 2 of .*{message}"):
            read_ids(tmp_path, classes=["cup"])


@pytest.mark.parametrize("mode", ["colour", "palette", "index"])
def test_cvat_masks(tmp_path, mode):
    colours = np.array([(0, 128, 0), (250, 50, 83), (51, 221, 255)], np.uint8)
    write_file(
        tmp_path / "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,128,0::\ncup:250,50,83::\ntable:51,221,255::\n",
    )
    expected = paint_boxes(0, (TABLE, 2), (CUP, 1))
    for name, ids in (("a", expected), ("empty", expected * 0)):
        file = write_file(
            tmp_path / f"SegmentationClass/{name}.png", ids if mode == "index" else colours[ids]
        )
        if mode == "palette":
            Image.open(file).quantize().save(file)
        write_file(tmp_path / f"SegmentationObject/{name}.png", ids)
    assert list(read_ids(tmp_path)[1]) == ["a"]
    write_photos(tmp_path, "JPEGImages/a.jpg", "JPEGImages/empty.jpg")
    spec, ids = read_ids(tmp_path, annotations="labelmap.txt")
    assert spec.classes == ("background", "cup", "table") and ids["empty"] is None
    assert_equal(ids["a"], expected)
    write_file(tmp_path / "SegmentationClass/a.png", colours[expected] // 2)
    with pytest.raises(UserError, match=r"not in labelmap.txt"):
        read_ids(tmp_path)


def test_depth_pairs_with_renamed_photos(tmp_path):
    write_photos(tmp_path, "images/1f2e3d4c-a.jpg")
    write_file(tmp_path / "depth/a.png", np.full((30, 40), 2000, np.uint16))
    write_file(tmp_path / "result.json", build_coco({"images/1f2e3d4c-a.jpg": SHAPES}))
    _, [frame] = open_frame_directory(tmp_path, FOV | {"depth": {"kind": "z", "metres_per_unit": 0.001}})
    assert frame.depth == tmp_path / "depth/a.png" and frame.has_label


def test_a_test_set_follows_the_examples_but_has_its_own_annotations(tmp_path):
    examples = ExampleFolder(write_coco(tmp_path / "train"), annotations=tmp_path / "train/coco.json", **FOV)
    spec, _ = examples.open_frames()
    write_coco(tmp_path / "test", [(3, [to_polygon((0, 0, 40, 59))]), (7, [to_polygon((40, 0, 80, 59))])])
    test = open_test_frames(tmp_path / "test", examples, spec, has_depth=False)
    assert test.spec == spec
    assert read_label(test.frames[0], spec)[[0, -1], 0].tolist() == [2, 1]


def test_a_split_keeps_the_annotations(tmp_path):
    names = ["hall_1.jpg", "hall_2.jpg", "office_1.jpg", "office_2.jpg"]
    write_photos(tmp_path / "frames", *names)
    write_file(tmp_path / "frames/coco.json", build_coco(dict.fromkeys(names, SHAPES)))
    write_file(tmp_path / "frames/dataset.yaml", "camera: {fov_deg: 70}")
    for directory in split_dataset(tmp_path / "frames", tmp_path / "out", None, 0.5):
        spec, ids = read_ids(directory, camera={})
        assert_equal(list(ids.values()), [EXPECTED] * 2)
        assert spec.background == "background"


def test_real_labels_survive_a_coco_export(tmp_path, data):
    real_spec, frames = ExampleFolder(data / "nyuv2/train").open_frames()
    labels = {f"{frame.name}.jpg": read_label(frame, real_spec) for frame in frames[::40]}
    (tmp_path / "depth").mkdir()
    for frame in frames[::40]:
        (tmp_path / "depth" / frame.depth.name).symlink_to(frame.depth)
    for keys, unannotated in ((range(1, 41), "unlabelled"), ([2, 5, 6, 7], "background")):
        shapes = {
            name: [(key, encode_rle(label == key)) for key in keys if key in label]
            for name, label in labels.items()
        }
        categories = {key: real_spec.classes[key - 1] for key in keys}
        write_file(tmp_path / "coco.json", build_coco(shapes, categories, (320, 240)))
        overrides = {"camera": real_spec.camera, "depth": vars(real_spec.depth), "keep_empty": True}
        spec, ids = read_ids(tmp_path, **overrides)
        assert spec.unannotated == unannotated
        assert_equal(list(ids.values()), [label * np.isin(label, keys) for label in labels.values()])
        validate_frames(*ExampleFolder(tmp_path, **overrides).open_frames())
