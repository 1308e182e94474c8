"""`predict.formats` and `predict.frames`, with untrained networks."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from scipy import ndimage

import viewsel
from tests.segmentation.test_predict_command import (
    COLOUR_SPEC,
    read_files,
    save_model,
    save_photo,
)
from tests.synthetic_scenes import CAMERA, write_example_frames
from viewsel.errors import UserError
from viewsel.segmentation.predict_settings import Predict

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
COCO_FILE, CVAT_FILE = "coco/instances.json", "cvat/dataset.zip"


@pytest.fixture(scope="module")
def colour_model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model") / "model.safetensors", "rgb")


def run_predict(model, path, out, formats=("coco", "cvat"), **options):
    return viewsel.predict(viewsel.Job(predict=Predict(model, path, formats=formats, **options), out=out))


def read_coco_names(out, file_name):
    """Return the (H, W) class name of each pixel, and the mask of each annotation."""
    coco = COCO(out / COCO_FILE)
    [image] = [image for image in coco.imgs.values() if image["file_name"] == file_name]
    names, masks = np.full((image["height"], image["width"]), "", object), []
    for annotation in coco.imgToAnns[image["id"]]:
        masks.append(coco.annToMask(annotation) > 0)
        names[masks[-1]] = coco.cats[annotation["category_id"]]["name"]
    return names, masks


def read_archive_image(archive, name):
    return np.asarray(Image.open(io.BytesIO(archive.read(name))))


def test_both_formats_hold_the_same_connected_regions(tmp_path, colour_model):
    save_photo(tmp_path / "photos/hall/door é.jpg", 70, 50)
    save_photo(tmp_path / "photos/b.tif", 20, 30)
    paths = run_predict(colour_model, tmp_path / "photos", tmp_path / "out", min_region_fraction=0.01)
    names, masks = read_coco_names(tmp_path / "out", "hall/door é.jpg")
    assert len(masks) > 1 and all(ndimage.label(mask)[1] == 1 and mask.sum() >= 35 for mask in masks)
    predicted = np.vectorize({0: "wall", 7: "floor", 300: "cable"}.get)(Image.open(paths["hall/door é"]))
    assert names.all() and np.mean(names == predicted) > 0.8
    categories = json.loads((tmp_path / "out" / COCO_FILE).read_bytes())["categories"]
    assert [category["id"] for category in categories] == [301, 7, 300]
    with zipfile.ZipFile(tmp_path / "out" / CVAT_FILE) as archive:
        assert archive.read("ImageSets/Segmentation/default.txt").decode() == "b\nhall/door é\n"
        assert (
            archive.read("JPEGImages/hall/door é.jpg") == (tmp_path / "photos/hall/door é.jpg").read_bytes()
        )
        assert read_archive_image(archive, "JPEGImages/b.jpg").shape == (30, 20, 3)
        rows = [line.split(":") for line in archive.read("labelmap.txt").decode().splitlines()[1:]]
        colours, objects = (
            read_archive_image(archive, f"Segmentation{kind}/hall/door é.png") for kind in ("Class", "Object")
        )
    assert rows[0] == ["background", "0,0,0", "", ""]
    for name, colour, *_ in rows:
        np.testing.assert_array_equal(
            (colours == np.array(colour.split(","), int)).all(axis=2), names == name
        )
    np.testing.assert_array_equal([objects == index for index in np.unique(objects)], masks)


def test_masks_of_a_depth_model_have_the_size_of_the_image_that_is_shown(tmp_path):
    frames, model = (
        write_example_frames(tmp_path / "frames", 1),
        save_model(tmp_path / "m", "depth", COLOUR_SPEC),
    )
    for scale in (1, 2):  # without a colour image, and with a larger one
        run_predict(model, frames, tmp_path / "out")
        with zipfile.ZipFile(tmp_path / "out" / CVAT_FILE) as archive:
            shapes = {
                read_archive_image(archive, name).shape
                for name in ("JPEGImages/0.jpg", "SegmentationClass/0.png")
            }
        assert shapes == {(scale * CAMERA.height, scale * CAMERA.width, 3)}
        save_photo(frames / "rgb/0.jpg", 2 * CAMERA.width, 2 * CAMERA.height)


def test_a_smaller_label_of_the_user_is_enlarged_to_its_image(tmp_path, colour_model):
    save_photo(tmp_path / "photos/a.jpg", 40, 30)
    paths = run_predict(colour_model, tmp_path / "photos", tmp_path / "out", formats=())
    Image.new("L", (20, 15), 7).save(paths["a"])
    run_predict(colour_model, tmp_path / "photos", tmp_path / "out", "coco")
    names, _ = read_coco_names(tmp_path / "out", "a.jpg")
    assert names.shape == (30, 40) and (names == "floor").all()


def test_exports_follow_the_labels_and_edited_ones_are_kept(tmp_path, colour_model, capsys):
    photos, out = tmp_path / "photos", tmp_path / "out"
    save_photo(photos / "a.jpg")
    paths = run_predict(colour_model, photos, out)
    written = read_files(out / "coco") | read_files(out / "cvat")
    for formats in (("coco", "cvat"), ()):
        run_predict(colour_model, photos, out, formats)
        assert read_files(out / "coco") | read_files(out / "cvat") == written
    Image.new("L", (CAMERA.width, CAMERA.height), 9).save(paths["a"])
    with pytest.raises(UserError, match=r"a\.png has the label 9; correct the file"):
        run_predict(colour_model, photos, out)
    Image.new("RGB", (CAMERA.width, CAMERA.height), (7, 7, 7)).save(paths["a"])
    run_predict(colour_model, photos, out, "coco")
    assert (read_coco_names(out, "a.jpg")[0] == "floor").all() and not (out / CVAT_FILE).exists()
    (out / COCO_FILE).write_text("corrected")
    save_photo(photos / "b.jpg")
    (photos / "c.jpg").write_text("truncated")
    with pytest.raises(UserError, match="1 of 3 frames failed"):
        run_predict(colour_model, photos, out)
    assert (out / COCO_FILE).read_text() == "corrected" and "which you edited" in capsys.readouterr().err
    assert zipfile.ZipFile(out / CVAT_FILE).read("ImageSets/Segmentation/default.txt") == b"a\nb\n"


def test_a_frame_name_that_cvat_would_skip_is_refused_before_any_work(tmp_path, colour_model):
    save_photo(tmp_path / "#1.jpg")
    with pytest.raises(UserError, match="CVAT cannot list the frame '#1'"):
        run_predict(colour_model, tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_table_selects_the_frames(tmp_path, colour_model):
    for name in ("0007", "=a", "b", "c", "01", "001"):
        save_photo(tmp_path / f"photos/{name}.jpg", 8, 8)
    table = tmp_path / "suggestions.csv"
    table.write_bytes("\ufeffframe;rank\r\n7;1\r\n'=a;2\r\nc.jpg;3\r\n01;4\r\n".encode())
    paths = run_predict(colour_model, tmp_path / "photos", tmp_path / "out", frames=tmp_path)
    assert sorted(paths) == sorted(path.stem for path in (tmp_path / "out/label").iterdir())
    assert sorted(paths) == ["0007", "01", "=a", "c"] and len(COCO(tmp_path / "out" / COCO_FILE).imgs) == 4
    for rows, message in (("d", "does not contain"), ("1", "matches '001' and '01'"), ("", "lists no frame")):
        table.write_text(f"frame\n{rows}\n")
        with pytest.raises(UserError, match=message):
            run_predict(colour_model, tmp_path / "photos", tmp_path / "out", frames=table)
    with pytest.raises(UserError, match=r"give it as predict\.frames"):
        run_predict(colour_model, table, tmp_path / "out")
