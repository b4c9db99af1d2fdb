defaults:
  - _base
  - _self_

_target_: my_lab.parts.ByFolder
