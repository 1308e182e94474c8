# viewsel's default recipe, sized for two CPU cores. The other presets inherit from this file.
meshes: null        # a directory of aligned meshes of one category, or a list of them; null: built-in chairs
up: null            # the meshes' up and front axes, such as y and -z; detected for ShapeNet and ModelNet
front: null
backgrounds: null   # a directory of photos; null: views of the built-in rooms
test: null          # a table of labelled photos to score: image, azimuth and, for boxes, x0, y0, x1, y1
predict: null       # a photo, a directory of photos, or a table like `test` without azimuths
model: null         # a saved model to use instead of training one
labelled: null      # a table of labelled photos to train on instead of renders
angle_unit: null    # degrees or radians, in `test` and `labelled`; null: degrees, and radians are refused
held_out: 600       # number of evaluation renders of meshes that are excluded from training
framing:
  size: 112         # width and height in pixels; boxes are stretched to a square
  context: 0.1      # margin at each edge, as a fraction of the box's side
  colour: true
synthesis:
  images: 16000
  azimuths: null    # number of evenly spaced azimuths; null: continuous
  frontal: 0.3      # fraction of views restricted to the front half, as for an object against a wall
  elevation_deg: [-10, 60]
  usual_elevation_deg: [5, 27]   # [mean - std, mean + std] of a Gaussian for most views; null: uniform
  roll_deg: 4       # standard deviation
  distance: [2, 10]              # in half diagonals of the object's bounding box
  handheld: 0.7     # fraction of views from eye level, with the object anywhere in the photo
  lights: random    # or fixed
  materials: true   # random colours, textures and ambient occlusion; false: plain grey
  clutter: 0.92     # fraction of backgrounds that are photos
  floors: 0.6       # fraction of those photos that are on the walls of a room, above a floor
  plain_grey: [0, 1]             # range of the solid grey of the other backgrounds
  slack: [-0.06, 0.1]            # outward shift of each box edge, as a fraction of the box's side
  unboxed: 0.08     # fraction of images that imitate uncropped photos, with a margin around the object
  truncated: 0.3    # fraction of objects that the image border truncates
  degraded: 0.85    # fraction of images with low resolution, blur, noise and compression
  company:          # fraction of scenes that contain each type of occluder
    tables: 0.4
    sitters: 0.2
    bystanders: 0.15
    neighbours: 0.4 # copies of the object
    things: 0.3     # cushions, bags and other furniture
network:
  backbone: vit_base_patch14_dinov2.lvd142m   # timm model name
  pretrained: true
  depth: 0.75       # fraction of the backbone's blocks or stages to keep, from the bottom
  opened: 0         # number of trainable blocks at the top of the truncated backbone
  head: attention   # or dense
  loss: soft        # or classes, periodic_l1, periodic_l2, cosine
  elevation: true   # also predict the elevation
  mirror: true      # train on mirror images too, and average both predictions
training:
  epochs: 9
  batch: 64
  learning_rate: 0.002
  backbone_rate: 0.01   # learning_rate multiplier for the trainable backbone blocks
  weight_decay: 0.3
  weights: null     # a file of backbone weights to load instead of those on the Hugging Face hub
