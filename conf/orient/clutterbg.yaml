# The paper's third setting: a photo behind every object.
defaults: [randlight, _self_]
synthesis: {clutter: 1}
