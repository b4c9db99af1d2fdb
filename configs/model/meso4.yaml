# @package _global_
model:
  _target_: tellframe.models.baselines.Meso4
  size: ${data.size}

data:
  clip_length: 4
  frame_step: 4
  augment:
    flip: true
