# @package _global_
# Ablation: one fixed central blob in place of learned maps.
defaults:
  - carinet_s
  - _self_

model:
  attention:
    _target_: tellframe.models.artifact_attention.FixedGaussian
