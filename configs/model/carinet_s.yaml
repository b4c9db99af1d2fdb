# @package _global_
model:
  _target_: tellframe.models.carinet.CariNet
  encoder:
    _target_: tellframe.models.gated_resnet.GatedResNet
    name: resnet18.a1_in1k
    pretrained: true
    self_attention: true
  attention:
    _target_: tellframe.models.artifact_attention.ArtifactAttention
  attention_from: null  # a CariNet checkpoint whose attention module is reused, frozen
  kl_weight: 1.0
  cc_weight: -0.5
  l1_weight: 1.0

data:
  size: 224
  maps: [annotations, mask, difference]
  augment:
    flip: true

optim:
  name: lookahead_radam
  schedule: cosine
