# An ImageNet backbone from timm with a light decoder, for a GPU.
defaults: [quick, _self_]
inputs: rgbd
size: 512
backbone: convnext_tiny.fb_in22k_ft_in1k
imagenet: true
pretrain_steps: null
finetune_steps: 10000
batch: 16
optimizer: adamw
learning_rate: 0.0005
backbone_rate: 0.2
weight_decay: 0.05
checkpoint_every_s: 300
