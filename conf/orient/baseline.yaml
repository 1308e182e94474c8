# The paper's baseline: the same network, trained on labelled real photos.
defaults: [firsttry, _self_]
synthesis: {images: 0}    # give orient.labelled
network: {mirror: true}
training: {epochs: 30, batch: 32}
