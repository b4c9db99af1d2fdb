# @package _global_
# GenD, with the encoder, input size and number of clips of `recommended`. docs/models.md lists the departures.
defaults:
  - override /data: ffpp
  - override /model: gend

name: gend

data:
  size: 168
  frame_step: 6
  clips_per_epoch: 9600
  augment:
    shift: 0.1
    zoom: 0.1
    rotate_deg: 10
    degrade: 0.25

trainer:
  max_epochs: 3
