"""Labelled dataset directories, encoded as network inputs.

Frames are decoded and encoded once, into chunk files that are named by a digest of their content. The chunks
are memory-mapped, so all ranks on a machine share one copy, and a dataset may be larger than RAM.
"""

import contextlib
import dataclasses
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.errors import UserError, use_setting_prefixes
from viewsel.frames.directory import has_labels, open_frame_directory
from viewsel.frames.reader import FrameFiles, StoredFrame, read_frame, read_label
from viewsel.frames.spec import SPEC_FILE, DatasetSpec
from viewsel.frames.tilt import estimate_usual_tilt
from viewsel.frames.validation import validate_frames
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.segmentation.dataset_summary import DatasetSummary, load_summary, summarise_frames
from viewsel.segmentation.inputs import CHANNELS, LAYERS, compute_input_shape, encode_inputs, resize_nearest
from viewsel.segmentation.settings import ModelConfig
from viewsel.serialization import serialize_settings
from viewsel.storage.atomic import write_atomically

_CHUNK_BYTES = 2**25  # with this size, 20,000 frames at 640x480 keep about 1,000 files open
_MAX_CHUNK_FRAMES = 256
# The frame reader's errors name `examples.*` settings, which do not apply to training datasets.
_SETTING_PREFIXES = {"examples.use_depth=false": "train.inputs=rgb", "examples.": f"{SPEC_FILE}'s "}


@dataclass(frozen=True)
class EncodedChunk:
    path: Path
    frames: Sequence[FrameFiles]
    spec: DatasetSpec
    model_config: ModelConfig

    def is_written(self) -> bool:
        try:
            return len(np.load(self.path, mmap_mode="r")) == len(self.frames)
        except OSError, ValueError, EOFError:  # the file is missing or truncated
            return False

    def write(self) -> None:
        """Encode the frames and write the chunk file, unless it is already complete."""
        if self.is_written():
            return
        with use_setting_prefixes(_SETTING_PREFIXES):
            frames = [encode_frame(files, self.spec, self.model_config) for files in self.frames]
        records = np.array(frames, _create_record_dtype(self.spec, self.model_config))
        np.save(buffer := io.BytesIO(), records)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, buffer.getvalue())


