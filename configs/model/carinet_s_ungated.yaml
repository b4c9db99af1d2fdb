# @package _global_
# Ablation: self-attention, with no map on its keys.
defaults:
  - carinet_s
  - _self_

model:
  attention: null

data:
  maps: []
