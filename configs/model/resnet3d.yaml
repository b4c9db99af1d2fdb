# @package _global_
model:
  _target_: tellframe.models.baselines.ResNet3D
  window: 16
  pretrained: true

data:
  size: 112
  augment:
    flip: true

optim:
  lr: 2.0e-4
