# @package _global_
# Makes the weights shipped as models/weights/magnifier.pt.
defaults:
  - override /model: magnifier
  - override /data: synthetic_motion
  - _self_

name: magnifier

trainer:
  max_epochs: 10
  precision: 32-true  # half precision rounds away sub-pixel motion
  gradient_clip_val: 0.05

monitor:
  metric: val/loss
  mode: min
