# As `cpu`, at a higher resolution, and then the backbone is finetuned with Ray Train.
defaults: [cpu, _self_]
size: 448
finetune_steps: 4000
