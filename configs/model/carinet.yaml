# @package _global_
defaults:
  - carinet_s
  - _self_

model:
  encoder:
    name: resnet34.a1_in1k
