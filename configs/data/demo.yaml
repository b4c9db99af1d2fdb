defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.demo.Demo
root: null  # by default tellframe/demo in the user's cache folder
