# @package _global_
# Any timm network, frame by frame: model=timm model.encoder.name=NAME
model:
  _target_: tellframe.models.baselines.FrameClassifier
  encoder:
    _target_: tellframe.models.encoders.TimmEncoder
    name: resnet18.a1_in1k
    pretrained: true

data:
  size: 224
  clip_length: 4
  frame_step: 4
  augment:
    flip: true

optim:
  lr: 2.0e-4
