import base64
import dataclasses
import io
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import viewsel
from viewsel import cli
from viewsel.reporting.rounds import StudyView, group_views_by_room_type, sample_rounds
from viewsel.reporting.settings import Study


def create_study(job):
    """Create the study, and return the page's HTML, its embedded data and the key."""
    text = viewsel.make_study(job).read_text()
    data = json.loads(re.search('type="application/json">(.*?)</script>', text)[1])
    return text, data, json.loads((job.out / "study-key.json").read_text())


def decode_image(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def make_answers(key, participant, picked_methods, saved="2025-01-01T10:00:00Z"):
    rounds = [
        {
            "round": index,
            "picked": [
                slot_index for slot_index, slot in enumerate(slots) if slot["method"] in picked_methods
            ],
        }
        for index, slots in enumerate(key["rounds"][:30])
    ]
    header = {"format": "viewsel-answers", "format_version": 1, "study": key["study"]}
    return header | {"participant": participant, "saved": saved, "answers": rounds}


def test_page_hides_the_methods_and_the_key_matches_it(study, sweep):
    text, data, key = create_study(study)
    assert [path.name for path in (study.out / "study").iterdir()] == ["index.html"]
    assert set(data) == {"stamp", "each", "rounds", "pictures"} and data["each"] == 30
    text_without_images = re.sub(r"data:image[^\"]*", "", text).replace("Which views match?", "")
    assert not re.search(r"\b(match|rand|sweep|builtin)\b", text_without_images)
    types = {}
    for run in ("match", "rand"):
        rows = viewsel.load_views(sweep / run / "views.parquet").rows
        types |= dict(zip(rows["view_id"].to_pylist(), rows["room_type"].to_pylist(), strict=True))
    assert not any(view_id in text for view_id in types)
    for study_round, slots in zip(data["rounds"], key["rounds"], strict=True):
        views = [decode_image(data["pictures"][index]) for index in study_round["views"]]
        assert [view.getpixel((0, 0))[0] > 127 for view in views] == [
            slot["method"] == "match" for slot in slots
        ]
        assert len(views) == 5 and not any("comment" in view.info for view in views)
        assert {types[slot["view_id"]] for slot in slots} == {study_round["room"]}
        is_red = {
            decode_image(data["pictures"][index]).getpixel((0, 0))[0] > 127
            for index in study_round["examples"]
        }
        assert is_red == {study_round["room"] == "bedroom"}


def test_all_runs_show_labels_if_one_has_no_rgb(study, sweep):
    shutil.rmtree(sweep / "rand/dataset/rgb")
    (study.examples.path / "room_types.csv").unlink()
    _, data, _ = create_study(study)
    assert {(decode_image(url).format, decode_image(url).size) for url in data["pictures"]} == {
        ("PNG", (80, 60))
    }
    assert {study_round["room"] for study_round in data["rounds"]} == {""}


def test_key_is_not_replaced_by_another_study(study):
    first = create_study(study)
    assert create_study(study) == first
    with pytest.raises(viewsel.UserError, match="not this study's key"):
        create_study(dataclasses.replace(study, seed=1))
    assert (study.out / "study/index.html").read_text() == first[0]


def test_study_requires_two_methods_and_real_frames(study, sweep):
    with pytest.raises(viewsel.UserError, match="examples=folder"):
        viewsel.make_study(viewsel.Job(study=study.study, out=study.out))
    copy = shutil.copytree(sweep / "rand", sweep / "again")
    with pytest.raises(viewsel.UserError, match="only one method"):
        viewsel.make_study(dataclasses.replace(study, study=Study(runs=(sweep / "rand", copy))))
    assert not study.out.exists()


@pytest.mark.parametrize("seed", range(3))
def test_methods_are_shown_equally_often_in_every_slot(seed):
    room_types = ["MasterBedroom", "Living_Room+Kitchen", "Garage"]
    methods = {
        name: [StudyView(name, 0, row, str(row), room_types[row % 3]) for row in range(count)]
        for name, count in (("a", 15), ("b", 40), ("c", 900))
    }
    types = ["bedroom"] * 9 + ["living room"] * 3 + ["cellar", ""]
    views = group_views_by_room_type(methods, types, 5)
    rounds = sample_rounds(views, types, Study(pool=450), np.random.default_rng(seed))
    assert list(views) == ["bedroom", "living room"]
    assert Counter(view.method for study_round in rounds for view in study_round.views) == dict.fromkeys(
        "abc", 750
    )
    slot_counts = Counter(
        (slot_index, view.method)
        for study_round in rounds
        for slot_index, view in enumerate(study_round.views)
    )
    assert all(110 < count < 190 for count in slot_counts.values())
    assert all(len({view.id for view in study_round.views}) == 5 for study_round in rounds)
    assert np.mean([study_round.room_type == "bedroom" for study_round in rounds]) == pytest.approx(
        0.75, abs=0.07
    )


def test_tally_counts_each_participant_once_and_lists_excluded_files(study, capsys):
    _, _, key = create_study(study)
    with pytest.raises(viewsel.UserError, match="no answers"):
        viewsel.tally_study(study)
    directory, valid_answers = study.out / "answers", make_answers(key, "x", ["match", "rand"])
    included = {f"{n}.json": make_answers(key, str(n), ["match"]) for n in range(6)}
    excluded = {
        "0 (1).json": included["0.json"],
        "earlier.json": make_answers(key, "1", ["rand"], "2025-01-01T09:00:00Z"),
        "foreign.json": valid_answers | {"study": "0" * 12},
        "list.json": [1],
        "short.json": valid_answers | {"answers": valid_answers["answers"][:7]},
        "duplicate.json": valid_answers | {"answers": valid_answers["answers"][:1] * 30},
        "round.json": valid_answers
        | {"answers": [*valid_answers["answers"][1:], {"round": 40, "picked": []}]},
        "slot.json": valid_answers
        | {"answers": [*valid_answers["answers"][1:], {"round": 0, "picked": [5]}]},
        "negative.json": valid_answers
        | {"answers": [*valid_answers["answers"][1:], {"round": -1, "picked": []}]},
    }
    for name, content in (included | excluded).items():
        (directory / name).write_text(json.dumps(content))
    (directory / "mail").mkdir()
    (directory / "mail/x.txt").write_text(
        json.dumps(valid_answers, indent=1), encoding="utf-8-sig", newline="\r\n"
    )
    corrupt = {
        "truncated.json": json.dumps(valid_answers)[:99].encode(),
        "empty.json": b"",
        "deep.json": b"[" * 10**5,
    }
    for name, content in (corrupt | {"photo.jpg": b"\xff\xd8\xff"}).items():
        (directory / name).write_bytes(content)
    result = viewsel.tally_study(study)
    assert result.participant_count == 7 and len(result.excluded_files) == len(excluded) + 4
    match, rand = result.pick_rates
    assert (match.method, match.share, rand.share) == ("match", 1, pytest.approx(1 / 7))
    assert match.shown + rand.shown == 7 * 150 and rand.low == 0 and 0.25 < rand.high < 0.6
    assert cli.main(["tally", f"out={study.out}"]) == 0
    output = capsys.readouterr()
    assert "rand: 0.143" in output.out and "foreign.json: belongs to another study" in output.err
    assert (study.out / "tally.csv").read_text().splitlines()[1].startswith(f"match,{match.shown},")
