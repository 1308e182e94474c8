import shutil

import pytest
from PIL import Image

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel.frames.writer import get_image_path

SMALL_RUN_OVERRIDES = (
    "scenes.count=6",
    "scenes.types=[bedroom,kitchen]",
    "views=30",
    "render.width=80",
    *SMALL_BUDGET_OVERRIDES,
    "method.budget.keep=10",  # more candidates than views, so that the selector has a choice
)
NO_RGB_OVERRIDE = "render.layers=[depth,label]"


@pytest.fixture(scope="session")
def shared_sweep(tmp_path_factory, workers):
    """A sweep of two methods, shared by all tests, which must not modify it."""
    directory = tmp_path_factory.mktemp("sweep")
    for method in ("match", "rand"):
        job = viewsel.configure(
            *SMALL_RUN_OVERRIDES, NO_RGB_OVERRIDE, f"method={method}", f"out={directory / method}"
        ).job
        viewsel.run(job, workers)
        for name in ("report.html", "report-cache.json"):
            (job.out / name).unlink(missing_ok=True)
    return directory


@pytest.fixture
def sweep(shared_sweep, tmp_path):
    return shutil.copytree(shared_sweep, tmp_path / "sweep")


@pytest.fixture
def study(sweep, tmp_path):
    """The job for a study of `sweep`. Its examples are rendered frames, half of each room type."""
    examples = shutil.copytree(sweep / "match/dataset", tmp_path / "examples")
    names = sorted(path.stem for path in examples.glob("label/*"))
    colour_by_type = {"bedroom": (200, 0, 0), "kitchen": (0, 0, 200)}
    (examples / "rgb").mkdir()
    rows = ["frame,room_type"]
    for name, room_type in zip(names, list(colour_by_type) * len(names), strict=False):
        Image.new("RGB", (80, 60), colour_by_type[room_type]).save(examples / f"rgb/{name}.png")
        rows.append(f"{name},{room_type}")
    (examples / "room_types.csv").write_text("\n".join(rows))
    for run in ("match", "rand"):  # encode the method in each view's colour, so that tests can identify it
        (sweep / run / "dataset/rgb").mkdir()
        for path in (sweep / run).glob("dataset/label/*"):
            image = Image.new("RGB", (80, 60), "white" if run == "match" else "black")
            image.save(get_image_path(sweep / run / "dataset", "rgb", path.stem))
    overrides = "examples=folder", f"examples.path={examples}", f"study.runs={sweep}", "study.pool=40"
    return viewsel.configure(*overrides, f"out={tmp_path / 'study'}").job
