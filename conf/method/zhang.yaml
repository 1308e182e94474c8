# The scn2cam rule used by Zhang et al. (2017), without their later filter on ray-traced images.
defaults: [_shared, _self_]
_target_: viewsel.methods.zhang.Zhang
proposer:
  _target_: viewsel.candidates.standing.GridProposer
  step_m: 0.25
  sectors: 6
  height_m: 1.55
  height_jitter_m: 0.05
  tilt_deg: 11.309932474020215
  avoid_footprints: true     # exclude positions above or below an object
scorer:
  _target_: viewsel.candidates.scorers.ObjectScorer
  threshold: 0.01            # minimum fraction of the pixels for an object to count
  least_objects: 4
  scn2cam: true              # count only the room's objects, and use integer division
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  keep_per_group: 1
  exact_width: 80
