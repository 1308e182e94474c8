"""The inspect stage: read every scene, draw its plan, and write one page about all scenes."""

import functools
from pathlib import Path

from viewsel.console import track_progress
from viewsel.frames.writer import find_generated_images
from viewsel.inspection.findings import Findings, SceneFinding
from viewsel.inspection.page import render_scenes_page
from viewsel.runs.pages import check_page
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.scenes.mixed import Scenes
from viewsel.stages.inspect_worker import get_plan_path, inspect_scene
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.ownership import check_replaceable

PAGE_FILE, PAGE_KIND = "index.html", "inspect"


def inspect_scenes(scenes: Scenes, scene_ids: list[str], directory: Path, workers: Workers) -> Findings:
    page, generated_paths = directory / PAGE_FILE, dict(find_generated_images(directory)).keys()
    plan_paths = {scene_id: get_plan_path(directory, scene_id) for scene_id in scene_ids}
    check_page(page, PAGE_KIND)
    for path in plan_paths.values():
        check_replaceable(path, lambda path: path in generated_paths)
    task = functools.partial(inspect_scene, scenes, directory)
    results = dict(track_progress(workers.map_adaptive(task, scene_ids), len(scene_ids), "Reading scenes"))
    findings = Findings(
        tuple(
            SceneFinding(scene_id, result.reason)
            if isinstance(result := results[index], TaskFailure)
            else result
            for index, scene_id in enumerate(scene_ids)
        )
    )
    for path in generated_paths - {plan_paths[scene.id] for scene in findings.scenes if not scene.error}:
        path.unlink()
    plan_urls = {scene_id: path.relative_to(directory).as_posix() for scene_id, path in plan_paths.items()}
    write_text_atomically(page, render_scenes_page(findings, plan_urls))
    return findings
