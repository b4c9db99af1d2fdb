defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.av_deepfake1m.AVDeepfake1M
