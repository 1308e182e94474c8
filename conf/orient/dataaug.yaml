# The paper's last setting: continuous views, loose boxes, more images, and two trainable backbone stages.
defaults: [mixedbg, _self_]
synthesis:
  images: 2000000
  azimuths: null
  elevation_deg: [-10, 60]
  distance: [5, 7]
  slack: [-0.05, 0.35]
network: {opened: 2}
training: {epochs: 2}
