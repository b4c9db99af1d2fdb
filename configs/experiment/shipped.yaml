# @package _global_
# The detector that ships with tellframe, from real photographs alone. See docs/model-card.md.
defaults:
  - _forgeries
  - override /data: open_faces

name: shipped

data:
  fairface_photos: 2600
  self_blend: 1.0
  held_out: 0.05
  clips_per_epoch: 9600

optim:
  lr: 3.0e-3

trainer:
  max_epochs: 1
