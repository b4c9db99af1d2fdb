# @package _global_
# A pretrained ViT, frame by frame, with only its LayerNorms and a linear head trained.
model:
  _target_: tellframe.models.baselines.FrameClassifier
  encoder:
    _target_: tellframe.models.encoders.ViTEncoder
    name: vit_small_patch14_dinov2.lvd142m
    size: ${data.size}
    pretrained: true
    rank: 0  # above 0, each linear layer also learns an update of this rank

data:
  size: 224
  clip_length: 1
  frame_step: 8
  batch_size: 16
  augment:
    flip: true

optim:
  lr: 1.0e-3
  schedule: cosine
  warmup: 0.1
