# Infinigen Indoors: keep the views with the largest depth spread, from ten proposals per view.
defaults: [_shared, _self_]
_target_: viewsel.methods.infinigen.Infinigen
proposer:
  _target_: viewsel.candidates.standing.InfinigenProposer
scorer:
  _target_: viewsel.candidates.scorers.DepthSpreadScorer
  nearest_m: 0.7
selector:
  _target_: viewsel.selection.selectors.RandomSelector
budget:
  cameras: 200
  rescore_factor: 1
  exact_width: 80
