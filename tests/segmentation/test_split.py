from pathlib import Path

import pytest
import yaml

from tests.segmentation.datasets import CLASSES, write_labelled_dataset
from viewsel import UserError
from viewsel.experiments.split import get_recording_names, split_dataset
from viewsel.segmentation.dataset import open_frames


def test_no_recording_is_in_both_splits(tmp_path):
    directory = tmp_path / "my frames"
    for room in ("küche", "hall_1", "hall_2", "lab"):
        write_labelled_dataset(directory, yaws=(10, 20), name_format=room + "_{}")
    (directory / "classes.csv").write_text(
        "id,name\n" + "".join(f"{n},{c}\n" for n, c in enumerate(CLASSES, 1))
    )
    spec = yaml.safe_load((directory / "dataset.yaml").read_text()) | {"classes": "classes.csv"}
    (directory / "dataset.yaml").write_text(yaml.safe_dump(spec))
    for test_fraction, expected in ((0.5, 4), (0.25, 2), (0.01, 2), (0.99, 6)):
        (spec, train), (_, test) = map(
            open_frames, split_dataset(directory, tmp_path / "split", None, test_fraction)
        )
        assert (len(train), len(test), spec.classes) == (8 - expected, expected, CLASSES)
        assert not {frame.name[:-3] for frame in train} & {frame.name[:-3] for frame in test}


@pytest.mark.parametrize(
    "names",
    [
        ["0001", "0002"],
        ["frame_1", "frame_2"],
        ["1305.1", "1305.2", "1306.1", "1306.2"],
        ["a_1", "b_1", "c_1"],
    ],
)
def test_names_without_recording_prefix_are_rejected(names):
    with pytest.raises(UserError, match="--recordings"):
        get_recording_names(names, None)


@pytest.mark.parametrize(
    "name_format",
    [
        "{room}_17000000{second:02}.{frame}33",
        "{room}_17000000{second:02}_{frame}33000000",
        "{room}17000000{second:02}{frame}33",
        "{room}_2026-03-01_10-{second:02}-0{frame}",
        "{room}_2026-03-01_10-00-{second:02}_{frame}33",
        "{room}-20260301T1000{second:02}.{frame}Z",
        "{room} 2026-03-01 at 10.{second:02}.0{frame}",
        "{room}_10-{second:02}-0{frame}",
        "{room}_1000{second:02}_{frame}33",
        "{room}_{second}.{frame}33",
        "{room}/{second:03}{frame}",
    ],
)
def test_timestamps_do_not_divide_a_recording(name_format):
    rooms, names = zip(
        *(
            (room, name_format.format(room=room, second=second, frame=frame))
            for room in ("kitchen", "hall")
            for second in range(3)
            for frame in range(3)
        ),
        strict=True,
    )
    assert get_recording_names(names, None) == list(rooms)


def test_only_a_long_pause_divides_a_recording():
    times = ["01_23-59-58", "01_23-59-59", "02_00-00-00", "02_00-20-00", "05_09-00-00", "05_09-00-01"]
    recordings = get_recording_names([f"walk_2026-03-{time}" for time in times], None)
    assert [name == recordings[0] for name in recordings] == [True] * 4 + [False] * 2
    with pytest.raises(UserError, match="--recordings"):
        get_recording_names([f"walk_2026-03-{time}" for time in times[:4]], None)


def test_spreadsheet_export_is_accepted(tmp_path):
    table = tmp_path / "recordings.csv"
    table.write_bytes("\ufeffFrame;Recording\r\n3;Küche\r\n0004.png;küche\r\n5;hall\r\n;\r\n".encode())
    assert get_recording_names(["0003", "0004", "0005"], table) == ["küche", "küche", "hall"]
    with pytest.raises(UserError, match="no recording for the frame '0006'"):
        get_recording_names(["0003", "0006"], table)


def test_whitespace_and_case_in_recording_names_are_normalized(tmp_path):
    (table := tmp_path / "table.csv").write_text("frame,recording\n1,hall\xa0a\n2,Hall  a\n", "utf-8")
    assert get_recording_names(["1", "2"], table) == ["hall a", "hall a"]


def test_datasets_with_same_relative_path_get_separate_splits(tmp_path, monkeypatch):
    (table := tmp_path / "recordings.csv").write_text("frame,recording\n10,one\n25,two\n")
    for name in "ab":
        write_labelled_dataset(tmp_path / name / "frames", (10, 25))
        monkeypatch.chdir(tmp_path / name)
        for split_directory in split_dataset(Path("frames"), tmp_path / "split", table):
            assert {link.resolve().parents[2].name for link in split_directory.glob("label/*")} == {name}


def test_nested_sequences_are_split_without_becoming_input(tmp_path):
    for sequence in ("a", "b", "c"):
        spec_path = write_labelled_dataset(tmp_path / sequence, (10, 25)) / "dataset.yaml"
        spec_path.rename(tmp_path / "dataset.yaml")
    train, test = (open_frames(path)[1] for path in split_dataset(tmp_path, tmp_path / "out/split"))
    assert (len(train), len(test), len({frame.name[0] for frame in test})) == (4, 2, 1)
    assert sorted(frame.name for frame in train + test) == [frame.name for frame in open_frames(tmp_path)[1]]


@pytest.mark.parametrize("timestamp_format", ["01-03-2026_10-{:02d}-{:02d}", "{:04d}_{:09d}"])
def test_day_first_dates_and_nanoseconds_do_not_cut_a_recording(timestamp_format):
    timestamps = [timestamp_format.format(major, minor) for major in range(3) for minor in range(10)]
    names = [f"{prefix}_{timestamp}" for prefix in ("walk", "hall") for timestamp in timestamps]
    assert len(set(get_recording_names(names, None))) == 2
