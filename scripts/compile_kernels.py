"""Fill numba's on-disk cache with a small run in this process, so that later processes do not compile."""

import tempfile
from collections.abc import Callable, Iterator, Sequence

import numpy as np

import viewsel
from viewsel.render.lighting import sample_room_lighting
from viewsel.render.packed import pack_storey
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.source import Builtin


class InProcessWorkers(viewsel.Workers):
    """Runs tasks without Ray."""

    def get_core_count(self) -> int:
        return 1

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], gpu: bool = False
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(task(item) for item in items)


def compile_kernels() -> None:
    for method in ("match", "datamatch"):
        with tempfile.TemporaryDirectory() as output_directory, InProcessWorkers(1, "local") as workers:
            overrides = f"method={method}", "scenes.count=2", "views=4", "render.layers=[depth,label,normal]"
            viewsel.run(
                viewsel.configure(*overrides, "render.sensor=fit", f"out={output_directory}").job, workers
            )
    # The runs omit the rgb layer, because OpenGL may not be installed yet.
    [storey] = Builtin().load(Builtin().scene_ids()[0]).storeys
    appearances = list(map(resolve_appearance, storey.instances))
    sample_room_lighting(storey, pack_storey(storey), appearances, storey.rooms[0], np.random.default_rng(0))


if __name__ == "__main__":
    compile_kernels()
