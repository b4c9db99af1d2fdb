# @package _global_
# FTCN at its authors' size, which wants a GPU.
model:
  _target_: tellframe.models.ftcn.FTCN
  window: 32
  width: 64
  blocks: [3, 4, 6]
  heads: 16

data:
  size: 224
  augment:
    flip: true

optim:
  name: adamw
  lr: 5.0e-4
  weight_decay: 1.0e-4
  schedule: cosine
  warmup: 0.1
