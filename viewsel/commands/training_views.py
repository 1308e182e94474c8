"""The renders that `learn` and `suggest` train on. Each round is a run of its own under `out`."""

import dataclasses
import functools
import math
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.classes import is_background
from viewsel.commands.context import open_run_context
from viewsel.commands.render import render_dataset
from viewsel.commands.select import select_and_save
from viewsel.frames.sample import sample_evenly
from viewsel.frames.writer import find_generated_images
from viewsel.job import Job
from viewsel.methods.match import Match
from viewsel.methods.method import Method
from viewsel.prior.examples import SavedPrior, is_camera_only
from viewsel.prior.regions import Regions
from viewsel.prior.statistics import Prior
from viewsel.prior.store import load_prior, save_prior
from viewsel.render.settings import Render
from viewsel.runs.earlier_images import is_earlier_key
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.workers import Workers
from viewsel.scenes.texture_library import TextureLibrary
from viewsel.selection.cover import CoverSelector
from viewsel.stages.inspect_classes import SURVEYED_ROOM_COUNT
from viewsel.stages.render import check_opengl
from viewsel.stages.search_target_worker import find_room_classes
from viewsel.stages.select_settings import DEFAULT_VIEW_COUNT
from viewsel.storage.ownership import OverwriteError, check_replaceable

VIEWS_DIRECTORY = "training-views"
_FIRST_ROUND = "first"
_MIN_CANDIDATES_PER_VIEW = 3
_MAX_CANDIDATES_PER_SCENE = 4000  # one worker searches a scene, and must finish within ray.timeout_s
_SAMPLED_SCENE_COUNT = 32


