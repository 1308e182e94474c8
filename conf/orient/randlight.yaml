# The paper's second setting: four lights in uniformly random directions.
defaults: [firsttry, _self_]
synthesis: {lights: random}
