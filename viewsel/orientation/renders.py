"""Store renders as Arrow files of JPEG crops and their angles, one file per batch of views of a mesh."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image

from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest, compute_digest, create_rng
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.meshes import ObjectMesh
from viewsel.orientation.photos import to_network_input
from viewsel.orientation.settings import CropSettings, SynthesisSettings
from viewsel.orientation.synthesis import synthesise_renders
from viewsel.serialization import serialize_settings
from viewsel.storage.atomic import write_atomically

_MAX_VIEWS_PER_FILE = 500
_SCHEMA = pa.schema(
    {"image": pa.binary(), "azimuth": pa.float32(), "elevation": pa.float32(), "visible": pa.float32()},
    {"format": "viewsel-renders", "format_version": "1"},
)


@dataclass(frozen=True)
class ObjectBatch:
    """Views of one mesh: the unit of scheduling and of resuming."""

    mesh: ObjectMesh
    view_count: int
    rng_name: str  # passed to `create_rng`
    path: Path


@dataclass(frozen=True)
class ObjectBatchRenderer:
    """A callable that renders a batch to its file.

    It returns an error message if the mesh cannot be loaded, and "" otherwise.
    """

    synthesis: SynthesisSettings
    framing: CropSettings
    backgrounds: Backgrounds
    seed: int

    def plan_batches(
        self, meshes: Sequence[ObjectMesh], image_count: int, purpose: str, output_directory: Path
    ) -> list[ObjectBatch]:
        """Divide `image_count` images evenly among `meshes`, and return the batches.

        Each file name is a digest of everything that determines the file's content.
        """
        code_digest = compute_code_digest(__name__)
        settings = serialize_settings(self.synthesis) | {"images": None}, serialize_settings(self.framing)
        key = compute_digest(code_digest, settings, self.backgrounds.digest, self.seed)
        order = create_rng(self.seed, purpose).permutation(len(meshes))[:image_count]
        batches = []
        for rank, mesh in enumerate(meshes[index] for index in order):
            mesh_view_count, identity = len(range(rank, image_count, len(meshes))), mesh.compute_identity()
            for start in range(0, mesh_view_count, _MAX_VIEWS_PER_FILE):
                view_count, rng_name = (
                    min(mesh_view_count - start, _MAX_VIEWS_PER_FILE),
                    f"{purpose} {rank} {start}",
                )
                batches.append(
                    ObjectBatch(
                        mesh,
                        view_count,
                        rng_name,
                        output_directory / f"{compute_digest(key, identity, view_count, rng_name)}.arrow",
                    )
                )
        return batches

    def __call__(self, batch: ObjectBatch) -> str:
        try:
            mesh = batch.mesh.load()
        except UserError as error:
            return str(error)
        rng = create_rng(self.seed, batch.rng_name)
        renders = synthesise_renders(
            mesh, batch.view_count, self.synthesis, self.framing, self.backgrounds, rng
        )
        rows = [
            (render.jpeg, render.azimuth_deg, render.elevation_deg, render.visible_fraction)
            for render in renders
        ]
        schema = _SCHEMA.with_metadata(_SCHEMA.metadata | {b"mesh": batch.mesh.name.encode(errors="replace")})
        buffer = io.BytesIO()
        with pa.ipc.new_file(buffer, schema) as file:
            file.write(pa.record_batch([list(column) for column in zip(*rows, strict=True)], schema))
        write_atomically(batch.path, buffer.getvalue())
        return ""


class RenderDataset:
    """N renders in memory-mapped files, decoded on demand."""

    def __init__(self, files: Sequence[Path], crop_settings: CropSettings) -> None:
        table = pa.Table.from_batches([_read_record_batch(file) for file in files], _SCHEMA)
        self._images, self._crop_settings = table["image"], crop_settings
        self.angles_deg = np.column_stack([table["azimuth"], table["elevation"]])  # (N, 2)
        self.visible_fractions = table["visible"].to_numpy()

    def __len__(self) -> int:
        return len(self.angles_deg)

    def load_pixels(self, indices: np.ndarray) -> np.ndarray:
        """Return the (B, size, size, 3) uint8 crops at `indices`."""
        images = (Image.open(io.BytesIO(self._images[index].as_py())) for index in indices.tolist())
        return np.stack([to_network_input(image, self._crop_settings) for image in images])


def _read_record_batch(file: Path) -> pa.RecordBatch:
    try:
        with pa.memory_map(str(file)) as mapped:  # the mapping remains valid after the file is closed
            return pa.ipc.open_file(mapped).get_batch(0)
    except pa.ArrowInvalid as error:
        raise UserError(f"{file} is damaged; remove it, and it will be rendered again") from error
