# The views with the most and largest objects, ranked across all rooms (Genova et al. 2017, section 4.1).
defaults: [_shared, _self_]
_target_: viewsel.methods.heur.Heur
proposer:
  _target_: viewsel.candidates.standing.GridProposer
  step_m: 0.25
  sectors: 4
  height_m: 1.55
  height_jitter_m: 0.05
  tilt_deg: 11.309932474020215
  avoid_footprints: false    # exclude positions above or below an object
scorer:
  _target_: viewsel.candidates.scorers.ObjectScorer
  threshold: 0.01            # minimum fraction of the pixels for an object to count
  least_objects: 0
  scn2cam: false             # count only the room's objects, and use integer division
selector:
  _target_: viewsel.selection.selectors.BestSelector
  round_size: 4              # candidates of each room per selection round
  apart: null
budget:
  rescore_factor: 2
  exact_width: 80
