defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.df40.DF40
methods: null  # names of folders, such as [simswap, heygen]; by default all that are there
domain: null  # ff or cdf, for the test videos; by default both
real_dir: null  # holds the frames of FaceForensics++ and Celeb-DF-v2; by default the root
