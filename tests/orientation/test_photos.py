import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image

from tests.orientation.samples import create_noise_image
from viewsel import UserError
from viewsel.orientation.annotations import find_annotations, read_annotations
from viewsel.orientation.photos import PADDING_GREY, crop_photo, open_photo
from viewsel.orientation.settings import CropSettings

PHOTO = create_noise_image(90, 60)
Transpose = Image.Transpose


@pytest.mark.parametrize(
    ("tag", "stored_transpose"),
    [
        (2, Transpose.FLIP_LEFT_RIGHT),
        (3, Transpose.ROTATE_180),
        (6, Transpose.ROTATE_90),
        (8, Transpose.ROTATE_270),
    ],
)
def test_exif_orientation_is_applied(tmp_path, tag, stored_transpose):
    (exif := Image.Exif())[0x0112] = tag
    PHOTO.transpose(stored_transpose).save(
        path := tmp_path / "phone.jpg", exif=exif, quality=98, subsampling=0
    )
    with Image.open(path) as opened:
        for photo in (path, opened):
            assert abs(np.asarray(open_photo(photo), int) - PHOTO).mean() < 2


def test_transparent_and_16_bit_photos_are_converted_to_rgb(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    Image.fromarray(np.array([[0, 32768, 65535]], np.uint16)).save(tmp_path / "deep.png")
    assert open_photo(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert np.asarray(open_photo(tmp_path / "deep.png"))[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("name", "sample", "expected"),
    [("linear.exr", np.float32(0.2), 124), ("12-bit.png", np.uint16(2048), 128)],
)
def test_exr_and_12_bit_colour_photos_keep_their_brightness(tmp_path, name, sample, expected):
    oiio.ImageBuf(np.full((2, 2, 3), sample)).write(str(tmp_path / name))
    assert (np.asarray(open_photo(tmp_path / name)) == expected).all()


def test_crop_includes_context_and_is_padded_outside_photo():
    np.testing.assert_array_equal(
        crop_photo(PHOTO, (20, 10, 60, 50), CropSettings(50, 0.125)), np.asarray(PHOTO)[5:55, 15:65]
    )
    at_edge = crop_photo(PHOTO, (-30, 10, 40, 50), CropSettings(50, 0.125))
    assert (at_edge[:, :5] == PADDING_GREY).all() and (at_edge[:, 5:] == np.asarray(PHOTO)[5:55, :45]).all()
    assert not np.ptp(crop_photo(PHOTO, None, CropSettings(colour=False)), axis=2).any()


@pytest.mark.parametrize(
    "box", [(0.1, 0.2, 0.8, 0.9), (50, 10, 20, 30), (100, 0, 200, 50), (1, 2, 3), (0, 0, np.nan, 9)]
)
def test_empty_or_malformed_box_is_rejected(box):
    with pytest.raises(UserError, match="box"):
        crop_photo(PHOTO, box, CropSettings())


@pytest.fixture
def read_table_text(tmp_path):
    (tmp_path / "my photos").mkdir()
    PHOTO.save(tmp_path / "my photos" / "é 1.png")

    def read_table_text(text):
        (tmp_path / "labels.csv").write_bytes(text.replace("PHOTO", "my photos/é 1.png").encode())
        return read_annotations(tmp_path / "labels.csv", "orient.test")

    return read_table_text


@pytest.mark.parametrize(
    "text",
    [
        "image,x0,y0,x1,y1,azimuth,easy\nPHOTO,1.5,2,30,40,337.5,1\n",
        "\ufeffAzimuth;Image;X0;Y0;X1;Y1;Easy;Notes\r\n337,5;PHOTO;1,5;2;30;40;TRUE;ok\r\n;;;;;;;\r\n",
        "image, xmin, ymin, xmax, ymax, azimuth, easy\nmy photos\\é 1.png, 1.5, 2, 30, 40, -22.5°, yes",
    ],
)
def test_csv_dialects_are_accepted(read_table_text, text):
    [annotation] = read_table_text(text)
    assert (annotation.file.name, annotation.box, annotation.azimuth_deg, annotation.easy) == (
        "é 1.png",
        (1.5, 2, 30, 40),
        337.5,
        True,
    )


def test_boxes_and_elevations_may_be_empty(read_table_text):
    annotations = read_table_text(
        "image,x0,y0,x1,y1,azimuth,elevation\nPHOTO,,,,,5,\nPHOTO,1,2,30,40,5,355\n"
    )
    assert (
        annotations[0].box is None
        and np.isnan(annotations[0].elevation_deg)
        and annotations[1].elevation_deg == -5
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("image,angle\nPHOTO,1\n", "image, azimuth"),
        ("image,azimuth\n", "no rows"),
        ("image,azimuth\nPHOTO,1\nPHOTO,\n", "row 2.*not a number"),
        ("image,azimuth\nother.png,1\n", "no such photo"),
        ("image,x,y,w,h,azimuth\nPHOTO,1,2,3,4,5\n", "four columns"),
        ("image,x1,y1,x2,y2,azimuth\nPHOTO,1,2,3,4,5\n", "four columns"),
        ("image;x0;y0;x1;y1;azimuth\nPHOTO;1;2;1,300;40;5\n", "is ambiguous"),
    ],
)
def test_invalid_or_ambiguous_table_is_rejected(read_table_text, text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        read_table_text(text)


def test_directory_lists_photos_and_unreadable_photo_is_named(tmp_path):
    PHOTO.save(tmp_path / "B.JPG")
    for name in ("a.heic", "._B.JPG", "notes.txt"):
        (tmp_path / name).write_text("not an image")
    annotations = find_annotations(tmp_path, "orient.predict")
    assert [annotation.name for annotation in annotations] == ["B.JPG", "a.heic"]
    with pytest.raises(UserError, match=r"a\.heic cannot be read"):
        open_photo(annotations[1].file)


def test_photo_name_that_starts_with_hash_is_not_skipped(tmp_path):
    for name in ("#1.png", "b.png"):
        create_noise_image(20, 20).save(tmp_path / name)
    (table := tmp_path / "labels.csv").write_text("image,azimuth\n#1.png,10\nb.png,20\n")
    with pytest.raises(UserError, match=r"write \./#1\.png"):
        read_annotations(table, "orient.test")
    table.write_text("image,azimuth\n# not #1.png\n./#1.png,10\n#b.png,20\n")
    assert [annotation.azimuth_deg for annotation in read_annotations(table, "orient.test")] == [10]


@pytest.mark.parametrize("box", [(10, 8, 1500, 1100), (10, 8, 60, 130), (-20, 10, 5, 50)])
def test_box_far_outside_the_photo_is_rejected(box):
    with pytest.raises(UserError, match="far outside"):
        crop_photo(PHOTO, box, CropSettings())


def read_azimuths(directory, rows, angle_unit=None):
    """Return the azimuths in degrees of a table whose `rows` are "azimuth" or "azimuth,elevation"."""
    PHOTO.save(directory / "a.png")
    lines = [f"a.png,{row}{',' * (',' not in row)}" for row in rows.split()]
    (directory / "labels.csv").write_text("\n".join(["image,azimuth,elevation", *lines]))
    annotations = read_annotations(directory / "labels.csv", "orient.test", angle_unit=angle_unit)
    return [annotation.azimuth_deg for annotation in annotations]


@pytest.mark.parametrize("rows", ["1.57 3.14 -0.79", "0 1.2 5.9", "3.1416", "0.3,0.2 2.7,0.4 4.1,0.1"])
def test_radians_are_rejected_unless_the_unit_is_set(tmp_path, rows):
    with pytest.raises(UserError, match=r"orient\.angle_unit=radians"):
        read_azimuths(tmp_path, rows)
    values = np.array([float(row.partition(",")[0]) for row in rows.split()])
    assert read_azimuths(tmp_path, rows, "radians") == pytest.approx(np.degrees(values) % 360)
    assert read_azimuths(tmp_path, rows, "degrees") == pytest.approx(values % 360)


@pytest.mark.parametrize(
    "rows", ["0 0 0", "3.7", "1.2 4.4", "0 2 -5 2.5", "1.57 3.14 90", "1.2,20 3.3,8 0.4,15"]
)
def test_small_angles_in_degrees_are_accepted(tmp_path, rows):
    assert read_azimuths(tmp_path, rows)[0] == float(rows.split()[0].partition(",")[0])


def test_degrees_are_rejected_as_radians(tmp_path):
    with pytest.raises(UserError, match="exceeds 2 pi"):
        read_azimuths(tmp_path, "0 90", "radians")
