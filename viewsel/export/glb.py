"""Export a scene as binary glTF, in metres with +Y up. Blender imports that as viewsel's +Z-up world."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.appearance import Material, resolve_appearance
from viewsel.scenes.storey import Y_UP_TO_WORLD, Instance, Scene, Storey

_PROJECTION_AXES = np.array([[1, 2], [0, 2], [0, 1]])  # UV axes for a normal along x, y or z


def encode_scene_glb(
    scene: Scene, prepare: Callable[[Storey], PreparedStorey], label_ids: np.ndarray
) -> bytes:
    """Return a GLB file with one node per instance and material.

    A node's `extras` hold the ids that the dataset's instance and label images use.
    `prepare` labels a storey, and `label_ids` is the (C + 1,) id of each label.
    """
    gltf_scene, convert_material = trimesh.Scene(), functools.cache(_convert_material)
    for storey_index, storey in enumerate(scene.storeys):
        to_gltf = Y_UP_TO_WORLD.T @ scene.storeys[0].source_to_world @ storey.source_to_world.T
        prepared = prepare(storey)
        labels, class_names = prepared.labels.tolist(), ("", *prepared.classes, *prepared.extra_classes)
        for instance_id, instance in enumerate(storey.instances, start=1):
            extras = {
                "storey": storey_index,
                "instance_id": instance_id,
                "category_id": int(label_ids[labels[instance_id]]),
                "class_name": class_names[labels[instance_id]],
            }
            for part_index, mesh in enumerate(_split_by_material(instance, to_gltf, convert_material)):
                name = f"{storey_index}.{instance_id}.{part_index} {instance.name}"
                gltf_scene.add_geometry(mesh, node_name=name, geom_name=name, metadata=extras)
    return trimesh.exchange.gltf.export_glb(gltf_scene, include_normals=False)


def _split_by_material(
    instance: Instance, to_gltf: np.ndarray, convert_material: Callable[[Material], PBRMaterial]
) -> Iterator[trimesh.Trimesh]:
    """Yield one mesh per material of `instance`.

    The transform is baked into the vertices, because a glTF node transform must not contain shear.
    """
    appearance, vertices = resolve_appearance(instance), instance.compute_world_vertices()
    surface, winding = appearance.surface, -1 if np.linalg.det(instance.to_world) < 0 else 1
    material_indices = (
        np.zeros(len(instance.model.triangles), int)
        if surface.material_indices is None
        else surface.material_indices
    )
    for material_index in np.unique(material_indices):
        material = appearance.materials[material_index]
        if surface.vertex_colours is not None:  # glTF emission ignores them, so it would add white
            material = dataclasses.replace(material, glow=0)
        triangles = instance.model.triangles[material_indices == material_index]
        visual = trimesh.visual.TextureVisuals(material=convert_material(material))
        if material.texture:  # UVs are per triangle corner, so vertices cannot be shared
            vertex_indices, face_indices = triangles.ravel(), np.arange(triangles.size)
            if material.tile_m or surface.uv is None:
                visual.uv = _compute_box_projection(vertices[triangles]) / (material.tile_m or 1)
            else:
                visual.uv = surface.uv[material_indices == material_index].reshape(-1, 2)
        else:
            vertex_indices, face_indices = np.unique(triangles, return_inverse=True)
        if surface.vertex_colours is not None:
            rgb = _convert_srgb_to_linear(surface.vertex_colours[vertex_indices] / 255) * 255
            visual.vertex_attributes["color"] = trimesh.visual.to_rgba(rgb.round().astype(np.uint8))
        faces = face_indices.reshape(-1, 3)[:, ::winding]
        yield trimesh.Trimesh(
            vertices[vertex_indices] @ to_gltf[:3, :3].T, faces, visual=visual, process=False
        )


def _compute_box_projection(corners: np.ndarray) -> np.ndarray:
    """Return (3 T, 2) UVs in metres for (T, 3, 3) `corners`, projected along each normal's dominant axis."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return np.take_along_axis(
        corners, _PROJECTION_AXES[np.abs(normals).argmax(axis=1), None], axis=2
    ).reshape(-1, 2)


def _convert_material(material: Material) -> PBRMaterial:
    colour, image = _convert_srgb_to_linear(np.clip(material.colour, 0, 1)), None
    if material.texture:
        image = Image.fromarray(material.texture.pixels)
        image.format = "JPEG"  # trimesh embeds the image in this format
    return PBRMaterial(
        baseColorFactor=np.r_[colour, material.opacity],
        baseColorTexture=image,
        emissiveFactor=colour * material.glow,
        emissiveTexture=image if material.glow else None,
        metallicFactor=float(material.metallic),
        roughnessFactor=0.0 if material.is_mirror else 1 - 0.8 * material.gloss,
        alphaMode="BLEND" if material.opacity < 1 else "OPAQUE",
        doubleSided=True,
    )


def _convert_srgb_to_linear(srgb: np.ndarray) -> np.ndarray:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