class TrainingViews:
    """Renders views of `job.scenes` for a model with `classes`, with depth if it `has_depth`."""

    def __init__(self, job: Job, classes: tuple[str, ...], has_depth: bool, workers: Workers) -> None:
        self._job, self._classes, self._has_depth, self._workers = job, classes, has_depth, workers
        self._scene_ids = job.scenes.scene_ids()

    def find_scene_classes(self) -> np.ndarray:
        """Return (C,) bool: which classes, apart from the background, a sample of the rooms contains."""
        if not self._room_classes:
            return np.ones(len(self._classes), bool)  # the search reports why there is no room
        is_foreground = np.array([not is_background(name) for name in self._classes])
        rooms = np.concatenate(self._room_classes)
        if not rooms[:, is_foreground].any(axis=0).all():  # a rare type of room may have the other classes
            scene_count = math.ceil(SURVEYED_ROOM_COUNT / self._rooms_per_scene)
            if min(scene_count, len(self._scene_ids)) > _SAMPLED_SCENE_COUNT:
                rooms = np.concatenate([rooms, *self._read_room_classes(scene_count)])
        return rooms.any(axis=0) & is_foreground

    def check_first_round_replaceable(self) -> None:
        """Raise `OverwriteError` if the first round has images that this version cannot render again."""
        out = self._job.out / VIEWS_DIRECTORY / _FIRST_ROUND
        if any(is_earlier_key(key) for _, key in find_generated_images(RunDirectory(out).dataset)):
            raise OverwriteError(
                f"{out} has training views from an earlier viewsel, which this command would have to "
                "replace; change out=, or add overwrite=true"
            )

    def render_first_round(self, prior: Prior) -> Path:
        """Render `learn.first_views` views, for which no real features can be compared yet."""
        method = Match() if isinstance(self._job.method.selector, CoverSelector) else self._job.method
        job = dataclasses.replace(self._job, method=method, views=self._job.learn.first_views, per_room=None)
        return self._render_round(job, _FIRST_ROUND, prior, None, has_class_statistics=False)

    def render_main_round(
        self, prior: Prior, regions: Regions | None, frame_textures: TextureLibrary | None
    ) -> Path:
        """Render the views that `job.method` selects for `prior` and the real frames' `regions`."""
        method, learn = self._job.method, self._job.learn
        if isinstance(method.selector, CoverSelector):
            selector = dataclasses.replace(method.selector, backbone=learn.backbone, weights=learn.weights)
            method = dataclasses.replace(method, selector=selector)
        return self._render_round(
            dataclasses.replace(self._job, method=method), "main", prior, regions, frame_textures
        )

    def estimate_main_round(self) -> tuple[int, int]:
        """Return about how many views it selects, and how many candidates it renders in colour."""
        job, scene_count = self._job, len(self._sample_scene_ids(self._job))
        room_count = math.ceil(scene_count * self._rooms_per_scene)
        candidate_count = room_count * self._scale_budget(job, scene_count).budget.keep
        is_cover = isinstance(job.method.selector, CoverSelector)
        return job.per_room * room_count if job.per_room else job.views, candidate_count * is_cover

    @cached_property
    def _room_classes(self) -> list[np.ndarray]:
        return self._read_room_classes(_SAMPLED_SCENE_COUNT)

    def _read_room_classes(self, scene_count: int) -> list[np.ndarray]:
        """For each sampled scene that has rooms, return (rooms, C) bool: the classes of each room."""
        task = functools.partial(find_room_classes, self._job.scenes, self._classes, "")
        results = self._workers.map(task, sample_evenly(self._scene_ids, scene_count))
        return [rooms for _, rooms in results if isinstance(rooms, np.ndarray) and len(rooms)]

    @property
    def _rooms_per_scene(self) -> float:
        return sum(map(len, self._room_classes)) / min(len(self._scene_ids), _SAMPLED_SCENE_COUNT) or 1

    def _sample_scene_ids(self, job: Job) -> list[str]:
        """Return scenes with at most about one room per view; more would only make the search longer."""
        if job.per_room:
            return self._scene_ids
        return sample_evenly(self._scene_ids, math.ceil(job.views / self._rooms_per_scene))

    def _scale_budget(self, job: Job, scene_count: int) -> Method:
        """Return `job.method` with enough candidates per room, also for many views of few rooms."""
        budget, rooms_per_scene = job.method.budget, self._rooms_per_scene
        views_per_room = job.per_room or job.views / (scene_count * rooms_per_scene)
        required_count = min(
            _MIN_CANDIDATES_PER_VIEW * views_per_room, _MAX_CANDIDATES_PER_SCENE / rooms_per_scene
        )
        factor = math.ceil(required_count / budget.keep)
        budget = dataclasses.replace(budget, cameras=budget.cameras * factor, keep=budget.keep * factor)
        return dataclasses.replace(job.method, budget=budget)

    def _render_round(
        self,
        job: Job,
        name: str,
        prior: Prior,
        regions: Regions | None,
        frame_textures: TextureLibrary | None = None,
        has_class_statistics: bool = True,
    ) -> Path:
        """Return the directory of the dataset."""
        out, scene_ids = job.out / VIEWS_DIRECTORY / name, self._sample_scene_ids(job)
        out.mkdir(parents=True, exist_ok=True)
        check_replaceable(prior_path := out.with_suffix(".npz"), load_prior)
        save_prior(prior, prior_path)
        job = dataclasses.replace(
            job,
            examples=SavedPrior(prior_path),
            method=self._scale_budget(job, len(scene_ids)),
            views=DEFAULT_VIEW_COUNT if job.per_room else job.views,
            render=self._derive_render_settings(prior),
            out=out,
            sweep=None,
            overwrite=True,  # the model is protected, and these views follow from its data
        )
        with open_run_context(job, self._workers) as (directory, workers):
            check_opengl(job.render, workers)
            _, plan, scenes = select_and_save(
                job,
                scene_ids,
                directory,
                workers,
                will_render=True,
                regions=regions,
                checks_classes=False,
                has_class_statistics=has_class_statistics and not is_camera_only(self._job.examples),
            )
            render_dataset(plan, scenes, directory, workers, frame_textures)
        return directory.dataset

    def _derive_render_settings(self, prior: Prior) -> Render:
        render = self._job.render
        if not (render.width or render.height):
            camera = prior.camera.scale_to_longer_side(self._job.learn.size)
            render = dataclasses.replace(render, width=camera.width, height=camera.height)
        if self._has_depth:
            return dataclasses.replace(render, layers=("rgb", "depth", "label"))
        return dataclasses.replace(render, layers=("rgb", "label"), sensor="none")
