# The rejection loop of BlenderProc's 3D-FRONT example.
defaults: [_shared, _self_]
_target_: viewsel.methods.blenderproc.BlenderProc
proposer:
  _target_: viewsel.candidates.standing.RandomProposer
  height_m: [1.4, 1.8]
  tilt_deg: [13, 20]
scorer:
  _target_: viewsel.candidates.scorers.CoverageScorer
  nearest_m: 1
  mean_m: [0, 100]           # BlenderProc's own range, 2.5 to 3.5, gives worse results
  least_score: 0.8
  weights: {chair: 10, sofa: 10, table: 10, bed: 10}
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  cameras: 10
  keep: 10
  attempts_per_camera: 1000
  draft_width: 20
  rescore_factor: 1
  exact_width: 60
