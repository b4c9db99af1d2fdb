# @package _global_
# Ablation: neither maps nor self-attention.
defaults:
  - carinet_s_ungated
  - _self_

model:
  encoder:
    self_attention: false
