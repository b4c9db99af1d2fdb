defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.manifest.Manifest
manifest: ???  # a CSV file with the columns path and label
root: null  # where relative paths start; by default the folder of the CSV file
cropped: null  # whether folders of frames hold face crops; by default each is looked at
fps: 25.0  # gives those frames their times
