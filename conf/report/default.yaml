runs: []       # runs or sweeps to compare; empty: the run or sweep in out
sample: 1000   # maximum number of views used for heat maps and curves
scenes: 200    # maximum number of scenes reloaded for random views and floor plans
gallery: 12    # number of views shown
plans: 8       # number of floor plans shown
