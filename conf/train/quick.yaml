# A small depth-only network that trains in a few minutes on two CPU cores.
_target_: viewsel.segmentation.settings.Train
pretrain: null          # a labelled dataset directory or a run directory; null skips the stage
finetune: null
test: null
allow_test_overlap: false  # true tests even on frames that the model was trained on
start: null             # a `viewsel train` model to continue from; it fixes inputs, size and the network
inputs: depth           # depth (with normals), hha, rgb or rgbd
size: 96                # frames are resized to this many pixels on the longer side
tilt_deg: null          # the camera's typical tilt, positive downwards; null estimates it from the training frames
backbone: small         # or any timm model that returns feature maps
decoder: light          # or fcn32s, which needs a VGG backbone
imagenet: false         # initialise the backbone with its weights from the Hugging Face hub
weights: null           # initialise the backbone from this file or directory instead
pretrain_steps: 700     # null: derive the step count from pretrain_epochs
pretrain_epochs: 5
finetune_steps: 500
batch: 24               # examples per step, summed over all workers
optimizer: muon         # or adamw, or sgd
learning_rate: 0.008
finetune_rate: 0.4      # learning_rate multiplier for finetuning after pretraining or from `start`
backbone_rate: 1        # learning_rate multiplier for the backbone
momentum: 0.9
weight_decay: 0.1
warmup: 0.05            # fraction of each stage's steps
decay: cosine           # or none
balance: 0.25           # class weighting in the loss: 0 weights all pixels equally, 1 all classes
augment: true           # zoom and shift in training
mirroring: null         # mirror in training and average with the mirror image in prediction;
                        # null: with augment, unless a class depends on left and right
mixed_precision: true   # used on GPUs, and on CPUs that support bfloat16
checkpoint_every_s: 60
