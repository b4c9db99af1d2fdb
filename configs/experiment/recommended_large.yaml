# @package _global_
# The recommended recipe for a GPU and the whole data set: ViT-B, larger faces and batches, and the autoencoder's
# forgeries. It starts from the pretrained encoder, and has been run for a few steps only.
defaults:
  - recommended
  - _self_

name: recommended_large
init_from: null

model:
  encoder:
    name: vit_base_patch14_dinov2.lvd142m

data:
  size: 224
  forgeries:
    rebuilt_face: 0.15
    rebuilt_frame: 0.2
  rebuilt_clips: 14000
  batch_size: 64
  clips_per_epoch: 64000

optim:
  lr: 3.0e-3

trainer:
  max_epochs: 10
