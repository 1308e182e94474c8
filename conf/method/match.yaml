# Views with many classes, which together match the examples' positions, depths and class shares.
defaults: [_shared, _self_]
_target_: viewsel.methods.match.Match
proposer:
  _target_: viewsel.candidates.aimed.ExampleProposer
  aimed_share: 0.85          # fraction of the cameras that aim at an object
  group_size: 6              # cameras per group, which compete to become one candidate
scorer:
  _target_: viewsel.candidates.scorers.VarietyScorer
selector:
  _target_: viewsel.selection.matching.MatchSelector
  share_weight: 0.6          # weight of the class-share gap, relative to the EMD
  shortage_weight: 0.5       # weight of each class's relative pixel deficit, so that rare classes count
  variety_weight: 0.007      # reward for one more class per view
  passes: 4                  # exchange passes over the selected views
  sample: 1000               # candidates evaluated per exchange
  apart_m: 0.3               # views within both apart_m and apart_deg are near-duplicates
  apart_deg: 15              # angle between view directions
  smoothing_frames: 2        # a class in this many example frames follows them by half; 0: entirely
budget:
  cameras: 240
  keep: 40
  draft_width: 24
  rescore_factor: 1
  exact_width: 60
