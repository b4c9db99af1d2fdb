defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.lavdf.LAVDF
