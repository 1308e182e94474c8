import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

import viewsel
from viewsel.candidates.parts import SearchTarget
from viewsel.prior.examples import Nyuv2
from viewsel.scenes.suncg import Suncg

# Replaces the user's feature cache, in subprocesses too. The directory is deleted at exit.
_CACHE_DIRECTORY = tempfile.TemporaryDirectory(prefix="viewsel-test-cache-", ignore_cleanup_errors=True)
os.environ["VIEWSEL_CACHE_DIR"] = _CACHE_DIRECTORY.name

SLOW_FIXTURES = {"workers", "data", "furniture"}
# Longest first, so that the pytest-xdist workers finish at the same time. Other files follow in path order.
SLOWEST_FILES = (
    "test_cluster.py",
    "test_faults.py",
    "test_learn.py",
    "test_commands.py",
    "test_methods_end_to_end.py",
    "test_custom_examples.py",
    "test_cli.py",
    "test_train_launch.py",
    "test_orient.py",
    "test_layers.py",
    "test_s3.py",
    "test_train_workflows.py",
    "test_train.py",
)


def pytest_configure():
    """Make idle OpenMP and OpenBLAS threads sleep: spinning takes cores from the other test processes."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # 2**4 cycles, the minimum


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the end-to-end tests of commands as slow, and every test that needs Ray or real data.

    Move the tests of `SLOWEST_FILES` to the front. The order within each file is preserved.
    """
    ranks = {name: rank for rank, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: ranks.get(item.path.name, len(ranks)))
    for item in items:
        if item.path.parent.name == "commands" or not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("VIEWSEL_TEST_DATA"):
        pytest.skip("needs real data: set VIEWSEL_TEST_DATA")
    return Path(os.environ["VIEWSEL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def furniture():
    if not (directory := Path(__file__).parents[1] / "furniture").is_dir():
        pytest.skip("needs the furniture catalogues: run `make furniture`")
    return directory


@pytest.fixture(scope="session")
def house(data):
    source = Suncg(data / "suncg")
    return source.load(source.scene_ids()[0])


@pytest.fixture(scope="session")
def prior():
    return Nyuv2().load_prior()


@pytest.fixture(scope="session")
def target(prior):
    return SearchTarget(
        prior, np.random.default_rng(0).uniform(0.5, 2, len(prior.classes)), prior.pose_distribution
    )


@pytest.fixture(scope="session")
def workers():
    with viewsel.Workers(2, "local") as pool:
        yield pool
