defaults:
  - _base
  - _self_

_target_: tellframe.datamodules.sets.ffpp.FaceForensics
methods: [Deepfakes, Face2Face, FaceSwap, NeuralTextures]  # FaceShifter can be added
eval_methods: null  # for validation and test; by default the same
quality: c23  # or raw, or c40
split_dir: null  # by default splits/ below the root
