# Views along a walk through each room (Genova et al. 2017, section 4.1).
defaults: [_shared, _self_]
_target_: viewsel.methods.traj.Traj
proposer:
  _target_: viewsel.candidates.walks.WalkProposer
  step_m: 0.1
  clearance_m: 0.2
scorer:
  _target_: viewsel.candidates.scorers.NoScorer
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  cameras: 20
  attempts_per_camera: 50
  rescore_factor: 1
  exact_width: 80
