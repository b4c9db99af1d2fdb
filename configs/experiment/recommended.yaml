# @package _global_
# The shipped detector, trained further on your labelled videos and on forgeries of their real ones.
defaults:
  - _forgeries
  - override /data: ffpp

name: recommended
init_from: shipped

data:
  paired: true
  self_blend: 0.5
  clips_per_epoch: 9600

optim:
  lr: 1.0e-3

trainer:
  max_epochs: 3