class SegmentationDataset:
    """The labelled frames at `path`, encoded into chunk files in `cache_directory`.

    `setting` is the dataset's key in error messages, such as `train.test`. With `estimate_tilt`, a
    `model_config.tilt_deg` of None is replaced by the usual tilt of the frames.
    """

    def __init__(
        self,
        path: Path,
        setting: str,
        model_config: ModelConfig,
        cache_directory: Path,
        estimate_tilt: bool = False,
    ) -> None:
        self.path = path = find_dataset_directory(path, setting)
        self._setting = setting
        _check_cache_is_outside_labels(cache_directory, path, setting)
        layers = LAYERS[model_config.inputs]
        self.spec, self.frames = open_frames(path, "depth" in layers)
        for layer in layers:
            if incomplete_frames := [frame for frame in self.frames if not getattr(frame, layer)]:
                raise UserError(
                    f"train.inputs={model_config.inputs} needs {layer}, but "
                    f"{incomplete_frames[0].primary_path} has no image in {path / layer}; "
                    "add it, or change train.inputs"
                )
        with self._name_dataset_in_errors():
            validate_frames(self.spec, self.frames)
            if estimate_tilt and model_config.tilt_deg is None:
                model_config = dataclasses.replace(
                    model_config, tilt_deg=estimate_usual_tilt(self.spec, self.frames)
                )
        self.model_config = model_config
        file_digests = [frame.compute_cache_key(("label", *layers)) for frame in self.frames]
        encoding_settings = (
            serialize_settings([self.spec, model_config.inputs, model_config.size, model_config.tilt_deg]),
            compute_code_digest(__name__),
        )
        self._frames_per_chunk = int(
            np.clip(
                _CHUNK_BYTES // _create_record_dtype(self.spec, model_config).itemsize, 1, _MAX_CHUNK_FRAMES
            )
        )
        chunk_slices = [
            slice(start, start + self._frames_per_chunk)
            for start in range(0, len(self), self._frames_per_chunk)
        ]
        self.chunks = [
            EncodedChunk(
                cache_directory / f"{compute_digest(*encoding_settings, file_digests[chunk_slice])}.npy",
                self.frames[chunk_slice],
                self.spec,
                model_config,
            )
            for chunk_slice in chunk_slices
        ]
        self.key = compute_digest([chunk.path.name for chunk in self.chunks])
        self.summary_path = cache_directory / f"{self.key}.npz"

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (h, w, channels) uint8 inputs and (h, w) uint16 labels. The chunks must be written first."""
        chunk_index, offset = divmod(index, self._frames_per_chunk)
        return self._records[chunk_index]["pixels"][offset], self._records[chunk_index]["label"][offset]

    @cached_property
    def summary(self) -> DatasetSummary:
        """The summary that is cached at `summary_path`, or else one from decoding all frames."""
        with self._name_dataset_in_errors():
            return load_summary(self.summary_path) or summarise_frames(
                self.frames, self.spec, LAYERS[self.model_config.inputs]
            )

    @cached_property
    def labelled_classes(self) -> tuple[str, ...]:
        """The classes that have at least one pixel."""
        return tuple(self.spec.classes[label - 1] for label in np.unique(self.summary.regions["label"]))

    def list_files(self) -> list[Path]:
        """Return the image files that are read."""
        layers = ("label", *LAYERS[self.model_config.inputs])
        return [getattr(frame, layer) for frame in self.frames for layer in layers]

    def load_label(self, index: int) -> np.ndarray:
        """Return the (H, W) label image at the frame's full resolution."""
        return read_label(self.frames[index], self.spec)

    def count_class_pixels(self) -> np.ndarray:
        """Return the (C,) number of pixels per class in the encoded frames."""
        label_count = len(self.spec.classes) + 1
        return np.sum(
            [np.bincount(records["label"].ravel(), minlength=label_count) for records in self._records],
            axis=0,
        )[1:]

    @contextlib.contextmanager
    def _name_dataset_in_errors(self) -> Iterator[None]:
        try:
            with use_setting_prefixes(_SETTING_PREFIXES):
                yield
        except UserError as error:
            raise UserError(f"{self._setting}={self.path}: {error}") from error

    @cached_property
    def _records(self) -> list[np.ndarray]:
        return [np.asarray(np.load(chunk.path, mmap_mode="r")) for chunk in self.chunks]


def encode_frame(
    files: StoredFrame, spec: DatasetSpec, model_config: ModelConfig
) -> tuple[np.ndarray, np.ndarray]:
    frame = read_frame(files, spec)
    shape = compute_input_shape(spec.camera.height, spec.camera.width, model_config.size)
    rgb = files.read_pixels("rgb", spec) if "rgb" in LAYERS[model_config.inputs] else None
    pixels = encode_inputs(model_config, shape, frame.depth_m, rgb, spec.camera)
    return pixels, resize_nearest(frame.label, shape)


def find_dataset_directory(path: Path, setting: str) -> Path:
    """Return the directory that contains the labelled frames: `path` itself, or `path/dataset` for a run."""
    if directory := next(
        (candidate for candidate in (path, path / "dataset") if has_labels(candidate)), None
    ):
        return directory
    raise UserError(
        f"{setting}={path} is not a labelled dataset; give the directory that contains label/ and {SPEC_FILE}"
    )


def open_frames(directory: Path, use_depth: bool = True) -> tuple[DatasetSpec, list[FrameFiles]]:
    with use_setting_prefixes(_SETTING_PREFIXES):
        return open_frame_directory(directory, use_depth=use_depth)


def _check_cache_is_outside_labels(cache_directory: Path, directory: Path, setting: str) -> None:
    """Raise `UserError` if the chunk files would be listed as labels of the dataset in `directory`."""
    cache_directory = cache_directory.resolve()
    for parent in cache_directory.parents:
        if parent.name.lower() in ("label", "labels") and directory in parent.parents:
            raise UserError(f"out= lies in {parent}, so it would be read as part of {setting}; change out=")


def _create_record_dtype(spec: DatasetSpec, model_config: ModelConfig) -> np.dtype:
    shape = compute_input_shape(spec.camera.height, spec.camera.width, model_config.size)
    return np.dtype(
        [("pixels", np.uint8, (*shape, len(CHANNELS[model_config.inputs]))), ("label", np.uint16, shape)]
    )
