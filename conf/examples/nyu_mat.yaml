# The official files of NYU Depth V2.
_target_: viewsel.prior.examples.NyuMat
path: ???       # nyu_depth_v2_labeled.mat, or its directory
splits: null    # null: splits.mat in the same directory
mapping: null   # null: classMapping40.mat in the same directory
split: train    # train, test or all
depth: filled   # filled, raw or none
