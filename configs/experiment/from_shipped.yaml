# @package _global_
# The shipped detector, trained further on your labelled videos and on forgeries of their real ones.
# It has been run for a few steps only.
defaults:
  - _forgeries
  - override /data: ffpp

name: from_shipped
init_from: shipped

data:
  paired: true
  self_blend: 0.5
  clips_per_epoch: 9600

optim:
  lr: 1.0e-3

trainer:
  max_epochs: 2
