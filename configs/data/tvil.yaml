defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.tvil.TVIL
faces:
  whole_frame: true
