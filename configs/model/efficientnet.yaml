# @package _global_
defaults:
  - timm
  - _self_

model:
  encoder:
    name: efficientnet_b0.ra_in1k
