# The paper's first setting: 16 views at 25 degrees, fixed lights, a white background and tight boxes.
defaults: [quick, _self_]
framing: {size: 224, context: 0, colour: false}
synthesis:
  images: 80000
  azimuths: 16
  frontal: 0
  elevation_deg: [25, 25]
  usual_elevation_deg: null
  roll_deg: 0
  distance: [6, 6]
  handheld: 0
  lights: fixed
  materials: false
  clutter: 0
  floors: 0
  plain_grey: [1, 1]
  slack: [0, 0]
  unboxed: 0
  truncated: 0
  degraded: 0
  company: {tables: 0, sitters: 0, bystanders: 0, neighbours: 0, things: 0}
network:            # an ImageNet CNN in which only the two fully connected layers are trained
  backbone: resnet18.a1_in1k
  depth: 1
  opened: 0
  head: dense
  loss: classes
  elevation: false
  mirror: false
training: {epochs: 5, batch: 64, learning_rate: 0.001, backbone_rate: 1, weight_decay: 0.05}
