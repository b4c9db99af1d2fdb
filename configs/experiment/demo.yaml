# @package _global_
# Checks the pipeline on generated videos. What it trains is no detector for real footage.
defaults:
  - optional /demo_model: demo_${model}
  - override /data: demo

name: demo

data:
  faces:
    size: 128
  size: 128
  clip_length: 2
  frame_step: 1
  clips_per_epoch: 320

trainer:
  max_epochs: 5
