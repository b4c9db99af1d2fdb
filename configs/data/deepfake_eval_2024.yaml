defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.deepfake_eval.DeepfakeEval2024
