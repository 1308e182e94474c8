"""Textures and pictures from the user's directories and from furniture catalogues."""

import pickle

import numpy as np
import pytest
from PIL import Image

from viewsel.errors import UserError
from viewsel.scenes import texture_files
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.source import Builtin

RED, GREEN, BLUE = (200, 0, 0), (0, 200, 0), (0, 0, 200)


def write_image(path, colour, size=(8, 4), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path, **options)


def load_materials(source, *class_names, room_count=1):
    """Return the materials of `class_names` in the first rooms, from a pickled copy of `source`."""
    scene_ids, copy = source.scene_ids()[:room_count], pickle.loads(pickle.dumps(source))
    instances = [instance for scene_id in scene_ids for instance in copy.load(scene_id).storeys[0].instances]
    return [
        material
        for instance in instances
        if instance.class_name in class_names
        for material in resolve_appearance(instance).materials
    ]


def get_colour(material):
    return tuple(np.rint(np.multiply(material.mean_colour, 255)))


def test_images_replace_surfaces_by_class_and_pictures(tmp_path):
    write_image(tmp_path / "textures/Floor/a.PNG", RED)
    write_image(tmp_path / "textures/unsorted/b.png", GREEN)
    write_image(tmp_path / "pictures/c.png", BLUE)
    directories = {"textures": tmp_path / "textures", "pictures": tmp_path / "pictures"}
    source = Builtin(types="living_room", image_fraction=1, **directories)
    assert {(get_colour(material), material.tile_m) for material in load_materials(source, "floor")} == {
        (RED, (1, 0.5))
    }
    assert get_colour(load_materials(source, "wall")[0]) == GREEN
    assert (BLUE, None) in {
        (get_colour(material), material.tile_m)
        for material in load_materials(source, "picture", room_count=5)
    }
    unchanged = Builtin(types="living_room", image_fraction=0, **directories)
    assert load_materials(unchanged, "floor") == load_materials(Builtin(types="living_room"), "floor")


def test_edited_image_changes_texture_and_digest(tmp_path):
    source, results = Builtin(textures=tmp_path, image_fraction=1), []
    for colour in (RED, BLUE):
        write_image(tmp_path / "a.png", colour)
        results.append((get_colour(load_materials(source, "floor")[0]), source.compute_texture_digest()))
    assert [colour for colour, _ in results] == [RED, BLUE] and results[0][1] != results[1][1]


def test_photo_is_upright_and_downscaled(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    write_image(tmp_path / "a.jpg", RED, (2000, 1000), exif=exif)
    [file] = texture_files.read_picture_directory(tmp_path, 1).by_image_name["photo"]
    assert file.load_texture().pixels.shape == (512, 256, 3)


def test_invalid_images_are_rejected(tmp_path, monkeypatch):
    source, path = Builtin(textures=tmp_path, image_fraction=1), tmp_path / "a.png"
    with pytest.raises(UserError, match=r"scenes\.textures=.*no supported file"):
        source.scene_ids()
    path.write_text("not an image")
    with pytest.raises(UserError, match=r"a\.png is not a complete PNG"):
        source.scene_ids()
    Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(UserError, match=r"a\.png is not a complete PNG.*truncated"):
        load_materials(source, "floor")
    Image.new("1", (9000, 9000)).save(path)
    with pytest.raises(UserError, match=r"a\.png is 9000x9000; the limit is 67,108,864 pixels"):
        source.scene_ids()
    monkeypatch.setattr(texture_files, "MAX_IMAGE_COUNT", 0)
    with pytest.raises(UserError, match="has 1 images; the limit is 0"):
        source.scene_ids()


def test_catalogues_supply_textures(furniture):
    by_image_name = texture_files.read_catalogue_textures(furniture).by_image_name
    assert len(by_image_name["wood"]) > 30
    assert all(files[0].load_texture().pixels.std() > 1 for files in by_image_name.values())
