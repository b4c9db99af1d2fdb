# @package _global_
# ADA-FInfer's predictor on a pretrained ViT's codes. It is not the paper's model.
defaults:
  - vit
  - _self_

model:
  _target_: tellframe.models.finfer.FInfer
  s: 2
  t: 2
  way: CBP
  hidden: 256
  contrast: 0.0
  scale: 0.02  # of the prediction; with 768-wide codes at full scale, each step throws the logit far off

data:
  selection: adaptive
  frame_step: 4
  batch_size: 4
