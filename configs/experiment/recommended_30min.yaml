# @package _global_
# The recommended recipe with two thirds of the steps, for 30 minutes on 2 cores.
defaults:
  - recommended
  - _self_

name: recommended_30min

trainer:
  max_epochs: 2
