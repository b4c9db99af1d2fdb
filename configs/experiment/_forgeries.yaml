# @package _global_
# The shipped detector's network, view, forgeries and wear.
defaults:
  - override /model: vit_patches

model:
  encoder:
    rank: 8

data:
  faces:
    margin: 0.1
  size: 168
  crop: 0.875
  frame_step: 12
  forgeries:
    self_blend: 0.2
    swap: 0.15
    decoder: 0.15
    mouth: 0.15
  augment:
    shift: 0.03
    zoom: 0.08
    rotate_deg: 5
    degrade: 0.5
