from pathlib import Path

import grimp
import pytest

import viewsel
from viewsel.hashing import compute_code_digest, list_source_files

PACKAGE_DIRECTORY = Path(viewsel.__file__).parent


def list_relative_files(*module_names):
    return {path.relative_to(PACKAGE_DIRECTORY).as_posix() for path in list_source_files(*module_names)}


@pytest.mark.parametrize("name", ["viewsel.pipeline", "viewsel.render.missing", "render/clusters.py"])
def test_unknown_module_raises(name):
    with pytest.raises(ModuleNotFoundError, match=name):
        compute_code_digest(name)


def test_source_files_match_the_import_graph():
    graph = grimp.build_graph("viewsel", cache_dir=None)
    packages = {name for name in graph.modules if graph.find_children(name)}
    for name in graph.modules - packages:
        expected, pending = set(), {name}
        while pending:
            expected |= pending
            pending = (
                set().union(*map(graph.find_modules_directly_imported_by, pending)) - expected - packages
            )
        files = list_relative_files(name)
        assert {
            f"viewsel.{file[:-3].replace('/', '.')}" for file in files if file.endswith(".py")
        } == expected


def test_render_key_covers_shaders_and_tables_but_not_selectors():
    files = list_relative_files("viewsel.stages.render_worker")
    assert {"render/gl/shading.frag", "scenes/names.yaml", "render/prepared_storey.py"} <= files
    assert "selection/matching.py" not in files


def test_package_name_covers_all_its_modules():
    assert {"prior/fit.py", "prior/store.py", "frames/reader.py"} <= list_relative_files("viewsel.prior")
