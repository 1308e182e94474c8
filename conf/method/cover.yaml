# Views whose per-class backbone features cover those of the examples. Needs the train extra.
defaults: [_shared, _self_]
_target_: viewsel.methods.cover.Cover
proposer:
  _target_: viewsel.candidates.aimed.ExampleProposer
  aimed_share: 0.85          # fraction of the cameras that aim at an object
  group_size: 6              # cameras per group, which compete to become one candidate
scorer:
  _target_: viewsel.candidates.scorers.VarietyScorer
selector:
  _target_: viewsel.selection.cover.CoverSelector
  backbone: vit_base_patch14_dinov2.lvd142m   # a timm model; `learn` uses learn.backbone instead
  weights: null              # a file or directory with its weights; null: download them
  size: 112                  # longer side of a candidate's image, in pixels
budget:
  cameras: 48
  keep: 8
  draft_width: 24
  rescore_factor: 1
  exact_width: 60
