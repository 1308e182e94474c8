# Random cameras at eye height (Genova et al. 2017, section 4.1).
defaults: [_shared, _self_]
_target_: viewsel.methods.hum.Hum
proposer:
  _target_: viewsel.candidates.standing.RandomProposer
  height_m: [1.55, 1.55]
  tilt_deg: [0, 22]
scorer:
  _target_: viewsel.candidates.scorers.NoScorer
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  cameras: 20
  attempts_per_camera: 50
  rescore_factor: 1
  exact_width: 80
