# Close-ups of objects, with an equal number for each class (Genova et al. 2017, section 4.1).
defaults: [_shared, _self_]
_target_: viewsel.methods.cat.Cat
proposer:
  _target_: viewsel.candidates.aimed.RingProposer
  per_class: 2               # objects per class in each room
  bearings: 24
  distance: 5                # ring radius, in multiples of the object's radius
  distance_m: [1.5, 4]
scorer:
  _target_: viewsel.candidates.scorers.CloseUpScorer
selector:
  _target_: viewsel.selection.selectors.ClassTurnSelector
budget:
  keep: 60
  keep_per_group: 1
  rescore_factor: 1
  exact_width: 80
