# The paper's variant for one or a few example frames, with pose refinement.
defaults: [_shared, _self_]
_target_: viewsel.methods.single.Single
proposer:
  _target_: viewsel.candidates.voxels.VoxelProposer
  voxel_m: 0.4
  rays_per_voxel: 200
scorer:
  _target_: viewsel.candidates.likelihood.LikelihoodScorer
  depth_blur: 0.1
  per_pixel: false
selector:
  _target_: viewsel.selection.selectors.BestSelector
  round_size: null
  apart: [0.5, 20]           # metres and degrees; a view this close to a better one is ranked last
budget:
  cameras: 3500
  refine_rounds: 8           # the paper uses 0
