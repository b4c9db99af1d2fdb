defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.open_faces.OpenFaces
fairface_photos: null  # train on the first so many; null for all
