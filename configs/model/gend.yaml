# @package _global_
# GenD. The paper's encoder is model.encoder.name=vit_large_patch14_clip_quickgelu_224.openai.
defaults:
  - vit
  - _self_

model:
  _target_: tellframe.models.gend.GenD
  alignment_weight: 0.1
  uniformity_weight: 0.5

data:
  paired: true
  batch_size: 32

optim:
  lr: 3.0e-4
