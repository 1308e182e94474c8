# Render one scene's exported cameras:  blenderproc run render.py SCENE/cameras.json OUT
# Writes OUT/rgb/<view_id>.jpg and OUT/depth/<view_id>.png. Copy this script to add lights and materials.
import blenderproc as bproc  # isort: skip  (BlenderProc requires this import to come first)

import argparse
import json
from pathlib import Path

import bpy
import numpy as np
from PIL import Image


def load_suncg(scene_file: Path) -> None:
    mapping_file = bproc.utility.resolve_resource("id_mappings/nyu_idset.csv")
    entities = bproc.loader.load_suncg(str(scene_file), bproc.utility.LabelIdMapping.from_csv(mapping_file))
    levels = [entity.blender_obj for entity in entities if entity.blender_obj.get("suncg_type") == "Level"]
    for storey, level in enumerate(levels):
        for child in level.children_recursive:
            child["storey"] = storey


def load_front3d(scene_file: Path, models_directory: Path) -> None:
    mapping_file = bproc.utility.resolve_resource("front_3D/3D_front_mapping.csv")
    mapping = bproc.utility.LabelIdMapping.from_csv(mapping_file)
    directories = str(models_directory), str(models_directory.parent / "3D-FRONT-texture")
    bproc.loader.load_front3d(str(scene_file), *directories, mapping)
    for mesh_object in bproc.object.get_all_mesh_objects():
        if not mesh_object.has_cp("3D_future_type"):
            continue
        if mesh_object.get_cp("3D_future_type") == "Non-Object":  # in no room, and left at the origin
            mesh_object.delete()
        else:  # the loader mirrors the house layout, but not the furniture meshes
            mesh_object.set_scale(mesh_object.get_scale() * [-1, 1, 1])


def load_mesh(scene_file: Path, after_loading: np.ndarray) -> None:
    mesh_objects = bproc.loader.load_obj(str(scene_file))
    if not mesh_objects:
        raise RuntimeError(f"BlenderProc loaded nothing from {scene_file}; set export.prefer_glb=true")
    for mesh_object in mesh_objects:
        if mesh_object.get_parent() is None:
            mesh_object.set_local2world_mat(after_loading @ mesh_object.get_local2world_mat())


def hide_other_storeys(storey: int, frame: int) -> None:
    """Show only `storey` in `frame`, as viewsel does when it renders the labels."""
    for blender_object in bpy.data.objects:
        if "storey" in blender_object:
            blender_object.hide_render = blender_object["storey"] != storey
            blender_object.keyframe_insert("hide_render", frame=frame)


def compute_mismatch_fraction(depth_mm: np.ndarray, expected_mm: np.ndarray) -> float:
    """Return the fraction of pixels whose depth differs by over 2 cm + 2%, at the smaller image size."""
    size = np.minimum(depth_mm.shape, expected_mm.shape)[::-1].tolist()
    depth_mm, expected_mm = (
        np.asarray(Image.fromarray(image.astype(np.float32)).resize(size, Image.Resampling.NEAREST))
        for image in (depth_mm, expected_mm)
    )
    return float(np.mean(abs(depth_mm - expected_mm) > 20 + 0.02 * expected_mm))


parser = argparse.ArgumentParser()
parser.add_argument("cameras", type=Path, help="path of an exported cameras.json")
parser.add_argument("out", type=Path, help="output directory")
parser.add_argument("--scene", type=Path, help="path of the scene file, if it has moved since the export")
parser.add_argument("--front", type=Path, help="directory containing 3D-FUTURE-model/ and 3D-FRONT-texture/")
parser.add_argument("--samples", type=int, default=64)
parser.add_argument("--max-mismatch", type=float, default=0.03, help="allowed fraction of wrong depth pixels")
args = parser.parse_args()
cameras = json.loads(args.cameras.read_bytes())
scene_file = args.scene or args.cameras.parent / cameras["file"]

bproc.init()
if cameras["loader"] == "suncg":
    load_suncg(scene_file)
elif cameras["loader"] == "front3d":
    default_directory = Path(cameras.get("models", scene_file.parent.parent / "3D-FUTURE-model"))
    load_front3d(scene_file, args.front / "3D-FUTURE-model" if args.front else default_directory)
else:
    load_mesh(scene_file, np.array(cameras["after_loading"]))

bproc.camera.set_intrinsics_from_K_matrix(cameras["K"], cameras["width"], cameras["height"], clip_start=0.01)
bproc.renderer.set_max_amount_of_samples(args.samples)
bproc.renderer.enable_depth_output(activate_antialiasing=False)
bpy.context.view_layer.pass_alpha_threshold = 0  # record the depth of transparent surfaces too
camera_light = bproc.types.Light()  # follows the camera, because no light enters a closed room
camera_light.set_energy(60)
for view in cameras["views"]:
    frame = bproc.camera.add_camera_pose(view["cam2world"])
    camera_light.set_location(np.array(view["cam2world"])[:3, 3], frame)
    hide_other_storeys(view["storey"], frame)
images = bproc.renderer.render()

for layer in ("rgb", "depth"):
    (args.out / layer).mkdir(parents=True, exist_ok=True)
mismatches = []
for view, rgb, depth_m in zip(cameras["views"], images["colors"], images["depth"], strict=True):
    if cameras["mirrored"]:
        rgb, depth_m = rgb[:, ::-1], depth_m[:, ::-1]
    depth_mm = np.where(depth_m < 65.535, np.rint(depth_m * 1000), 0).astype(np.uint16)
    Image.fromarray(rgb).save(args.out / "rgb" / f"{view['view_id']}.jpg", quality=95)
    Image.fromarray(depth_mm).save(args.out / "depth" / f"{view['view_id']}.png")
    if view["dataset_depth"] and (depth_file := args.cameras.parent / view["dataset_depth"]).is_file():
        fraction = compute_mismatch_fraction(depth_mm, np.asarray(Image.open(depth_file)))
        if fraction > args.max_mismatch:
            mismatches.append(f"{view['view_id']} ({fraction:.0%} of the pixels)")
if mismatches:
    raise RuntimeError(
        f"the depth of {', '.join(mismatches)} differs from the dataset's, so the labels do not match these "
        "images; export again with export.prefer_glb=true, or raise --max-mismatch if you edited the scene"
    )
