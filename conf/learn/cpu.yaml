# A head on a frozen backbone, sized for two CPU cores.
test: null            # labelled frames to measure the model on; null: hold out some of the examples
recordings: null      # a CSV table, frame,recording, for holding out; null: inferred from the frame names
inputs: null          # rgb or rgbd; null: rgbd if the examples have depth
backbone: vit_base_patch14_dinov2.lvd142m   # any timm model that returns feature maps
weights: null         # a file or directory with the backbone's weights; null: download them
size: 320             # longer side of the network's input, in pixels
max_unlabelled: 1000  # more unlabelled frames than this are sampled evenly
first_views: 150      # views that are rendered to pseudo-label the frames, before `views` are selected
render_weight: 1      # multiplies the renders' fraction of each batch; 0: render nothing
rounds: 1             # rounds of pseudo-labelling and training again
steps: null           # steps of each training of the head; null: 400 to 1,500, by the number of labels
finetune_steps: 0     # steps that then train the backbone too
finetune_batch: 16    # frames per step, over all GPUs
finetune_rate: 1.0e-5 # the backbone's learning rate
