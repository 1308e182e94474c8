"""End-to-end tests of runs on real Ray workers."""

import dataclasses
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_example_frames, write_suncg
from viewsel.camera import Intrinsics
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.runs.run_directory import RunDirectory


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def make_job(output_directory):
    def configure_job(*overrides):
        scenes = [] if any(override.startswith("scenes=") for override in overrides) else ["scenes.count=3"]
        return viewsel.configure(
            *SMALL_BUDGET_OVERRIDES,
            *scenes,
            "views=6",
            "render.width=64",
            f"out={output_directory}",
            *overrides,
        ).job

    return configure_job


def read_manifest(output_directory):
    return json.loads((output_directory / "manifest.json").read_text())


def read_mtimes(directory):
    return {
        file: file.stat().st_mtime_ns for file in directory.rglob("*") if file.suffix in (".arrow", ".png")
    }


def read_results(output_directory):
    files, views = (
        [*output_directory.glob("shards/*"), *output_directory.glob("dataset/**/*.*")],
        pq.read_table(output_directory / "views.parquet"),
    )
    contents = {str(file.relative_to(output_directory)): file.read_bytes() for file in files}
    return contents | {"views": views.to_pylist(), "header": views.schema.metadata}


def test_run_on_real_house_and_frames_matches_ray_casting(data, house, output_directory, workers):
    job = viewsel.configure(
        "scenes=suncg", f"scenes.path={data}/suncg", "examples=folder", f"examples.path={data}/nyuv2/train",
        "method=datamatch", "views=20", "render.layers=[depth,label,instance]", f"out={output_directory}",
    ).job  # fmt: skip
    classes = viewsel.run(job, workers).classes
    rows = pq.read_table(output_directory / "views.parquet").to_pylist()
    assert len({row["view_id"] for row in rows}) == 20
    storey = PreparedStorey(house.storeys[0], classes)
    for row in rows:
        pose = np.reshape(row["cam_to_world"], (4, 4))
        assert 0.25 <= pose[1, 3] <= 2.49 and 37 < pose[2, 3] < 43 and pose[1, 1] < -0.7  # +Y is up in SUNCG
        camera = Intrinsics(*(row[key] for key in ("width", "height", "fx", "fy", "cx", "cy")))
        ray_cast = storey.rays.render_views((house.storeys[0].source_to_world @ pose)[None], camera)
        depth, label, instance = (
            np.asarray(Image.open(output_directory / "dataset" / layer / f"{row['view_id']}.png"))
            for layer in ("depth", "label", "instance")
        )
        assert np.mean(abs(depth - 1000 * ray_cast.depth_m[0]) <= 1) > 0.999
        assert np.mean(label == storey.labels[ray_cast.instance[0]]) > 0.995
        np.testing.assert_array_equal(label, storey.labels[instance])
        np.testing.assert_allclose(
            np.bincount(label.ravel(), minlength=41)[1:] / label.size, row["class_shares"], atol=0.01
        )
    assert [room["room_id"] for room in read_manifest(output_directory)["skipped_rooms"]] == ["0_0", "0_3"]
    assert read_manifest(output_directory)["rejected_cameras"]["near_geometry"] > 0


def test_results_do_not_depend_on_worker_count(make_job, output_directory, tmp_path, workers):
    viewsel.run(make_job("scenes.count=6"), workers)
    expected = read_results(output_directory)
    workers.close()  # stop the shared Ray instance, whose actors occupy both cores
    with viewsel.Workers(1, "local") as single_worker:
        viewsel.run(make_job("scenes.count=6", f"out={tmp_path}/single_worker"), single_worker)
    assert read_results(tmp_path / "single_worker") == expected


def test_rerun_recomputes_only_missing_or_truncated_files(make_job, output_directory, workers):
    viewsel.run(make_job(), workers)
    expected, before = read_results(output_directory), read_mtimes(output_directory)
    viewsel.run(make_job(), workers)
    assert read_mtimes(output_directory) == before
    shards, images = (
        sorted(output_directory.glob("shards/*")),
        sorted(output_directory.glob("dataset/depth/*")),
    )
    for file in (shards[0], images[0]):
        file.write_bytes(file.read_bytes()[:300])
    for file in (shards[1], images[1]):
        file.unlink()
    (output_directory / "shards/.0123.viewsel-partial").touch()
    viewsel.run(make_job(), workers)
    assert read_results(output_directory) == expected
    assert {file for file, mtime_ns in read_mtimes(output_directory).items() if mtime_ns != before[file]} == {
        *shards[:2],
        *images[:2],
    }


@pytest.mark.parametrize("change", ["views=3", "method.selector.share_weight=3", "render.width=32"])
def test_shards_are_reused_after_an_unrelated_change(make_job, output_directory, workers, change):
    viewsel.run(make_job(), workers)
    before = read_mtimes(output_directory / "shards")
    viewsel.run(make_job(change), workers)
    assert read_mtimes(output_directory / "shards") == before


