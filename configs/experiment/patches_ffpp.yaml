# @package _global_
# A ViT that learns which patches are forged, from its pretrained weights. docs/reproducing.md measures it.
defaults:
  - override /data: ffpp
  - override /model: vit_patches

name: patches_ffpp

data:
  size: 168
  frame_step: 6
  paired: true
  self_blend: 0.5
  clips_per_epoch: 9600
  augment:
    degrade: 0.25

optim:
  lr: 8.0e-3

trainer:
  max_epochs: 3
