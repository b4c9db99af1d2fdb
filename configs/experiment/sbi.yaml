# @package _global_
# Self-blended images, with the input size and number of clips of `recommended`. docs/models.md lists the departures.
defaults:
  - override /data: ffpp
  - override /model: efficientnet

name: sbi

model:
  _target_: tellframe.models.sbi.SharpnessAware
  rho: 0.05  # how far uphill the loss is taken; 0 is plain training, at half the cost

data:
  size: 168
  clip_length: 1
  frame_step: 6
  batch_size: 32
  clips_per_epoch: 9600
  self_blend: 1.0
  augment:
    shift: 0.04
    zoom: 0.08
    degrade: 0.25

optim:
  lr: 5.0e-4
  schedule: cosine
  warmup: 0.05

trainer:
  max_epochs: 3
