model: null      # the directory of a trained segmentation model, or its model.safetensors
path: null       # a frame directory with or without labels, a directory of photos, or one photo
overlays: false  # true also writes overlay/STEM.jpg: the labels drawn over the frame, with a legend
frames: null     # a CSV table with the column frame, such as suggestions.csv; null: all frames in path
formats: []      # any of coco and cvat: files for annotation tools, in addition to label/
min_region_fraction: 0.0005  # in those files, regions below this fraction of the image join a neighbour
