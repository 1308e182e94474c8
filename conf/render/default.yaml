width: null                  # both null: the examples' size; one null: keep their aspect ratio
height: null
layers: [rgb, depth, label]  # any of rgb, depth, label, instance, normal and hha
sensor: none                 # none: exact depth; kinect; fit: imitate the examples' depth
seed: ${seed}                # seeds the lighting, the sensor and the colour effects
gpu: false                   # true: draw every layer on NVIDIA GPUs
frame_textures: 0            # the fraction of surfaces that are textured with crops of the examples
depth_effects: [holes, blur, noise]  # what sensor=fit imitates
colour_effects: [exposure, contrast, white_balance, blur, noise]  # what rgb imitates; none: nothing
