# @package _global_
# model=vit, also taught by map targets which of its patches are forged.
defaults:
  - vit
  - _self_

model:
  _target_: tellframe.models.patch_classifier.PatchClassifier
  patch_weight: 4.0

data:
  maps: [annotations, mask, difference]
