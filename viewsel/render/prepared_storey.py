"""A storey with its instance labels and acceleration structures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels
from viewsel.render.packed import PackedStorey, pack_storey
from viewsel.render.rays import RayCaster
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.storey import Storey


@dataclass(frozen=True, eq=False)
class PreparedStorey:
    """A storey with the derived data that its rooms share, each computed on first use."""

    storey: Storey
    classes: tuple[str, ...]
    background: str = ""  # the class of instances that have no other class
    extra_classes: tuple[str, ...] = ()  # of props; their labels follow those of `classes`

    @cached_property
    def labels(self) -> np.ndarray:
        """(N + 1,) uint16 label of each instance id."""
        instances = self.storey.instances
        labels = compute_instance_labels(instances, self.classes, self.background)
        if self.extra_classes:
            # The other instances keep their labels, since NYU13's mapping needs exactly its 13 classes.
            extended_labels = compute_instance_labels(instances, self.classes + self.extra_classes)
            labels = np.where(extended_labels > len(self.classes), extended_labels, labels)
        return np.insert(labels, 0, 0)

    @cached_property
    def is_object(self) -> np.ndarray:
        """(N + 1,) bool by instance id: true for instances that are not part of the building."""
        has_structure_class = (
            get_class_labels((instance.nyu40_class for instance in self.storey.instances), STRUCTURE_CLASSES)
            > 0
        )
        return np.insert(
            ~has_structure_class
            & [not (instance.shell or instance.structural) for instance in self.storey.instances],
            0,
            False,
        )

    @cached_property
    def packed(self) -> PackedStorey:
        return pack_storey(self.storey)

    @cached_property
    def rays(self) -> RayCaster:
        return RayCaster(self.storey)

    @cached_property
    def rough_rays(self) -> RayCaster:
        """A ray caster that is faster to build: it simplifies objects by much less than one depth bin."""
        return RayCaster(self.storey, tolerance_m=0.04)
