"""A label table that renames classes changes the labels, and not the colour images."""

import numpy as np
import pytest
from PIL import Image

from viewsel.camera import Intrinsics, make_poses
from viewsel.classes import NYU40
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.source import Builtin


def render_colour(source):
    [storey] = source.load("builtin-000000").storeys
    assert any(instance.name == "window" for instance in storey.instances)
    [room], context = storey.rooms, RenderContext(Intrinsics(32, 24, 20, 20, 15.5, 11.5))
    eye_m = np.array([[*room.floor.representative_point().coords[0], 1.5]])
    [pose] = make_poses(eye_m, np.zeros(1), np.full(1, 0.5), np.zeros(1))
    appearances = [resolve_appearance(instance) for instance in storey.instances]
    with RoomRenderer(context, PreparedStorey(storey, NYU40), "scene", room, appearances) as renderer:
        return next(renderer.render_layers(pose, ["rgb"]))


@pytest.mark.slow
def test_renamed_windows_and_floors_keep_their_light_and_textures(tmp_path):
    (tmp_path / "textures/floor").mkdir(parents=True)
    Image.new("RGB", (8, 8), "red").save(tmp_path / "textures/floor/red.png")
    (table := tmp_path / "labels.csv").write_text("name,class\nwindow,wall\ncurtain,cloth\nfloor,ground\n")
    settings = {"types": "bedroom", "textures": tmp_path / "textures", "image_fraction": 1}
    assert np.array_equal(
        render_colour(Builtin(**settings, labels=table)), render_colour(Builtin(**settings))
    )
