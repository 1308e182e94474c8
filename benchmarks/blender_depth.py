"""Render depth from an exported cameras.json, and save it as `<view_id>.npy` in the same directory.

`blender_check` runs this script inside Blender.
"""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

cameras_path = Path(sys.argv[-1])
cameras = json.loads(cameras_path.read_bytes())
(fx, _, cx), (_, fy, cy), _ = cameras["K"]
width, height = cameras["width"], cameras["height"]

bpy.ops.wm.read_factory_settings(use_empty=True)
vars(np).setdefault("bool", bool)  # Debian 12's Blender uses np.bool, which its NumPy lacks
bpy.ops.import_scene.gltf(filepath=str(cameras_path.parent / cameras["file"]))
scene, camera_data = bpy.context.scene, bpy.data.cameras.new("camera")
scene.camera = bpy.data.objects.new("camera", camera_data)
scene.collection.objects.link(scene.camera)
camera_data.sensor_fit = "HORIZONTAL"
camera_data.clip_start = 0.01
camera_data.lens = fx * camera_data.sensor_width / width
camera_data.shift_x = ((width - 1) / 2 - cx) / width
camera_data.shift_y = (cy - (height - 1) / 2) * fx / fy / width
scene.render.pixel_aspect_x, scene.render.pixel_aspect_y = max(1, fy / fx), max(1, fx / fy)
scene.render.resolution_x, scene.render.resolution_y = width, height
scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
bpy.context.view_layer.use_pass_z, bpy.context.view_layer.pass_alpha_threshold = True, 0
scene.use_nodes, scene.render.image_settings.file_format = True, "OPEN_EXR"
nodes = scene.node_tree.nodes
scene.node_tree.links.new(nodes["Render Layers"].outputs["Depth"], nodes["Composite"].inputs["Image"])

for view in cameras["views"]:
    scene.camera.matrix_world = np.transpose(view["cam2world"]).tolist()  # Blender reads a list as columns
    scene.render.filepath = str(cameras_path.with_name(f"{view['view_id']}.exr"))
    bpy.ops.render.render(write_still=True)
    pixels = np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (height, width, 4))
    np.save(cameras_path.with_name(view["view_id"]), pixels[::-1, :, 0])
