import multiprocessing
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest

from tests.scenes.samples import make_meshes, write_mesh
from viewsel.errors import UserError
from viewsel.scenes.files import models
from viewsel.storage import node_cache
from viewsel.storage.record_cache import get_cached_record


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"viewsel-models-{os.getuid()}"


def test_concurrent_processes_parse_a_model_once(tmp_path, monkeypatch):
    path = write_mesh(tmp_path / "a.obj", {"a": make_meshes()["Walls"].subdivide_to_size(0.5)})
    original_parse_obj = models.parse_obj

    def parse_and_log(data):
        (tmp_path / f"parsed-{os.getpid()}").touch()
        time.sleep(0.2)
        return original_parse_obj(data)

    monkeypatch.setattr(models, "parse_obj", parse_and_log)
    processes = [
        multiprocessing.get_context("fork").Process(target=models.load_model, args=[path]) for _ in range(3)
    ]
    for process in processes:
        process.start()
    model = models.load_model(path)
    for process in processes:
        process.join()
    assert (
        len(list(tmp_path.glob("parsed-*"))) == 1 and [process.exitcode for process in processes] == [0] * 3
    )
    assert model.digest == original_parse_obj(path.read_bytes()).digest


@pytest.mark.parametrize(
    "corrupt_bytes", [lambda data: b"", lambda data: data[:-30], lambda data: data[:300] + b"x" + data[301:]]
)
def test_corrupted_entry_is_recomputed(cache_directory, corrupt_bytes):
    node_cache.get_cached_arrays("ab", lambda: {"a": np.arange(99)})
    (cache_directory / "ab.npz").write_bytes(corrupt_bytes((cache_directory / "ab.npz").read_bytes()))
    assert node_cache.get_cached_arrays("ab", lambda: {"a": np.ones(3)})["a"].tolist() == [1, 1, 1]


def test_pickled_entry_is_not_loaded(cache_directory):
    cache_directory.mkdir()
    np.savez(cache_directory / "ab.npz", a=np.array([{}]))
    assert node_cache.get_cached_arrays("ab", lambda: {"a": np.ones(1)})["a"].tolist() == [1]


def test_least_recently_used_entries_are_evicted(cache_directory, monkeypatch):
    monkeypatch.setattr(node_cache, "MAX_BYTES", 50_000)
    for index in (*range(1, 12), 12):
        for key in ("00", f"{index:02d}"):
            node_cache.get_cached_arrays(key, lambda: {"a": np.zeros(1000)})
            time.sleep(0.012)  # file timestamps have a coarse resolution
    assert sorted(path.stem for path in cache_directory.glob("*.npz")) == ["00", "08", "09", "10", "11", "12"]


def test_symlink_as_cache_directory_is_rejected(tmp_path, cache_directory):
    cache_directory.symlink_to(tmp_path)
    with pytest.raises(UserError, match="TMPDIR"):
        node_cache.get_cached_arrays("ab", dict)


def test_cached_record_keeps_values_shapes_and_dtypes():
    expected = {"odd": np.arange(3, dtype=np.uint8), "transposed": np.random.default_rng(0).random((2, 3)).T}
    for compute_arrays in (lambda: expected, lambda: pytest.fail("the entry was not cached")):
        arrays = get_cached_record("ab", compute_arrays)
        assert list(arrays) == list(expected)
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, expected[name], strict=True)
            assert array.flags.aligned and array.flags.c_contiguous


@pytest.mark.slow
def test_shaders_are_cached_in_the_node_cache_and_not_in_the_home_directory(tmp_path, cache_directory):
    (home := tmp_path / "home").mkdir()
    code = "from viewsel.render.gl.context import open_context; open_context(False).release()"
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(home), "TMPDIR": str(tmp_path)}, check=True)
    assert list(cache_directory.glob("mesa_shader_cache*")) and not list(home.iterdir())
