# @package _global_
# The recommended recipe with a sixth of the steps: see docs/results.md.
defaults:
  - recommended
  - _self_

name: recommended_30min

data:
  clips_per_epoch: 4800

trainer:
  max_epochs: 1
