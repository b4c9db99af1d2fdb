defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.gend.GenD
subset: null  # a folder of config/datasets, such as FF or CDFv2; not needed where there is one
lists: []  # in its place: text files of paths, or folders of them
