# @package _global_
defaults:
  - timm
  - _self_

model:
  encoder:
    name: legacy_xception.tf_in1k

data:
  size: 299
