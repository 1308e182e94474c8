# Any value here, or in the groups' files, can be set on the command line as key=value.
defaults:
  - scenes: builtin
  - examples: nyuv2
  - method: match
  - render: default
  - export: default
  - report: default
  - study: default
  - train: quick
  - learn: cpu
  - suggest: default
  - predict: default
  - orient: quick
  - ray: default
  - _self_

views: 200      # number of views to select
per_room: null  # number of views per room; overrides views
seed: 0
workers: null   # null: one per core
out: out
overwrite: false  # true allows replacing a finished dataset or model in out with one of other data
pose:           # the camera pose, if known, as [low,high] or one number; null: from the examples
  height_m: null
  tilt_deg: null  # positive looks down
  roll_deg: null
evaluate:
  path: null    # a labelled directory for `viewsel evaluate` to measure; null: the run in out
