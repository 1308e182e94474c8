formats: null        # any of blenderproc, nerfstudio, colmap, gaps, coco, yolo, glb and onnx; null: all available
prefer_glb: false    # true: BlenderProc loads the exported meshes instead of the scenes' source files
classes: null        # the classes that coco and yolo annotate, in the order of yolo's ids; null: all
coco_skip: null      # classes to exclude from coco and yolo; null: wall, floor and ceiling, unless classes is set
coco_min_pixels: 1   # minimum number of visible pixels of an annotated object
val_fraction: null   # fraction of the views in the validation set; null: as in the last export, or 0.2
split_seed: null     # another number gives another split; null: as in the last export, or 0
