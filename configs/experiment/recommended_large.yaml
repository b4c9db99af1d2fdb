# @package _global_
# The recommended recipe for a GPU and the whole data set: ViT-B, larger faces, larger batches. It has not been run.
defaults:
  - recommended
  - _self_

name: recommended_large

model:
  encoder:
    name: vit_base_patch14_dinov2.lvd142m

data:
  size: 224
  batch_size: 64
  clips_per_epoch: 64000

optim:
  lr: 3.0e-3

trainer:
  max_epochs: 10
