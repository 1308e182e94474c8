# Random cameras with the examples' heights, tilts and rolls (after Genova et al. 2017, section 4.1).
defaults: [_shared, _self_]
_target_: viewsel.methods.rand.Rand
proposer:
  _target_: viewsel.candidates.standing.RandomProposer
  follows_examples: true     # false: any height and direction, as in the paper
  height_m: null             # [low,high]; null: as follows_examples says
  tilt_deg: null
scorer:
  _target_: viewsel.candidates.scorers.NoScorer
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  cameras: 20
  attempts_per_camera: 50
  rescore_factor: 1
  exact_width: 80
