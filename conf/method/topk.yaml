# The paper's ablation: the same candidates, selected by highest score instead of by set selection.
defaults: [_shared, _self_]
_target_: viewsel.methods.topk.TopK
proposer:
  _target_: viewsel.candidates.voxels.VoxelProposer
  voxel_m: 0.4               # adjusted where needed to give 1,000 to 10,000 voxels
  rays_per_voxel: 200
scorer:
  _target_: viewsel.candidates.likelihood.LikelihoodScorer
  depth_blur: 0              # sigma of a Gaussian blur of the histograms, as a fraction of the depth axis
  per_pixel: true            # divide each class's score by its pixel count
selector:
  _target_: viewsel.selection.selectors.BestSelector
  round_size: null
  apart: null
class_weights: rebalance
