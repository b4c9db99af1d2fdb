# @package _global_
# CariNet-S cut down to minutes on a CPU: smaller faces, two frames a clip, and the shared face store.
defaults:
  - override /data: ffpp
  - override /model: carinet_s

name: carinet_cpu

data:
  size: 160
  clip_length: 2
  frame_step: 12
  clips_per_epoch: 1600
  paired: true
  augment:
    shift: 0.04

trainer:
  max_epochs: 3
