# @package _global_
defaults:
  - finfer
  - _self_

data:
  selection: adaptive
