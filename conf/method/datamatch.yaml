# Algorithm 1 of "Learning Where to Look", with the paper's constants.
defaults: [_shared, _self_]
_target_: viewsel.methods.datamatch.DataMatch
proposer:
  _target_: viewsel.candidates.voxels.VoxelProposer
  voxel_m: 0.4               # adjusted where needed to give 1,000 to 10,000 voxels
  rays_per_voxel: 200
scorer:
  _target_: viewsel.candidates.likelihood.LikelihoodScorer
  depth_blur: 0              # sigma of a Gaussian blur of the histograms, as a fraction of the depth axis
  per_pixel: true            # divide each class's score by its pixel count
selector:
  _target_: viewsel.selection.selectors.GreedySelector
  heaps: equal               # equal, frequency, or a mapping such as {chair:100,bed:20}
class_weights: rebalance
