defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.folder.Folder
photos: false  # true takes each photograph too, as a video of one frame
