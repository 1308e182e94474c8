"""Save, load and run a trained segmentation model."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import TypeAdapter, ValidationError
from torch.nn import functional

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.export.model_files import remove_stale_model_exports
from viewsel.frames.distortion import Distortion, fit_pinhole_camera
from viewsel.frames.label_ids import build_label_values
from viewsel.frames.normals import sanitize_depth
from viewsel.frames.reader import check_aspect_ratio, has_aspect_ratio
from viewsel.frames.resampling import distort_label
from viewsel.frames.spec import DatasetSpec
from viewsel.inspection.palette import get_class_palette
from viewsel.segmentation.inputs import LAYERS, encode_raw_frame, mirror_inputs
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.segmentation.patch_network import PatchNetwork
from viewsel.segmentation.provenance import DIGEST_PREFIX, Provenance, deserialize_provenance
from viewsel.segmentation.settings import MODEL_FILE, ModelConfig
from viewsel.serialization import serialize_settings
from viewsel.storage.paths import expand_home
from viewsel.training.distributed import DistributedContext
from viewsel.training.tensor_files import load_tensors, save_tensors

MODEL_KIND = "segmenter"
_MAX_UPSAMPLED_SCORES = 2**24  # limits peak memory for large frames
_MAX_MEDIAN_DEPTH_M = 150


class Segmenter:
    """A trained segmentation model. Label i + 1 denotes `classes[i]`.

    `spec` describes the user's training frames: their camera, depth unit, and label ids or colours.
    """

    def __init__(
        self,
        network: SegmentationNetwork | PatchNetwork,
        provenance: Provenance | None = None,
        spec: DatasetSpec | None = None,
    ) -> None:
        self.provenance, self.spec = provenance, spec
        self._device = DistributedContext.get_current().device
        self.network = network.to(self._device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self.classes, self.model_config = network.classes, network.model_config

    @property
    def label_values(self) -> np.ndarray:
        """The value of each label in the user's files: (C + 1,) ids, or (C + 1, 3) uint8 colours."""
        return build_label_values(self.spec, self.classes)

    def predict(
        self,
        depth_m: np.ndarray | None = None,
        rgb: np.ndarray | None = None,
        camera: Intrinsics | None = None,
        output_shape: tuple[int, int] | None = None,
        distortion: Distortion | Literal["auto"] | None = "auto",
    ) -> np.ndarray:
        """Return (H, W) uint16 labels for a frame of any size. Pass the layers that the model was trained on.

        `depth_m` is (H, W) z in metres, with 0 or NaN for holes, and requires `camera`. `rgb` is (H, W, 3)
        uint8. `output_shape` (H, W) defaults to the shape of the depth, if the model uses depth, or of `rgb`.

        The labels are aligned with the given images, whose lens has `distortion`. By default, frames of the
        training camera have its distortion, and others have none. Pass None for undistorted frames. Pixels
        beyond the field of view that can be undistorted get the label 0.
        """
        layers = LAYERS[self.model_config.inputs]
        if "rgb" in layers:
            rgb = np.asarray(rgb)
            if rgb.ndim != 3 or rgb.shape[2] < 3 or rgb.dtype != np.uint8:
                raise UserError("this model needs colour; pass rgb= as a (H, W, 3) uint8 array")
            rgb, (height, width) = rgb[..., :3], rgb.shape[:2]
        if "depth" in layers:
            if depth_m is None or camera is None:
                raise UserError("this model needs depth; pass depth_m= in metres, and camera=")
            depth_m = sanitize_depth(np.asarray(depth_m), camera)
            if depth_m.any() and (median := np.median(depth_m[depth_m > 0])) > _MAX_MEDIAN_DEPTH_M:
                raise UserError(f"depth_m has a median of {median:,.0f}; expected metres, not millimetres")
            if rgb is not None and "rgb" in layers:
                check_aspect_ratio(rgb.shape, "rgb", camera)
            height, width = depth_m.shape
        if distortion == "auto":
            camera, distortion = self._find_training_lens((height, width), camera) or (camera, None)
        elif distortion and not camera:
            raise UserError("distortion= needs the intrinsics that it belongs to; pass camera=")
        if camera:
            camera, distortion = fit_pinhole_camera(camera, distortion)
        pixels = encode_raw_frame(
            self.model_config,
            depth_m if "depth" in layers else None,
            rgb if "rgb" in layers else None,
            camera,
            distortion,
        )
        labels = decode_labels(self.compute_scores(pixels[None])[0], *(output_shape or (height, width)))
        return distort_label(labels, camera, distortion) if camera else labels

    def _find_training_lens(
        self, shape: tuple[int, int], camera: Intrinsics | None
    ) -> tuple[Intrinsics, Distortion] | None:
        """Return the training camera's lens, if it has distortion and fits a frame's `shape` and `camera`."""
        if not (self.spec and self.spec.distortion and has_aspect_ratio(shape, self.spec.camera)):
            return None
        camera = camera or self.spec.camera
        is_same = camera.is_close(self.spec.camera) or camera.is_close(self.spec.raw_camera)
        return (camera, self.spec.distortion) if is_same else None

    def list_views(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Return (N, h, w, channels) encoded frames, and their mirror images if the model averages both."""
        return (
            [pixels, mirror_inputs(pixels, self.model_config.inputs)]
            if self.model_config.mirror
            else [pixels]
        )

    def sum_view_scores(self, views: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return (N, C, h / k, w / k) class scores for the `views` of `list_views`."""
        scores = self.network(views[0])
        return scores + self.network(views[1]).flip(3) if self.model_config.mirror else scores

    @torch.no_grad()
    def compute_scores(self, pixels: np.ndarray) -> torch.Tensor:
        """Return (N, C, h / k, w / k) class scores for (N, h, w, channels) encoded frames."""
        return self.sum_view_scores(
            [torch.tensor(view, device=self._device) for view in self.list_views(pixels)]
        )

    def colour(self, labels: np.ndarray) -> np.ndarray:
        """Return (H, W, 3) uint8 colours for `labels`, with the palette of viewsel's reports; 0 is black."""
        return get_class_palette(self.classes)[labels]

    def save(self, path: Path) -> None:
        tensors, metadata = self.provenance.serialize() if self.provenance else ({}, {})
        metadata |= {"design": dataclasses.asdict(self.model_config), "classes": self.classes}
        metadata["spec"] = serialize_settings(self.spec)
        state = self.network.state_dict()
        if isinstance(self.network, PatchNetwork):  # halves the file, with a negligible rounding error
            state |= {
                name: tensor.half()
                for name, tensor in state.items()
                if name.startswith("backbone.") and tensor.ndim == 2
            }
        save_tensors(path, MODEL_KIND, state | tensors, metadata)
        remove_stale_model_exports(path.parent)


def decode_labels(scores: torch.Tensor, height: int, width: int) -> np.ndarray:
    """Return (height, width) uint16 labels from (C, h, w) scores.

    Only the classes that have the highest score in at least one cell are upsampled.
    """
    first_chunk, *other_chunks = find_candidate_classes(scores).split(
        max(1, _MAX_UPSAMPLED_SCORES // (height * width))
    )
    best_scores, labels = select_best_classes(scores, first_chunk, (height, width))
    for class_chunk in other_chunks:
        chunk_scores, chunk_labels = select_best_classes(scores, class_chunk, (height, width))
        labels = torch.where(chunk_scores > best_scores, chunk_labels, labels)
        best_scores = torch.maximum(best_scores, chunk_scores)
    return labels.cpu().numpy().astype(np.uint16) + 1


def find_candidate_classes(scores: torch.Tensor) -> torch.Tensor:
    """Return the (K,) indices of the classes that have the highest of (C, h, w) `scores` in a cell."""
    return scores.max(dim=0).indices.unique()


def select_best_classes(
    scores: torch.Tensor, class_indices: torch.Tensor, shape: Sequence[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Upsample the `scores` of `class_indices` to `shape`. Return each pixel's best score, and its class."""
    score_maps = scores[None, class_indices].contiguous(memory_format=torch.channels_last)
    best_scores, best_indices = functional.interpolate(score_maps, shape, mode="bilinear")[0].max(dim=0)
    return best_scores, class_indices[best_indices]


def load_segmenter(path: str | Path) -> Segmenter:
    """Load a model from the output directory of `learn` or `train`, or its file. Nothing is downloaded."""
    model_path = get_model_path(expand_home(path))
    tensors, metadata = load_tensors(model_path, MODEL_KIND)
    try:
        model_config, classes = parse_model_config(metadata, model_path)
        network_class = PatchNetwork if model_config.decoder == "patch" else SegmentationNetwork
        network = network_class(model_config, classes)
        network.load_state_dict(
            {name: tensor for name, tensor in tensors.items() if not name.startswith(DIGEST_PREFIX)}
        )
    except (KeyError, TypeError, RuntimeError) as error:
        raise UserError(
            f"{model_path} is damaged, or its backbone differs in this version of timm"
        ) from error
    return Segmenter(
        network,
        deserialize_provenance(tensors, metadata, model_path),
        parse_training_spec(metadata, model_path),
    )


def parse_training_spec(metadata: Mapping[str, Any], path: Path) -> DatasetSpec | None:
    """Return the spec of the training frames in the `metadata` of the model file at `path`, if it has one."""
    try:
        return TypeAdapter(DatasetSpec | None).validate_python(metadata.get("spec"))
    except ValidationError as error:
        raise UserError(
            f"{path} is damaged: the description of its training frames cannot be read"
        ) from error


def parse_model_config(metadata: Mapping[str, Any], path: Path) -> tuple[ModelConfig, tuple[str, ...]]:
    """Return the configuration and the classes in the `metadata` of the model file at `path`."""
    try:
        return ModelConfig(**metadata["design"]), tuple(metadata["classes"])
    except (KeyError, TypeError, ValidationError) as error:
        raise UserError(f"{path} is damaged: its configuration cannot be read") from error


def get_model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path
