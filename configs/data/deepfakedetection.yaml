defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.deepfakedetection.DeepFakeDetection
quality: c23  # or raw, or c40
