from tests.scenes.samples import write_front3d, write_home, write_mesh
from viewsel.inspection.findings import Findings
from viewsel.inspection.page import format_findings, render_scenes_page
from viewsel.job import Job
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.mesh.source import Meshes
from viewsel.scenes.mixed import MixedSource
from viewsel.scenes.sweethome3d.source import SweetHome3d
from viewsel.stages.inspect_worker import inspect_scene
from viewsel.stages.search_summary import print_search_summary, summarise_search
from viewsel.stages.search_worker import SearchTask


def test_inspect_names_the_rows_that_no_scene_uses(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("name,class\nGizmo,box\nChiar.<b>,sofa\nWardrobe,cabinet\nchair,sofa\nChair.003,bed\n")
    scenes = MixedSource(
        a=Meshes(write_mesh(tmp_path / "a.obj"), labels=table),
        b=Front3d(write_front3d(tmp_path / "front"), labels=table),
        c=SweetHome3d(write_home(tmp_path / "home.sh3d")),
    )
    (tmp_path / "plans").mkdir()
    findings = Findings(tuple(inspect_scene(scenes, tmp_path, scene_id) for scene_id in scenes.scene_ids()))
    assert format_findings(findings)[-1].endswith("apply to no object: Chiar.<b>, Chair.003")
    plan_urls = {scene.id: "plan.png" for scene in findings.scenes}
    assert "Chiar.&lt;b&gt;, Chair.003" in render_scenes_page(findings, plan_urls)


def test_search_names_unused_rows_and_follows_table_edits(tmp_path, target, capsys):
    table = tmp_path / "t.csv"
    table.write_text("name,class\nGizmmo,box\n")
    scenes = Meshes(write_mesh(tmp_path / "a.obj"), labels=table)
    task = SearchTask(scenes, Job().method.search, target, 0, tmp_path)
    assert not task("a.obj").is_reused
    result = task("a.obj")
    assert result.is_reused
    print_search_summary(summarise_search({"a.obj": result}, {}))
    assert "apply to no object: Gizmmo." in capsys.readouterr().err
    table.write_text("name,class\ncoffee_table_2,table\n")  # the default class, which excludes a finer one
    assert not task("a.obj").is_reused
