# @package _global_
# Effort. The paper's encoder is model.encoder.name=vit_large_patch14_clip_quickgelu_224.openai.
defaults:
  - vit
  - _self_

model:
  _target_: tellframe.models.effort.Effort
  encoder:
    _target_: tellframe.models.effort.SubspaceViTEncoder
    rank: 1  # singular components that are trained in each attention matrix
  orthogonal_weight: 1.0
  energy_weight: 1.0

data:
  batch_size: 32

optim:
  lr: 2.0e-4
  weight_decay: 5.0e-4
  schedule: constant
  warmup: 0.0