@pytest.mark.parametrize(
    "change",
    ["views=3", "seed=1", "scenes.count=2", "method.validity.clearance_m=0.4", "method.class_weights={bed:9}",
     "scenes.rooms.min_area_m2=15", "render.height=20", "render.layers=[instance]", "examples"],
)  # fmt: skip
def test_rerun_with_changed_settings_matches_a_fresh_run(
    make_job, output_directory, tmp_path, workers, change
):
    changes = [change]
    if change == "examples":
        changes = ["examples=folder", f"examples.path={write_example_frames(tmp_path / 'frames')}"]
    viewsel.run(make_job(), workers)
    before = read_results(output_directory)
    viewsel.run(make_job(*changes, "overwrite=true"), workers)
    viewsel.run(make_job(*changes, f"out={tmp_path}/fresh"), workers)
    assert read_results(output_directory) == read_results(tmp_path / "fresh") != before


def test_changed_input_files_invalidate_shards(make_job, output_directory, tmp_path, workers):
    root, frames = (
        write_suncg(write_suncg(tmp_path / "s", "a"), "b"),
        write_example_frames(tmp_path / "frames"),
    )
    job = make_job(
        "scenes=suncg", f"scenes.path={root}", "examples=folder", f"examples.path={frames}", "overwrite=true"
    )
    viewsel.run(job, workers)
    ceiling = root / "room/b/r0c.obj"
    ceiling.write_text(ceiling.read_text().replace("2.6", "2.5"))
    viewsel.run(job, workers)
    assert read_manifest(output_directory)["counts"]["scenes_reused"] == 1
    for layer in ("label", "depth"):
        shutil.copy(frames / layer / "0.png", frames / layer / "1.png")
    viewsel.run(job, workers)
    assert (
        read_manifest(output_directory)["counts"]["scenes_reused"] == 0
        and len(list(output_directory.glob("shards/*"))) == 2
    )


def test_user_files_are_not_deleted(make_job, output_directory, workers):
    viewsel.run(make_job(), workers)
    image, shard = next(output_directory.glob("dataset/label/*")), next(output_directory.glob("shards/*"))
    user_files = [
        output_directory / "notes.txt",
        image.with_name("0123456789abcdef.png"),
        shard.with_name("my-copy.arrow"),
    ]
    for file, content in zip(user_files, (b"notes", image.read_bytes(), shard.read_bytes()), strict=True):
        file.write_bytes(content)
    viewsel.run(make_job("seed=1", "render.layers=[depth]", "overwrite=true"), workers)
    assert all(file.exists() for file in user_files) and not image.exists() and not shard.exists()


@pytest.mark.parametrize(
    "name", ["manifest.json", "views.parquet", "prior.npz", "dataset/dataset.yaml", "dataset/label/1.png"]
)
def test_user_file_is_never_overwritten(make_job, output_directory, workers, name):
    (output_directory / name).parent.mkdir(parents=True)
    (output_directory / name).write_text("{}")
    with pytest.raises(viewsel.UserError, match="change out="):
        viewsel.run(make_job(), workers)
    assert (output_directory / name).read_text() == "{}"


def test_failed_run_preserves_previous_results(make_job, output_directory, workers):
    viewsel.run(make_job(), workers)
    before = read_results(output_directory)
    with pytest.raises(viewsel.UserError, match=r"no views.*min_area_m2=500"):
        viewsel.run(make_job("scenes.rooms.min_area_m2=500", "overwrite=true"), workers)
    with pytest.raises(viewsel.UserError, match=r"no views.*near_geometry.*clearance_m"):
        viewsel.run(make_job("method.validity.clearance_m=5"), workers)
    assert before.items() <= read_results(output_directory).items()


def test_unreadable_scenes_are_skipped_listed_and_counted(
    make_job, output_directory, tmp_path, workers, capsys
):
    root = write_suncg(write_suncg(tmp_path / "s", "valid"), "truncated")
    write_suncg(root, "missing_model", lambda house: house["levels"][0]["nodes"][1].update(modelId="404"))
    (root / "house/truncated/house.json").write_text('{"id": ')
    viewsel.run(make_job("scenes=suncg", f"scenes.path={root}", "views=3"), workers)
    reasons = {
        scene["scene_id"]: scene["reason"] for scene in read_manifest(output_directory)["skipped_scenes"]
    }
    assert "house.json" in reasons["truncated"] and "404.obj" in reasons["missing_model"]
    assert (
        read_manifest(output_directory)["counts"]["scenes_skipped"] == 2
        and "2 unreadable scenes" in capsys.readouterr().err
    )
    with pytest.raises(viewsel.UserError, match=r"no views.*404\.obj"):
        viewsel.run(
            make_job("scenes=suncg", f"scenes.path={root}/house/missing_model", "overwrite=true"), workers
        )


