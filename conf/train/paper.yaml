# FCN-32s on VGG-16, as in "Learning Where to Look", section 4.3. The solver is that of the public FCN code.
defaults: [quick, _self_]
inputs: hha
size: 640
backbone: vgg16.tv_in1k
decoder: fcn32s
imagenet: true
pretrain_steps: null
pretrain_epochs: 5
finetune_steps: 100000
batch: 1
optimizer: sgd
learning_rate: 3.0e-5   # FCN's 1e-10 is for a loss summed over about 300,000 pixels; this loss is a mean
finetune_rate: 1
momentum: 0.99
weight_decay: 0.0005
warmup: 0
decay: none
balance: 0
augment: false
checkpoint_every_s: 600
