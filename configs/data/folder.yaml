defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.folder.Folder
photos: false  # true takes each photograph too, as a video of one frame
cropped: null  # whether folders of frames hold face crops; by default each is looked at
fps: 25.0  # gives those frames their times