@pytest.mark.parametrize(("requested_count", "expected_count"), [(1, 1), (15, 15), (100, 15)])
def test_view_count_below_class_count_or_above_candidate_count(
    make_job, output_directory, workers, capsys, requested_count, expected_count
):
    assert (
        len(viewsel.run(make_job(f"views={requested_count}"), workers).rows)
        == expected_count
        == len(list(output_directory.glob("dataset/label/*")))
    )
    assert ("fewer than views=" in capsys.readouterr().err) == (expected_count < requested_count)


def test_select_then_render_equals_run(make_job, output_directory, tmp_path, workers):
    viewsel.run(make_job("seed=5"), workers)
    viewsel.select(make_job("seed=0", "overwrite=true"), workers)
    assert not list(output_directory.glob("dataset/**/*.*"))
    viewsel.render_views(make_job("render.width=48"), workers)
    viewsel.run(make_job("render.width=48", f"out={tmp_path}/reference"), workers)
    assert read_results(output_directory) == read_results(tmp_path / "reference")
    with pytest.raises(viewsel.UserError, match="not what its views were chosen in"):
        viewsel.render_views(make_job("scenes.seed=5"), workers)
    assert read_results(output_directory) == read_results(tmp_path / "reference")


def test_rendered_dataset_is_usable_as_examples(make_job, output_directory, tmp_path, workers):
    views = viewsel.run(make_job("render.width=160"), workers)
    refit_job = make_job("examples=folder", f"examples.path={output_directory}/dataset")
    prior = viewsel.fit_prior(dataclasses.replace(refit_job, out=tmp_path / "fit"), workers)
    tilts = -np.degrees(np.arcsin(views.cam_to_world[np.argsort(views.rows["view_id"].to_pylist()), 2, 2]))
    assert np.median(abs(prior.tilt_deg - tilts)) < 0.5
    with pytest.raises(viewsel.UserError, match="would replace"):
        viewsel.run(refit_job, workers)
    with pytest.raises(viewsel.UserError, match="chosen for other examples"):
        viewsel.fit_prior(
            make_job("examples=folder", f"examples.path={write_example_frames(tmp_path / 'f')}"), workers
        )


def test_select_preserves_images_of_reselected_views(make_job, output_directory, workers):
    viewsel.run(make_job(), workers)
    before = read_results(output_directory)
    viewsel.select(dataclasses.replace(make_job(), render=viewsel.Render()), workers)
    assert read_results(output_directory) == before


def test_render_validates_scenes_before_changing_files(make_job, output_directory, tmp_path, workers):
    root = write_suncg(write_suncg(tmp_path / "s", "a"), "b")
    viewsel.run(make_job("scenes=suncg", f"scenes.path={root}", "views=10"), workers)
    before = read_results(output_directory)
    for changes in ([f"scenes.path={root}/missing"], [f"scenes.path={root}/house/a", "render.width=32"]):
        with pytest.raises(viewsel.UserError, match=r"scenes\.path"):
            viewsel.render_views(make_job("scenes=suncg", *changes), workers)
    assert read_results(output_directory) == before


@pytest.mark.parametrize("change", ["seed=0", "seed=1"])
def test_image_edited_by_the_user_is_rejected_and_preserved(make_job, output_directory, workers, change):
    viewsel.run(make_job(), workers)
    image = next(output_directory.glob("dataset/label/*"))
    Image.fromarray(np.ones((48, 64), dtype=np.uint8)).save(image)
    with pytest.raises(viewsel.UserError, match="saved by another program"):
        viewsel.run(make_job(change, "overwrite=true"), workers)
    assert np.all(np.asarray(Image.open(image)) == 1)


def test_corrupted_shard_is_recomputed(make_job, output_directory, workers):
    viewsel.run(make_job(), workers)
    expected, shard = read_results(output_directory), next(output_directory.glob("shards/*"))
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    assert read_results(output_directory) != expected
    viewsel.run(make_job(), workers)
    assert read_results(output_directory) == expected


def test_sweep_preserves_shards_of_an_unfinished_job(make_job, output_directory, workers):
    first_job, second_job = (
        dataclasses.replace(
            make_job(f"seed={seed}"), out=output_directory / str(seed), sweep=output_directory
        )
        for seed in (0, 1)
    )
    viewsel.select(first_job, workers)
    with pytest.raises(viewsel.UserError, match="no views"):  # fails after writing its shards
        viewsel.select(
            dataclasses.replace(second_job, method=make_job("method.validity.clearance_m=5").method), workers
        )
    viewsel.select(first_job, workers)
    assert len(list(output_directory.glob("shards/*"))) == 6


def test_concurrent_runs_cannot_share_an_output_directory(make_job, output_directory, workers):
    with RunDirectory(output_directory).lock(), pytest.raises(viewsel.UserError, match="another run"):
        viewsel.run(make_job(), workers)
