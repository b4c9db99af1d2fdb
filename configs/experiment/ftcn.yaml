# @package _global_
# FTCN, cut down to about the training time of `recommended` on a CPU. docs/models.md lists the departures.
defaults:
  - override /data: ffpp
  - override /model: ftcn

name: ftcn

model:
  window: 16
  width: 32

data:
  size: 112
  clips_per_epoch: 3200

trainer:
  max_epochs: 3
