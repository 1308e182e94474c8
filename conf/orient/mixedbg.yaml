# The paper's fourth setting: half of the backgrounds are photos, and half are solid grey.
defaults: [clutterbg, _self_]
synthesis: {clutter: 0.5, plain_grey: [0, 1]}
