"""Ray casting with Open3D. It is also the reference that the rasteriser is tested against."""

from types import ModuleType

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.render.clusters import CLUSTER_SIZE, get_clustered_model
from viewsel.render.raster import RasterBatch
from viewsel.scenes.storey import Instance, Storey

SYSTEM_PACKAGES = "libusb-1.0-0 libgl1 libegl1 libx11-6 libudev1 libidn2-0 libgomp1"


def import_open3d() -> ModuleType:
    """Import Open3D and limit it to one thread. Its wheel needs system libraries that are often missing."""
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise UserError(
            f"Open3D cannot be loaded ({error}); on Debian or Ubuntu run: "
            f"sudo apt-get install {SYSTEM_PACKAGES}"
        ) from error
    open3d.utility.set_max_threads(1)
    return open3d


class RayCaster:
    """Casts rays against a storey's meshes. It cannot be pickled, so each process creates its own."""

    def __init__(self, storey: Storey, tolerance_m: float = 0.0) -> None:
        """Index the meshes, with objects simplified on grid cells of up to `tolerance_m`; 0 is exact."""
        open3d = import_open3d()
        self._to_tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        for instance in storey.instances:
            vertices, triangles = _get_world_mesh(instance, tolerance_m)
            self._scene.add_triangles(
                self._to_tensor(vertices.astype(np.float32)), self._to_tensor(triangles.astype(np.uint32))
            )

    def cast_rays(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the hit distances and instance ids of (..., 6) `rays`, given as origin and direction.

        Distances are in multiples of the direction's length. Both results are 0 for a ray that hits nothing.
        """
        hits = self._scene.cast_rays(
            self._to_tensor(np.ascontiguousarray(rays, dtype=np.float32)), nthreads=1
        )
        instance = hits["geometry_ids"].numpy().view(np.int32) + 1  # a miss has all bits set
        return np.where(instance > 0, hits["t_hit"].numpy(), np.float32(0)), instance

    def render_views(self, cam_to_world: np.ndarray, camera: Intrinsics) -> RasterBatch:
        """Render (B, 4, 4) poses like `rasterise_views`, by casting one ray per pixel."""
        return RasterBatch(*self.cast_rays(compute_pixel_rays(cam_to_world, camera)))


def _get_world_mesh(instance: Instance, tolerance_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the (V, 3) world vertices and (T, 3) triangles of the coarsest level within `tolerance_m`."""
    level, linear = 0, instance.to_world[:3, :3]
    if tolerance_m and not instance.shell:
        cell_sizes_m = (
            get_clustered_model(instance.model).level_cell_sizes * np.linalg.norm(linear, axis=0).max()
        )
        level = int(np.count_nonzero(cell_sizes_m <= tolerance_m)) - 1
    if not level:
        return instance.compute_world_vertices(), instance.model.triangles
    model = get_clustered_model(instance.model)
    clusters = model.corners[model.level_starts[level] : model.level_starts[level + 1]]
    corners = clusters.reshape(-1, 3, 3, CLUSTER_SIZE).transpose(0, 3, 2, 1).reshape(-1, 3)
    return (corners + model.centre) @ linear.T + instance.to_world[:3, 3], np.arange(len(corners)).reshape(
        -1, 3
    )


def compute_pixel_rays(cam_to_world: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return (B, H, W, 6) float32 origins and directions for (B, 4, 4) poses; hit distances equal depth."""
    # One product gives both origin and direction: (x, y, 1) @ matrix is (eye, R (x, y, 1)).
    matrix = np.zeros((len(cam_to_world), 3, 6), dtype=np.float32)
    matrix[:, 2, :3], matrix[:, :, 3:] = cam_to_world[:, :3, 3], cam_to_world[:, :3, :3].transpose(0, 2, 1)
    rays = camera.compute_ray_directions().astype(np.float32).reshape(-1, 3) @ matrix
    return rays.reshape(-1, camera.height, camera.width, 6)
