# @package _global_
# Sabir et al. use a DenseNet: model.encoder.name=densenet161.tv_in1k
defaults:
  - timm
  - _self_

model:
  _target_: tellframe.models.baselines.CnnGru
  window: 5
  hidden: 256

data:
  frame_step: 1
