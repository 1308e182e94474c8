# The paper's final recipe. It needs a GPU.
defaults: [dataaug, _self_]
