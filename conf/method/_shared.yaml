# Defaults for all methods. A method's own file overrides them.
class_weights: uniform       # rebalance, uniform, paper, or a mapping from class to weight
validity:
  clearance_m: 0.2           # minimum distance from the camera to any surface
  min_surface_share: 0.9     # minimum fraction of the pixels that show a surface
  min_surface_share_open: 0.7   # the same, in a room with holes or no ceiling
  min_mean_depth_m: 0.5
budget:
  cameras: 1500              # valid cameras scored in each room
  keep: 20                   # candidates kept from each room
  keep_per_group: null       # maximum candidates from each of the proposer's groups
  attempts_per_camera: 10
  draft_width: 40            # width in pixels of the coarse render that scores every camera
  draft_tolerance_px: 1.5    # maximum simplification error of objects in that render
  rescore_factor: 4          # keep * rescore_factor cameras are rescored on exact meshes
  refine_rounds: 0           # rounds of hill climbing on the best cameras' poses
  exact_width: 160
