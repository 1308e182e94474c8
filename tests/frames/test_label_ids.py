import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.synthetic_scenes import CAMERA
from viewsel.frames.label_ids import extend_label_ids, get_alias_ids, get_label_ids, to_id_array
from viewsel.frames.listing import list_frames
from viewsel.frames.reader import read_label
from viewsel.frames.spec import read_spec
from viewsel.frames.writer import write_spec


def parse_spec(directory, **entries):
    text = yaml.safe_dump({"camera": vars(CAMERA), **entries}, sort_keys=False)
    (directory / "dataset.yaml").write_text(text)
    return read_spec(directory, has_depth=False)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"classes": ["wall", "floor"]}, ()),
        ({"classes": {1: "wall", 2: "floor"}}, ()),
        ({"colours": {"wall": "#ff0000"}}, ()),
        ({"classes": ["wall", "floor"], "unlabelled": 255}, (255, 1, 2)),
        ({"classes": {0: "wall", 1: "floor"}, "unlabelled": 255}, (255, 0, 1)),
        ({"classes": {0: "wall", 1: "floor"}}, (255, 0, 1)),
        ({"classes": {0: "wall", 255: "floor"}}, (65535, 0, 255)),
        ({"classes": {0: "wall", 1: "floor"}, "unlabelled": -1}, (255, 0, 1)),
        ({"classes": {7: "wall", 300: "floor", 8: "wall", 99: "void"}}, (99, 7, 300)),
        ({"classes": {1: "wall", 70000: "floor"}}, ()),
    ],
)
def test_label_ids_are_those_of_the_files(tmp_path, entries, expected):
    assert get_label_ids(parse_spec(tmp_path, **entries)) == expected


def test_extra_classes_follow_the_highest_class_id():
    assert extend_label_ids((255, 0, 253), 2, 2, ()) == (255, 0, 253, 254, 256)


def test_extra_classes_skip_every_id_of_the_examples(tmp_path):
    spec = parse_spec(tmp_path, classes={0: "void", 1: "wall", 2: "floor", 3: "wall", 4: "ignore"})
    assert extend_label_ids(get_label_ids(spec), 2, 1, get_alias_ids(spec)) == (0, 1, 2, 5)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(
    st.lists(st.integers(-2, 260) | st.integers(65530, 65540), min_size=2, max_size=5, unique=True),
    st.integers(0, 2),
)
def test_a_rendered_dataset_reads_back_its_labels(tmp_path_factory, ids, extra_count):
    directory = tmp_path_factory.mktemp("dataset")
    names = ["background", "wall", "floor", "bed"]
    spec = parse_spec(directory, classes=dict(zip(ids[1:], names, strict=False)), unlabelled=ids[0])
    classes = (*spec.classes, *("mug", "pen")[:extra_count])
    label_ids = extend_label_ids(get_label_ids(spec), len(spec.classes), extra_count, get_alias_ids(spec))
    labels = np.resize(np.arange(len(classes) + 1), (CAMERA.height, CAMERA.width))
    (directory / "label").mkdir()
    Image.fromarray(to_id_array(label_ids, len(classes))[labels]).save(directory / "label/a.png")
    write_spec(directory, CAMERA, classes, "", label_ids)
    rendered = read_spec(directory, has_depth=False)
    assert rendered.classes == classes
    np.testing.assert_array_equal(read_label(list_frames(directory)[0], rendered), labels)
