# @package _global_
# CariNet's artifact maps gate the keys of a pretrained ViT. It is not the paper's model.
defaults:
  - vit
  - _self_

model:
  _target_: tellframe.models.carinet.CariNet
  attention:
    _target_: tellframe.models.artifact_attention.ArtifactAttention
  attention_from: null

data:
  maps: [annotations, mask, difference]
