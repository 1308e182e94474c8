"""Save, load and run a trained orientation model."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from viewsel.errors import UserError
from viewsel.export.model_files import remove_stale_model_exports
from viewsel.orientation.network import OrientationNet
from viewsel.orientation.objectives import decode_outputs
from viewsel.orientation.photos import Photo, PixelBox, crop_photo, open_photo
from viewsel.orientation.settings import MODEL_FILE, CropSettings, NetworkSettings
from viewsel.storage.paths import expand_home
from viewsel.training.distributed import DistributedContext
from viewsel.training.tensor_files import load_tensors, save_tensors

MODEL_KIND = "orienter"
_PREDICTION_BATCH_SIZE = 32


class CropDataset(Protocol):
    """N cropped objects, from renders or from photos."""

    angles_deg: np.ndarray  # (N, 2) true azimuth and elevation; NaN if unknown

    def __len__(self) -> int: ...

    def load_pixels(self, indices: np.ndarray) -> np.ndarray:
        """Return the (B, size, size, 3) uint8 crops at `indices`."""


@dataclass(frozen=True)
class Orientation:
    azimuth_deg: float  # from 0 to 360: 0 faces the camera, 90 faces image left, 180 is the back
    elevation_deg: float | None  # camera elevation above the object; None if the model does not predict it
    confidence: float | None  # estimated probability of an error within 30 degrees; None for regression


@dataclass(frozen=True)
class OrientationEstimates:
    """Predictions for N crops, as arrays. NaN corresponds to None in `Orientation`."""

    azimuth_deg: np.ndarray
    elevation_deg: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray  # (N, D) activations of the last hidden layer

    def __iter__(self) -> Iterator[Orientation]:
        for azimuth, *optional_values in np.column_stack(
            [self.azimuth_deg, self.elevation_deg, self.confidence]
        ).tolist():
            yield Orientation(azimuth, *(None if math.isnan(value) else value for value in optional_values))


class OrientationPredictor:
    """A trained orientation model.

    A photo is a path, a Pillow image or an (H, W, 3) uint8 RGB array. Its EXIF orientation is applied. A box
    is (x0, y0, x1, y1) in pixels of the photo as displayed.
    """

    def __init__(
        self, model: OrientationNet, network_settings: NetworkSettings, crop_settings: CropSettings
    ) -> None:
        self.network, self.framing = network_settings, crop_settings
        self._context = DistributedContext.get_current()
        self.model = model.to(self._context.device).eval()

    def predict(self, photo: Photo, box: PixelBox | None = None) -> Orientation:
        """Return the orientation of the object in `box`. If `box` is None, the object must fill the photo."""
        return self.predict_boxes(photo, [box])[0]

    def predict_boxes(self, photo: Photo, boxes: Sequence[PixelBox | None] | np.ndarray) -> list[Orientation]:
        """Return the orientation of the object in each of `boxes`, for example the output of a detector."""
        image, orientations = open_photo(photo), list[Orientation]()
        for batch_indices in split_indices(len(boxes)):
            orientations += self._predict_batch(
                np.stack([crop_photo(image, boxes[index], self.framing) for index in batch_indices]), False
            )
        return orientations

    def predict_crops(self, crops: CropDataset, mixed_precision: bool = False) -> OrientationEstimates:
        """Predict for all `crops`. `mixed_precision` allows 16-bit and 8-bit inference in the backbone."""
        batch_estimates = [
            vars(self._predict_batch(crops.load_pixels(batch), mixed_precision))
            for batch in split_indices(len(crops))
        ]
        return OrientationEstimates(
            **{
                name: np.concatenate([batch[name] for batch in batch_estimates])
                for name in batch_estimates[0]
            }
        )

    def compute_outputs(
        self, images: torch.Tensor, mixed_precision: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the input of `decode_outputs`, and the (B, D) embeddings, for (B, size, size, 3) crops."""
        views = [images, images.flip(2)] if self.network.mirror else [images]
        with self._context.create_autocast(mixed_precision):
            features = self.model.extract_features(torch.cat(views), allow_int8=mixed_precision)
        embedding = self.model.head.compute_embedding(features.float())
        return self.model.head.out(embedding).unflatten(0, (len(views), -1)), embedding[: len(images)]

    @torch.inference_mode()
    def _predict_batch(self, pixels: np.ndarray, mixed_precision: bool) -> OrientationEstimates:
        outputs, embedding = self.compute_outputs(
            torch.from_numpy(pixels).to(self._context.device), mixed_precision
        )
        return OrientationEstimates(
            *decode_outputs(self.network, outputs.cpu().double().numpy()), embedding.cpu().numpy()
        )

    def save(self, path: Path, key: str = "", training_record: Mapping[str, Any] | None = None) -> None:
        """Write the model to `path`. `key` is a digest of its training data and settings."""
        metadata = {"network": dataclasses.asdict(self.network), "framing": dataclasses.asdict(self.framing)}
        save_tensors(
            path,
            MODEL_KIND,
            self.model.state_dict(),
            metadata | {"key": key, "training_record": training_record},
        )
        remove_stale_model_exports(path.parent)


def split_indices(count: int, batch_size: int = _PREDICTION_BATCH_SIZE) -> list[np.ndarray]:
    return [np.arange(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def get_model_path(path: str | Path) -> Path:
    """Return the model file that `path` names: the file itself, or the `out` directory that holds it."""
    model_path = expand_home(path)
    return model_path / MODEL_FILE if model_path.is_dir() else model_path


def load_orienter(path: str | Path) -> OrientationPredictor:
    """Load a model from the file that `viewsel orient` saved, or from its `out` directory.

    No code from the file is executed.
    """
    model_path = get_model_path(path)
    tensors, metadata = load_tensors(model_path, MODEL_KIND)
    try:
        network_settings, crop_settings = (
            NetworkSettings(**metadata["network"]),
            CropSettings(**metadata["framing"]),
        )
        model = OrientationNet(network_settings, crop_settings.size)
        model.load_state_dict(tensors)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{model_path} has weights that do not match its metadata; train it again") from error
    return OrientationPredictor(model, network_settings, crop_settings)
